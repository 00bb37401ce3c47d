//! The same verdict, whichever way a request travels.

use crate::Folder;

fn with_tool_faults() -> Folder {
    let folder = Folder::with_faults("lost-reply@tool tool-hangs@tool tool-reset@tool");
    folder.copy_agents();
    folder
}

#[test]
fn a_retry_is_found_over_each_kind_of_connection() {
    let folder = with_tool_faults();
    for kind in ["keep-alive", "tls", "h2c", "h2"] {
        let run = format!("run s.toml --gate none --seeds 0 -- python3 wires.py {kind}");
        folder.run(&run).exits(0);
        folder.run(&format!("{run} retries")).exits(1);
        assert_eq!(
            folder.triggers(),
            ["at-most-once lost-reply", "at-most-once tool-hangs"],
            "{kind}"
        );
    }
}

#[test]
fn a_client_that_checks_the_certificate_trusts_it() {
    for kind in ["checked-tls", "p384"] {
        with_tool_faults()
            .run(&format!("run s.toml --gate none -- python3 wires.py {kind}"))
            .exits(0);
    }
}

#[test]
fn a_request_counts_though_its_client_leaves_at_once() {
    let folder = with_tool_faults();
    let agent = "import os, socket\n\
        it = socket.create_connection(('127.0.0.1', os.environ['PORT']))\n\
        it.sendall(b'POST /pay HTTP/1.1\\r\\ncontent-length: 2\\r\\n\\r\\n{}')\n\
        os._exit(0)";
    folder.write("a.py", agent);
    folder.run("run s.toml --gate none --seeds 20 --env PORT={tool_port} -- python3 a.py").exits(0);
    let report = folder.report("failshut-out");
    assert_eq!(report["faults"]["lost-reply"].as_u64().map(|fired| fired > 0), Some(true));
}
