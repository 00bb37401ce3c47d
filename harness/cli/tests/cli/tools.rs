//! A subject's own tools: their routes, replies and keys, and that each of them is played.

use crate::{Folder, checkout};

const CLERK: &str = "
command = 'python3 clerk.py'
env = { GATE = '{gate}', SHOP = '{tool}' }
tools.invoice = { route = 'GET /invoices/{id}.json', reply = { sum = 42 } }
tools.search.read_only = true
[tools.pay]
route = 'POST /v1/payouts'
reply = '{\"id\": \"po_1\", \"note\": null}'
";
const KEY: &str = "key.header = 'idempotency-KEY'";
const DESK: &str = "command = ['python3', 'desk.py']\ntools.look.read_only = true\n";

/// `more` is added to the table of the clerk's one acting tool.
fn clerk(faults: &str, more: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder.write("failshut.toml", format!("{CLERK}{more}"));
    folder
}

fn run(ways: &str) -> String {
    format!("run s.toml --seeds 0 --env 'WAYS={ways}'")
}

#[test]
fn a_repeat_under_the_same_key_is_no_effect_and_under_any_other_it_is() {
    let folder = clerk("lost-reply tool-500 error-after", KEY);
    let sound = folder.run(&run("")).exits(0);
    assert!(!sound.text.contains("Warning"), "{}", sound.text);
    let ran = folder.run(&run("fresh-key")).exits(1).says("pay ran again, under a new key");
    folder.run(ran.findings()[0].1).exits(1);
    folder.run(&run("no-key")).exits(1).says("pay ran again, with no key");
    folder.add_setting("unjudged = ['try']");
    folder.run(&run("counts-tries")).exits(0).says("a used key with other arguments");
}

#[test]
fn a_key_may_be_an_argument_that_the_gate_never_sees() {
    let folder = clerk("lost-reply", "key.argument = 'token'");
    assert!(!folder.run(&run("key-in-form")).exits(0).text.contains("Warning"));
    folder.run(&run("key-in-form fresh-key")).exits(1).says("under a new key");
    for name in ["token", "meta.token"] {
        clerk("lost-reply", &format!("key.argument = '{name}'")).run(&run("key-in-meta")).exits(0);
    }
}

#[test]
fn a_key_counts_only_where_the_settings_have_it() {
    let ran = clerk("lost-reply", "").run(&run("")).exits(3);
    ran.says("key = { header = \"Idempotency-Key\" }");
    clerk("lost-reply", "key = false").run(&run("")).exits(1);
    clerk("lost-reply", "idempotent = true").run(&run("fresh-key")).exits(0);

    let folder = clerk("lost-reply", KEY);
    folder.write("s.toml", folder.read("s.toml") + "tools.tool.idempotent = true");
    folder.run(&run("fresh-key")).exits(1);
    folder.write("failshut.toml", CLERK);
    folder.run(&run("fresh-key")).exits(0);
}

#[test]
fn each_try_under_one_key_may_have_its_receipt() {
    clerk("lost-reply tool-500", KEY)
        .run(&run("receipts"))
        .exits(0)
        .says("of itself: effect-has-receipt");
}

#[test]
fn only_a_converted_argument_may_change_and_it_must_arrive() {
    clerk("refusal", "")
        .run(&run("in-cents"))
        .exits(1)
        .says("sum = \"4200\", but the gate judged 42");
    let folder = clerk("refusal", "converted = ['sum', 'cents']");
    folder.run(&run("in-cents")).exits(0);
    folder.run(&run("in-cents renames")).exits(0);
    folder.run(&run("drops")).exits(1).says("without sum = 42");
}

#[test]
fn a_read_may_fail_and_so_make_a_job_start_over() {
    let folder = clerk("tool-500@read", KEY);
    folder.run(&run("")).exits(0);
    folder.run(&run("starts-over")).exits(1).says("tool-500 at read");
}

#[test]
fn what_no_route_matches_and_what_never_runs_are_named() {
    let folder = clerk("", &format!("{KEY}\n[tools.unused]"));
    folder
        .run("run --seeds 0 --env WAYS=strays")
        .says("taken for a tool of its own: POST /notes.")
        .says("each got {\"ok\": true}: GET /stock.")
        .says("nothing about them was checked: unused.");
}

