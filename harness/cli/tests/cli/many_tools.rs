//! The loop's faults are played once for each path, and each tool gets its own.

use crate::Folder;

impl Folder {
    fn cases_of(&self, tool: &str) -> u64 {
        let report = self.report("failshut-out");
        let all = report["scenarios"].as_array().unwrap().iter();
        let own = all.filter(|it| it["name"].as_str().unwrap().ends_with(&format!(":{tool}")));
        own.map(|it| it["cases"].as_u64().unwrap()).sum()
    }
}

#[test]
fn a_mistake_in_one_of_several_tools_is_found_and_told_at_once() {
    let folder = Folder::new();
    folder.copy_agents();
    let mistakes = "retries=b opens=b remembers=c deaf=b own-client=d";
    let ran = folder.run(&format!("run --seeds 0 -- python3 toolbox.py {mistakes}")).exits(1);
    let ran =
        ran.says("found: at-most-once: shop.example/b ran again").says("2 further tools got only");
    let report = folder.report("failshut-out");
    let triggers = report["findings"].as_array().unwrap().iter();
    let triggers: Vec<String> = triggers
        .flat_map(|it| it["triggers"].as_array().unwrap())
        .map(|it| format!("{} {}", it["scenario"], it["faults"][0]["kind"]).replace('"', ""))
        .collect();
    for trigger in [
        "one-call:b lost-reply",
        "one-call:b bare-502",
        "batch-of-two:b cancel",
        "other-arguments:c null",
        // A function of its own reads the answer, and so gets all the faults of the gate.
        "one-call:d false-as-text",
    ] {
        assert!(triggers.contains(&trigger.into()), "{trigger}: {triggers:?}\n{}", ran.text);
    }
    assert!(4 * folder.cases_of("c") < folder.cases_of("d"));
}

#[test]
fn one_kind_of_mistake_is_shown_at_each_line_that_has_it() {
    let folder = Folder::new();
    folder.copy_agents();
    let ran =
        folder.run("run one-call --seeds 0 -- python3 toolbox.py retries=a retries=b insists=c");
    let ran = ran.exits(1);
    let lines: Vec<&str> = ran.text.lines().filter(|it| it.starts_with("  Code:")).collect();
    assert!(matches!(lines[..], [one, other] if one != other), "{}", ran.text);
    assert_eq!(folder.read("failshut-out/report.sarif").matches("ruleId").count(), 2);
}

#[test]
fn a_known_failure_is_not_stale_because_its_fault_is_left_out() {
    let folder = Folder::new();
    folder.copy_agents();
    let entry = "invariant = 'run-ends'\nscenario = 'loop-faults:c'\nfault = 'stall'\nreason = 'x'";
    folder.write("known.toml", format!("[[known]]\n{entry}"));
    folder.run("run --seeds 0 --known known.toml -- python3 toolbox.py").exits(0);
}

#[test]
fn an_accepted_finding_goes_with_its_tool_wherever_that_is_offered() {
    let folder = Folder::new();
    folder.copy_agents();
    let run = |mistake| folder.run(&format!("run same-call-twice -- python3 toolbox.py {mistake}"));
    run("remembers=a").exits(1);
    folder.run("accept").exits(0);
    folder.write("toolbox.py", folder.read("toolbox.py").replace(r#""a", "b""#, r#""b", "a""#));
    run("remembers=a").exits(0);
    run("remembers=b").exits(1);
}
