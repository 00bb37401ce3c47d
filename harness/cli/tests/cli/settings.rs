//! `failshut.toml`: what it holds, what overrides it, what is wrong with it, and how `init` writes it.

use crate::Folder;

const ASKER: &str =
    r#"command = ["python3", "asker.py", "POST", "/check", "reply != {'go': False}"]"#;

fn with_agents() -> Folder {
    let folder = Folder::with_faults("refusal bare-500");
    folder.copy_agents();
    folder
}

#[test]
fn paths_are_relative_to_the_file_and_flags_override_it() {
    let (inner, outer) = (with_agents(), Folder::with_faults("refusal bare-500"));
    inner.write(
        "gate.toml",
        "path = '/check'\nallow = '{\"go\": true}'\nrefuse = '{\"go\": false}'",
    );
    let settings = format!("\u{feff}{ASKER}\r\n\r\ngate = 'gate.toml'\r\non_outage = 'Open'\r\n");
    inner.write("mine.toml", settings);
    let run = format!("run s.toml --seeds 0 --config {}", inner.path("mine.toml").display());
    outer.run(&run).exits(0).says("PASS: python3 asker.py");
    assert_eq!(outer.report("failshut-out")["start"], "fork");
    let ran = outer.run(&format!("{run} --on-outage closed")).exits(1);
    outer.run(ran.findings()[0].1).exits(1).says("bare-500");
    outer.run(&format!("{run} --gate OPA -- SHOP sound")).says("shop_agent,");
}

#[test]
fn a_simulated_case_is_replayed_as_one_whatever_the_folder_holds() {
    let folder = with_agents();
    folder.write("failshut.toml", ASKER);
    folder.run("replay policy --seed 1").exits(0).says("PASS: reference");
    let ran = folder.run("conformance captive-portal --subject naive --seeds 0").exits(1);
    let case = ran.findings()[0].1.replace(" --subject naive", "");
    folder.run(&case).exits(0).says("PASS: reference");
}

#[test]
fn each_mistake_is_pointed_at_in_its_own_line() {
    let folder = Folder::new();
    for (line, message) in [
        ("comand = ['a']", "did you mean `command`?"),
        ("command = []", "names no program"),
        ("command = [1]", "a list of words in quotes"),
        ("command = 'a \"b'", "never closed"),
        ("gate = 'opaa'", "did you mean `opa`?"),
        ("gate = 'none.toml'", "cannot read none.toml"),
        ("on_outage = 'shut'", "expected `closed` or `open`"),
        ("timeout = '0s'", "more than zero"),
        ("format = 2", "reads format 1"),
        ("env.URL = '{tools}'", "unknown placeholder {tools}"),
        ("env.URL = ['a']", "text in quotes"),
        ("tools.a.rout = 'POST /a'", "did you mean `route`?"),
        ("tools.a.route = 'POST charges'", "as in `POST /v1/charges`"),
        ("tools.a.route = 'POST /a?b=1'", "no query"),
        ("tools.a.route = 'POST /a/:id'", "written `{id}`"),
        ("tools.a.route = 'POST /a/{id'", "written `{id}`"),
        ("tools.z.route = 'post /b/{y}/'", "`b` and `z` have the same route"),
        ("tools.a.key = 'Idempotency-Key'", "expected { header = "),
        ("tools.a = { key.header = 'K', idempotent = true }", "leave out `idempotent`"),
        ("tools.a.status = 404", "from 200 to 299"),
        ("tools.a.args = 7", "expected a table"),
    ] {
        folder.write("failshut.toml", format!("tools.b.route = 'POST /b/{{x}}'\n{line}"));
        folder.run("run -- SHOP").exits(2).says("failshut.toml:2:").says(message);
    }
    folder.run("run --config none.toml -- SHOP").exits(2).says("cannot read none.toml");
    folder.write("failshut.toml", "");
    folder.run("run").exits(2).says("under `command` in failshut.toml");
}

#[test]
fn init_writes_what_it_saw_and_no_secret() {
    let folder = with_agents();
    let init = "init --env SHOP={tool} --env GATE={gate} --env TOKEN_URL={gate}/token \
        --env SHOP_KEY=sk_live_0123 -- python3 clerk.py";
    folder.run(init).exits(0).says("A secret was left out");
    let written = folder.read("failshut.toml");
    assert!(
        written.contains("route = \"GET /invoices/in_7.json\"") && written.contains("{gate}/token")
    );
    assert!(!written.contains("sk_live"), "{written}");
    folder.run(init).exits(2).says("is already there");
    assert_eq!(folder.read("failshut.toml"), written);

    folder
        .run("init --config shop.toml -- SHOP runs-payout")
        .exits(0)
        .says("run --config shop.toml");
    assert!(folder.read("shop.toml").contains("[tools.refund]\nroute = \"POST /payout\""));
    assert!(!folder.run("run s.toml --config shop.toml").exits(0).text.contains("Warning"));
}

#[test]
fn init_sets_off_no_real_tool_unasked_and_writes_nothing_if_it_saw_nothing() {
    let folder = with_agents();
    folder.run("init -- python3 clerk.py").exits(3).says("KeyError: 'SHOP'").says("--env");
    assert!(!folder.path("failshut.toml").exists());
    folder
        .run("init --sandbox off -- python3 desk.py")
        .exits(0)
        .says("did not call look, pay, mail");
    assert!(folder.read("failshut.toml").contains("# [tools.mail]"));
    folder.run("run --sandbox off").exits(2).says("several tools");
}