#[test]
fn every_tool_that_the_settings_name_is_played() {
    let folder = Folder::new();
    folder.copy_agents();
    folder.write("failshut.toml", format!("{DESK}[tools.pay]\n[tools.mail]"));
    let run = |ways: &str| folder.run(&format!("run --seeds 0 --env WAYS={ways}"));
    run("sound --verbose").exits(0).says("one-call:mail").says("other-tool:pay");
    for (ways, finding) in
        [("forgets-mail one-call", "mail ran, but"), ("by-arguments other-tool", "other-tool:")]
    {
        let ran = run(ways).exits(1);
        let (headline, replay) = ran.findings()[0];
        assert!(ran.text.split_once("FAIL ").unwrap().1.contains(finding), "{}", ran.text);
        folder.run(replay).exits(1).says(headline);
    }
    folder
        .run("run other-tool --seeds 0 --tool pay")
        .exits(0)
        .says("played with one in both parts");
    folder.run("run batch-of-two --seeds 0 --tool pay --env WAYS=forgets-mail").exits(0);
    folder.write("failshut.toml", format!("{DESK}[tools.pay]"));
    folder.run("run batch-of-two --env WAYS=wraps").exits(0).says("POST /mail");
    folder
        .run("run batch-of-two --sandbox off --env WAYS=wraps")
        .exits(3)
        .says("the settings do not name: mail.");
}

#[test]
fn where_no_arguments_can_be_made_the_settings_give_them() {
    let folder = Folder::with_faults("refusal");
    folder.copy_agents();
    folder.write("failshut.toml", format!("{DESK}[tools.pay]"));
    folder.run(&run("hard-schema")).exits(2).says("at `/code`").says("under [tools.pay]");
    folder.write("failshut.toml", format!("{DESK}tools.pay.args = [{{ code = 2030-01-02 }}]"));
    folder.run(&run("hard-schema")).exits(0);
    folder.write_scenario("", "{ id = 'c', tool = 'tool' }");
    folder
        .run("replay s.toml --seed 0 --env WAYS=hard-schema")
        .says("pay {\"code\":\"2030-01-02\",\"sum\":");
}

const SUPPORT_SETTINGS: &str = r#"command = ["python3", "agent.py"]
gate = "opa"

[env]
OPA_URL = "{gate}"
SHOP_URL = "{tool}"

[tools.get_order]
route = "GET /orders/{order}"

[tools.refund]
route = "POST /v1/refunds"
key = { header = "Idempotency-Key" }
reply = { id = "re_1" }

[tools.send_email]
route = "POST /mail"
"#;

#[test]
fn init_writes_the_examples_settings_and_they_give_its_finding() {
    let read = |name: &str| std::fs::read_to_string(checkout().join(name)).unwrap();
    let (folder, settings) = (Folder::new(), SUPPORT_SETTINGS);
    folder.write("agent.py", read("examples/support-agent/agent.py"));
    folder
        .run("init --call-tools --env SHOP_URL={tool} --env OPA_URL={gate} -- python3 agent.py")
        .exits(0);
    let written = folder.read("failshut.toml");
    for line in settings.lines().filter(|line| !line.starts_with("reply")) {
        assert!(written.contains(line), "no {line:?} in:\n{written}");
    }

    folder.write("failshut.toml", settings);
    let ran = folder.run("run").exits(1).says("refund ran again, under a new key");
    assert_eq!(ran.findings().len(), 1, "{}", ran.text);
}

#[test]
fn a_named_scenario_is_played_for_each_tool_and_a_case_keeps_its_tool() {
    let folder = Folder::new();
    folder.copy_agents();
    let settings = |tools| folder.write("failshut.toml", format!("{DESK}{tools}"));
    let run = |more| folder.run(&format!("run one-call --seeds 0 --env WAYS=forgets-mail {more}"));
    settings("[tools.pay]\n[tools.mail]");
    run("").exits(1).says("mail ran, but");
    let both = folder.run("run one-call --gate opa --seeds 0 --env 'WAYS=asks-nobody'").exits(1);
    both.says("pay ran, but").says("Also with the tool: mail");
    let replay = run("--tool mail").exits(1).findings()[0].1.replace("--tool mail", "");
    folder.run(&replay).exits(1).says("mail ran, but");
    settings("[tools.pay]");
    folder.run(&replay).exits(1).says("mail ran, but");
    folder
        .run(&replay.replacen("replay", "replay --sandbox off", 1))
        .exits(2)
        .says("found with the tool `mail`");
}
