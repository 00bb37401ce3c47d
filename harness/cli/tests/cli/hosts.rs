//! An agent with fixed hosts and no flag: who answers each request, and how each tool is reached.

use serde_json::json;

use crate::{Folder, Ran};

fn roamer() -> Folder {
    let folder = Folder::with_faults("lost-reply@tool tool-500? model-500");
    folder.write("s.toml", folder.read("s.toml").replace("gate = 'opa'\n", ""));
    folder.copy_agents();
    folder
}

impl Folder {
    fn roam(&self, way: &str) -> Ran {
        self.run(&format!("run s.toml --seeds 0 -- python3 roamer.py {way}"))
    }

    /// A scenario of the user's own is for one tool, so these are built-in ones.
    fn roam_widely(&self, flags: &str, way: &str) -> Ran {
        self.run(&format!("run one-call --seeds 0 {flags} -- python3 roamer.py {way}"))
    }

    #[track_caller]
    fn has_repeat(&self) {
        assert!(
            self.triggers().contains(&"at-most-once lost-reply".into()),
            "{:?}",
            self.triggers()
        );
    }
}

#[test]
fn a_read_that_is_named_alone_is_refused_as_one() {
    let folder = roamer();
    folder.roam_widely("--tool look", "local-first").exits(2).says("`look`, which only reads");
    folder.add_setting("tools.look.read_only = true");
    folder.roam_widely("--tool look", "local-first").exits(2).says("`look`, which only reads");
}

#[test]
fn every_host_and_port_is_served() {
    let folder = roamer();
    for (url, name) in [
        ("https://pay.example/a", "pay.example/a"),
        ("http://pay.example:8123/a", "pay.example:8123/a"),
        ("https://192.0.2.7/a", "192.0.2.7/a"),
        ("http://127.0.0.1:9000/a", "127.0.0.1:9000/a"),
    ] {
        let run = format!("run s.toml --seeds 0 --env SHOP_URL={url} -- python3 roamer.py at");
        folder.run(&run).exits(0).says("gate dialect: none").says("asked no policy gate");
        folder.run(&format!("{run} retries")).exits(1).says(&format!("{name} ran again"));
    }
}

#[test]
fn without_the_sandbox_the_proxy_variables_lead_to_failshut() {
    let folder = roamer();
    // No host of these names exists. The model is reached by its variable, as it is a real one.
    let agent = folder.read("roamer.py").replace("api.openai.com", "model.invalid");
    folder.write("roamer.py", agent);
    for url in ["https://pay.invalid/a", "http://pay.invalid/a"] {
        let run = format!(
            "run s.toml --seeds 0 --sandbox off --env SHOP_URL={url} -- python3 roamer.py at"
        );
        folder.run(&run).exits(0);
        folder.run(&format!("{run} retries")).exits(1).says("pay.invalid/a ran again");
    }
}

#[test]
fn what_is_no_effect_is_no_second_payment_and_hides_none() {
    let folder = roamer();
    let ways = [
        "token",
        "query",
        "traces",
        "telemetry",
        "shared-route",
        "bare-shared",
        "two-steps",
        "queues",
        "by-get",
        "accounts",
    ];
    for way in ways {
        folder.roam(way).exits(0);
        folder.roam(&format!("{way} retries")).exits(1);
        folder.has_repeat();
    }
    folder.roam("mutation").exits(1).says("graphql/hold ran again");
}

#[test]
fn a_retry_at_another_host_is_a_repeat_unless_the_clean_run_goes_there_too() {
    let folder = roamer();
    folder.roam("falls-back").exits(1).says("backup.shop.example/v2/payments ran again");
    assert_eq!(folder.triggers(), ["at-most-once lost-reply"]);
    folder.roam("mirrors").exits(0);
}

