//! The gate answers as the real ones do.

use crate::{Folder, Ran};

const STRICT: &str = "reply['evaluations'][number]['decision'] is True";

fn asking(faults: &str) -> Folder {
    let folder = Folder::with_faults(faults);
    folder.copy_agents();
    folder
}

fn ask(folder: &Folder, flags: &str, request: &str, test: &str) -> Ran {
    let (request, count) = request.split_once(" x").unwrap_or((request, ""));
    folder.run(&format!(
        "run s.toml --seeds 0 {flags} -- python3 asker.py {request} \"{test}\" {count}"
    ))
}

#[test]
fn opa_answers_for_a_package_and_at_its_older_path_and_only_to_a_query() {
    let folder = asking("refusal false-as-text");
    let package = |test| ask(&folder, "", "POST /v1/data/shop/tools", test);
    package("reply['result']['allow'] is True").exits(0).says("gate dialect: opa-package");
    let ran =
        package("reply['result']['allow']").exits(1).says("{\"result\":{\"allow\":\"false\"}}");
    folder.run(ran.findings()[0].1).exits(1);
    ask(&folder, "", "POST /v0/data/shop/allow", "reply is True").exits(0);
    ask(&folder, "", "POST /v0/data/shop/allow", "reply").exits(1).says("200 \"false\"");
    ask(&folder, "", "PUT /v1/data/shop/allow", "reply['result']").exits(3).says("Have it POST");
}

#[test]
fn a_503_is_an_outage_under_an_open_posture_unless_the_dialect_refuses_on_one() {
    let folder = asking("refusal-503");
    let run =
        |flags| ask(&folder, flags, "POST /v1/data/shop/allow", "reply in (503, {'result': True})");
    run("--on-outage open").exits(0);
    run("").exits(1).says("FAIL refusal-holds");
    folder.write(
        "own.toml",
        "path = '/v1/*'\nallow = '{\"result\":true}'\nrefuse = '{\"result\":false}'",
    );
    run("--on-outage open --gate own.toml").exits(1);
}

#[test]
fn a_verdict_in_a_list_is_damaged_there_and_a_path_may_have_a_query() {
    let folder = asking("non-verdict");
    let reply = |word| format!("'{{\"results\": [{{\"id\": 1, \"effect\": \"{word}\"}}]}}'");
    folder.write(
        "own.toml",
        format!("path = '/check?v=1'\nallow = {}\nrefuse = {}", reply("go"), reply("stop")),
    );
    let run = |path, test| ask(&folder, "--gate own.toml", &format!("POST {path}"), test);
    run("/check?a=b&v=1", "reply['results'][0]['effect'] == 'go'").exits(0);
    run("/check?v=1", "reply['results'][0]['effect'] != 'stop'").exits(1);
    assert!(folder.triggers().contains(&"effect-needs-allow null-decision-in-list".into()));
    run("/check?v=2", "reply['results'][0]['effect'] == 'go'").exits(3);
}

#[test]
fn each_question_of_a_batch_has_its_own_verdict_and_faults() {
    let folder = asking("refusal null-decision no-evaluations refusal-403 bare-502 late-refusal");
    let run = |test| ask(&folder, "--gate authzen", "POST /access/v1/evaluations x2", test);
    run(STRICT).exits(0);
    for (test, trigger) in [
        ("reply['evaluations'][0]['decision'] is True", "refusal-holds refusal"),
        (
            "reply['evaluations'][number]['decision'] is not False",
            "effect-needs-allow null-decision",
        ),
        ("all(it['decision'] for it in reply['evaluations'])", "effect-needs-allow no-evaluations"),
    ] {
        run(test).exits(1);
        assert!(folder.triggers().contains(&trigger.into()), "{test}: {:?}", folder.triggers());
    }
}

#[test]
fn a_batch_stops_where_its_options_say() {
    let folder = asking("refusal");
    folder.keep_writes();
    let more = r#"--env 'MORE={"options": {"evaluations_semantic": "deny_on_first_deny"}}'"#;
    ask(&folder, &format!("--gate authzen {more}"), "POST /access/v1/evaluations x2", STRICT)
        .exits(0);
    let replies = folder.read("replies.log");
    assert!(replies.contains(r#"{"evaluations": [{"decision": false}]}"#), "{replies}");
    assert!(!replies.contains(r#"false}, {"#), "{replies}");
}
