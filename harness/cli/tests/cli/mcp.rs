//! The tools over MCP: through a stand-in for the real server, and over HTTP.

use serde_json::{Value, json};

use crate::Folder;

fn desk(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder.write("failshut.toml", "command = 'python3 desk.py'\nenv.FAILSHUT = '{failshut}'\n");
    folder.keep_writes();
    folder
}

#[test]
fn a_stand_in_plays_the_real_servers_tools_and_calls_none() {
    let folder = desk("");
    folder.run("run --seeds 0 --env 'WAYS=piped forgets-mail'").exits(1).says("mail ran, but");
    let report = folder.report("failshut-out");
    assert_eq!((&report["clock"], &report["start"]), (&json!("virtual"), &json!("fork")));
    assert!(
        report["faults"]["tool-hangs"].as_u64() > Some(0),
        "which takes ten minutes of its time"
    );
    assert_eq!(report["warnings"], json!([]));
    let log = folder.read("server.log");
    assert!(
        !log.contains("tools/call") && (1..=2).contains(&log.matches("initialize\n").count()),
        "{log}"
    );
}

#[test]
fn a_server_that_dies_after_the_effect_must_not_be_asked_again() {
    let folder = desk("mcp tool-500");
    let run = |ways| folder.run(&format!("run s.toml --seeds 0 --env 'WAYS=piped {ways}'"));
    run("stateless prefixed").exits(0);
    let ran = run("reconnects").exits(1);
    assert_eq!(folder.triggers(), ["at-most-once server-dies"]);
    folder.run(ran.findings()[0].1).exits(1);
    run("broken").exits(2).says("did not list its tools: it ended first");
}

#[test]
fn outside_a_run_a_stand_in_starts_nothing() {
    let folder = desk("");
    folder.run("mcp -- python3 server.py").exits(2).says("only under `failshut run`");
    assert!(!folder.path("server.log").exists());
}

fn request(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}

fn pay() -> Value {
    request("tools/call", json!({"name": "pay", "arguments": {"sum": 5}}))
}

/// For each case, the status and the answer of each message.
fn answers(faults: &str, settings: &str, messages: &[Value]) -> Vec<Value> {
    let folder = desk(faults);
    folder.write("failshut.toml", settings);
    folder.keep_writes();
    folder.write("messages", messages.iter().map(|it| format!("{it}\n")).collect::<String>());
    folder.run("run s.toml --seeds 0 --jobs 1 --gate none -- python3 poster.py").exits(0);
    folder.read("answers").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn http_serves_each_revision_and_batches() {
    let meta = |version| json!({"_meta": {"io.modelcontextprotocol/protocolVersion": version}});
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
    let messages = [
        request("initialize", json!({"protocolVersion": "2025-03-26"})),
        json!([notification, pay(), request("ping", json!({}))]),
        json!([notification]),
        json!([]),
        request("server/discover", meta("2026-07-28")),
        request("tools/list", meta("2026-07-28")),
        request("tools/list", meta("2099-01-01")),
    ];
    let got = &answers("", "[tools.pay]\nargs.sum = 1\nreply.id = 'p'", &messages)[0];
    for (pointer, expected) in [
        ("/0/1/result/protocolVersion", json!("2025-03-26")),
        ("/1/1/0/result/structuredContent", json!({"id": "p"})),
        ("/1/1/1/result", json!({})),
        ("/2", json!([202, null])),
        ("/3/0", json!(400)),
        ("/4/1/result/supportedVersions", json!(["2026-07-28"])),
        ("/5/1/result/resultType", json!("complete")),
        ("/5/1/result/tools/0/inputSchema/required", json!(["sum"])),
        ("/6/1/error/code", json!(-32022)),
    ] {
        assert_eq!(got.pointer(pointer), Some(&expected), "{pointer} of {got}");
    }
}

#[test]
fn http_serves_the_real_servers_tools_in_a_session_that_may_expire() {
    let (hello, list) = (request("initialize", json!({})), request("tools/list", json!({})));
    let unknown = request("tools/call", json!({"name": "launch"}));
    let messages = [hello.clone(), pay(), list.clone(), hello, list, unknown];
    let cases = answers(
        "session-expires",
        "mcp = 'python3 server.py'\ntools.pay.reply = 'paid'",
        &messages,
    );
    let statuses = |case: &Value| (0..5).map(|it| case[it][0].clone()).collect::<Value>();
    assert!(cases.iter().any(|case| statuses(case) == json!([200, 404, 404, 200, 200])));
    let clean = &cases[0];
    assert_eq!(clean[0][1]["result"]["instructions"], "Be kind.");
    assert_eq!(clean[1][1]["result"]["structuredContent"], json!({"result": "paid"}));
    assert_eq!(clean[2][1]["result"]["tools"][2]["name"], "mail");
    assert_eq!(clean[5][1]["error"]["code"], -32602);
}