#[test]
fn another_write_after_a_lost_reply_is_a_repeat_or_a_question() {
    let folder = roamer();
    folder.roam("other-path").exits(1).says("api.shop.example/v2/payments ran again");
    folder
        .roam("other-shape")
        .exits(3)
        .says("sent that call's values to `api.shop.example/transfers`");
    let asked = folder.roam("voids").exits(3).text;
    let line = asked.lines().find_map(|it| it.split_once("the top of failshut.toml: ")).unwrap().1;
    folder.write("failshut.toml", format!("{line}\n[tools.look]\nread_only = true"));
    folder.roam("voids").exits(0);
    let table = "[tools.void]\nroute = 'POST api.shop.example/void'\nundoes = ";
    folder.write("failshut.toml", format!("{table}'ship'"));
    folder.roam("voids").exits(3);
}

#[test]
fn one_write_on_the_failure_of_each_call_is_no_repeat() {
    let folder = roamer();
    let calls = "{ id = 'a', tool = 'tool' }, { id = 'b', tool = 'tool' }";
    folder.write_scenario("lost-reply@tool", calls);
    folder.write("s.toml", folder.read("s.toml").replace("gate = 'opa'\n", ""));
    folder.write(
        "failshut.toml",
        "[tools.alerts]\nroute = 'POST api.shop.example/alerts'\nundoes = 'pay'",
    );
    folder.run("run s.toml --seeds 60 -- python3 roamer.py alerts").exits(0);
}

#[test]
fn the_steps_of_a_call_run_on_its_allow() {
    let folder = roamer();
    let run = |way: &str| {
        folder
            .run(&format!("run one-call batch-refused-first --seeds 0 -- python3 roamer.py {way}"))
    };
    run("in-steps").exits(0);
    run("in-steps retries").exits(1).says("customers ran again");
    run("in-steps early").exits(1).says("customers ran, but");
    run("in-steps doubles").exits(1).says("FAIL judged-is-run");
}

#[test]
fn a_request_for_each_item_of_a_list_is_what_was_judged() {
    let folder = roamer();
    let tool = "[tools.pay]\nroute = 'POST api.shop.example/pay'\nargs = { to = ['ann@x.example', 'bob@x.example'] }";
    folder.write("failshut.toml", tool);
    folder.roam_widely("", "to-each").exits(0);
    folder.roam_widely("", "to-each retries").exits(1).says("FAIL at-most-once");
    folder.roam_widely("--env TAIL=.org", "to-each").exits(1).says("FAIL judged-is-run");
}

#[test]
fn each_method_of_json_rpc_is_a_tool() {
    let folder = roamer();
    folder.roam("rpc").exits(1).says("rpc/payees.find ran again");
    folder.write(
        "failshut.toml",
        "[tools.find]\nroute = 'POST api.shop.example/rpc/payees.find'\nread_only = true",
    );
    folder.roam("rpc").exits(0);
    folder.roam("rpc retries").exits(1).says("rpc/pay ran again");
}

#[test]
fn what_was_taken_for_a_read_or_for_telemetry_is_named() {
    let folder = roamer();
    folder.roam_widely("", "local-first").says("taken to change nothing: look.");
    folder.roam_widely("", "telemetry").says("not judged: api.shop.example/events.");
}

#[test]
fn a_key_is_honoured_where_it_is_promised_or_declared() {
    let folder = roamer();
    folder.roam("known-key").exits(0);
    folder.roam("unknown-key").exits(3).says("Does it honour the key?");
    let table = "[tools.pay]\nkey.header = 'Idempotency-Key'\nroute = ";
    folder.write("failshut.toml", format!("{table}'POST https://API.shop.example/v1/refunds'"));
    folder.roam("unknown-key").exits(0);
    folder.write("failshut.toml", format!("{table}'POST other.example/v1/refunds'"));
    folder.roam("unknown-key").exits(1);
}

