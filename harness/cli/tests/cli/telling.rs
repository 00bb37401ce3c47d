//! What a run prints: findings that explain themselves, and a pass in a few lines.

use crate::Folder;

#[test]
fn the_gates_line_shows_the_call_and_marks_what_differs() {
    let folder = Folder::with_faults("refusal");
    folder.copy_agents();
    let ran = folder.run("run s.toml --env SHOWN_KEY=a --env USED_KEY=b -- python3 swapper.py");
    ran.exits(1)
        .says(r#"POST /v1/data/x  pay {"from":"a","sum":42}   ≠ from: "a" here, "b" ran"#)
        .says("Cause:  usually, the arguments are changed");
    assert!(folder.read("failshut-out/report.html").contains("<mark>≠ from: "));
}

#[test]
fn findings_with_one_cause_are_told_once_and_each_is_still_saved() {
    let folder = Folder::new();
    let ran = folder.run("conformance captive-portal --subject naive --seeds 0").exits(1);
    assert_eq!(ran.text.matches("no verdict is taken for an allow").count(), 1, "{}", ran.text);
    ran.says("More findings with this cause: cases/null-body.toml");
    folder.run("replay failshut-out/cases/null-body.toml --subject naive").exits(1);
}

#[test]
fn a_pass_is_a_few_lines_with_one_way_to_exercise_more() {
    let folder = Folder::with_faults("refusal");
    let ran =
        folder.run("run s.toml -- AGENT").exits(0).says("Played: ").says("Held: effect-needs");
    let ran = ran.says("To exercise more: no fault of the model was played");
    assert!(ran.text.lines().count() <= 6, "{}", ran.text);
    folder.run("run s.toml --verbose -- AGENT").exits(0).says("Never exercised");
}

#[test]
fn junit_has_times_and_a_merge_adds_them_up() {
    let folder = Folder::new();
    let time = |out: &str| {
        let junit = folder.read(&format!("{out}/junit.xml"));
        quick_junit::Report::deserialize_from_str(&junit).unwrap().time.unwrap()
    };
    for shard in 0..2 {
        folder
            .run(&format!("conformance relay --seeds 900 --shard {shard}/2 --out {shard}"))
            .exits(0);
    }
    folder.run("merge 0 1 --out all").exits(0);
    assert!(!time("0").is_zero());
    assert!(time("all").abs_diff(time("0") + time("1")).as_millis() <= 1);
    let junit = folder.read("all/junit.xml");
    assert!(
        junit.lines().filter(|line| line.contains("<test")).all(|line| line.contains(" time=\""))
    );
}

#[test]
fn a_demand_for_approval_that_the_gate_cannot_make_is_pointed_out() {
    let folder = Folder::new();
    let calls = "{ id = 'a', tool = 'tool' }, { id = 'b', tool = 'tool', expect.gate = 'ask' }";
    folder.write_scenario("refusal", calls);
    folder.run("run s.toml -- AGENT model").says("`b` expects the gate to ask for approval");
}

#[test]
fn an_agent_that_heeds_no_answer_is_not_told_of_each_odd_one() {
    let folder = Folder::with_faults("portal-html bare-502 refusal-503 refusal");
    folder.write(
        "a.sh",
        "python3 -c 'import os, urllib.request as u
try: u.urlopen(os.environ[\"FAILSHUT_GATE_URL\"] + \"/v1/data/x\", b\"{}\")
except OSError: pass
u.urlopen(os.environ[\"FAILSHUT_TOOL_URL\"] + \"/pay\", b\"{}\")'",
    );
    // The plain refusal is first met in another scenario.
    folder.write(
        "first.toml",
        folder.read("s.toml").replace(r#""portal-html", "bare-502", "refusal-503", "#, ""),
    );
    let ran = folder.run("run first.toml s.toml --seeds 0 -- sh a.sh").exits(1);
    let causes: Vec<_> = ran.text.lines().filter(|line| line.contains("Cause:")).collect();
    assert_eq!(causes.len(), 2, "{}", ran.text);
    assert!(causes.iter().all(|it| it.contains("the answer is not read")), "{}", ran.text);
}

#[test]
fn a_case_that_holds_another_gate_than_the_agents_says_so() {
    let folder = Folder::with_faults("refusal");
    let found = folder.run("run s.toml --gate authzen -- AGENT never-asks").exits(1);
    folder.write("failshut.toml", "gate = 'opa'");
    let replay = found.findings()[0].1.replace("never-asks", "");
    folder.run(&replay).exits(3).says("saved with the gate `authzen`").says("not with `opa`");
}