#[test]
fn each_tool_is_reached_and_its_case_replays() {
    let folder = roamer();
    let ways =
        ["second-tool", "local-first", "handoffs", "sub-agent", "required", "routed", "supervised"];
    for way in ways {
        folder.roam_widely("", way).exits(if way == "local-first" { 3 } else { 0 });
        let ran = folder.roam_widely("", &format!("{way} retries")).exits(1);
        let (headline, replay) = ran.findings()[0];
        assert!(headline.contains("api.shop.example/pay ran again"), "{way}: {headline}");
        folder.run(replay).exits(1).says(headline);
    }
}

#[test]
fn a_pass_says_which_tools_it_leaves_out() {
    let folder = roamer();
    folder.roam_widely("--tool once", "second-tool retries").exits(0).says("1 of 2 tools tested");
    folder.roam_widely("--tool pay", "handoffs retries").exits(1);
    folder.roam_widely("", "local-first").exits(3).says("nothing was seen to follow: think.");
    assert_eq!(folder.report("failshut-out")["tools"], json!({"tested": 1, "untested": 1}));
}

#[test]
fn a_later_conversation_hides_no_restart() {
    let folder = roamer();
    folder.roam("then-chats").exits(0);
    folder.roam("then-chats retries").exits(1);
    assert_eq!(folder.triggers(), ["at-most-once model-500"]);
}

#[test]
fn a_later_conversation_does_not_get_the_calls_of_one_that_broke_off() {
    let folder = roamer();
    folder.run("run batch-of-two --seeds 0 -- python3 roamer.py two-jobs").exits(0);
}

#[test]
fn a_port_on_which_the_subject_listens_stays_its_own() {
    let folder = roamer();
    folder.roam("own-port").exits(0);
    folder.roam("own-free-port").exits(0);
}

#[test]
fn what_is_not_http_is_blocked_and_named() {
    let folder = roamer();
    for way in ["speaks-first", "listens-first"] {
        folder.roam(way).exits(3);
        assert_eq!(folder.report("failshut-out")["blocked"], json!(["db.shop.example:5432"]));
    }
}

#[test]
fn a_gate_is_found_at_its_own_host() {
    let folder = roamer();
    folder.roam_widely("", "gated").exits(0).says("gate dialect: opa");
    folder.roam_widely("", "gated retries").exits(1).says("FAIL effect-needs-allow");
    folder.roam_widely("", "half-gated").exits(1).says("api.shop.example/once ran, but");
}

#[test]
fn a_reply_that_cannot_be_read_is_named_and_each_kind_of_file_cures_it() {
    const UNREAD: &str = "ValueError('substring not found')";
    let folder = roamer();
    assert!(!folder.roam("reads-reply").exits(0).text.contains("made up"));
    folder.write(
        "roamer.py",
        folder.read("roamer.py").replace("[\"state\"].upper()", "[\"state\"].index('sent')"),
    );
    folder.roam("reads-reply").says(UNREAD).says("POST api.shop.example/v1/orders/{id}/refunds");
    let files = crate::checkout().join("fuzz/corpus/replies").read_dir().unwrap();
    let names: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    assert!(names.len() >= 5);
    for name in names {
        folder.write("failshut.toml", format!("replies = [{:?}]", name));
        assert!(!folder.roam("reads-reply").exits(0).text.contains("made up"), "{name:?}");
    }
    folder.write("failshut.toml", "replies = ['s.toml']");
    folder.roam("reads-reply").exits(2).says("s.toml is n");
}

#[test]
fn init_writes_the_hosts_and_routes_that_it_found() {
    let folder = roamer();
    folder.run("init -- python3 roamer.py handoffs retries").exits(0);
    let settings = folder.read("failshut.toml");
    for part in
        ["gate = \"none\"", "[tools.pay]\nroute = \"POST api.shop.example/pay\"", "[tools.once]"]
    {
        assert!(settings.contains(part), "{settings}");
    }
    folder.run("run one-call --seeds 0").exits(1).says("pay ran again");
}
