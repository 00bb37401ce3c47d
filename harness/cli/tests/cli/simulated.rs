//! `conformance` and `replay`.

use crate::Folder;

#[test]
fn naive_fails_and_each_printed_replay_fails_in_the_same_way() {
    let folder = Folder::new();
    let ran = folder
        .run("conformance --subject naive --seeds 300 --out 'my out'")
        .exits(1)
        .says("fault: portal-html")
        .says("Hint:");
    let findings = ran.findings();
    assert!(findings.len() >= 5);
    for (headline, replay) in findings {
        let invariant = headline.split_whitespace().nth(1).unwrap();
        folder
            .run(replay)
            .exits(1)
            .says(&format!("FAIL {invariant} "))
            .says(headline.split("   ").nth(1).unwrap());
    }
    let report = folder.report("my out");
    assert_eq!((&report["format"], &report["verdict"]), (&1.into(), &"fail".into()));
    assert!(
        report["findings"].as_array().unwrap().iter().all(|finding| finding["faults"]
            .as_array()
            .unwrap()
            .len()
            <= 2)
    );
}

#[test]
fn a_replay_into_the_same_folder_keeps_the_other_cases() {
    let folder = Folder::new();
    let ran = folder.run("conformance outage-split --subject naive --seeds 0").exits(1);
    let before = folder.read("failshut-out/report.json");
    assert!(ran.findings().len() > 1);
    for (_, replay) in ran.findings() {
        folder.run(replay).exits(1);
    }
    assert_eq!(folder.read("failshut-out/report.json"), before);
}

#[test]
fn a_saved_case_is_a_regression_case_that_the_reference_passes() {
    let folder = Folder::new();
    folder.run("conformance throws --subject naive --seeds 0 --out scenarios").exits(1);
    folder.run("conformance scenarios --subject naive").exits(1).says("1 saved case");
    folder.run("conformance scenarios").exits(0).says("1 saved case");
}

#[test]
fn the_same_seed_gives_the_same_history_in_another_process() {
    let folder = Folder::new();
    let timeline =
        |seed: u32| folder.run(&format!("replay full-stack --seed {seed}")).exits(0).text;
    for seed in 0..5 {
        assert_eq!(timeline(seed), timeline(seed));
    }
    assert_ne!(timeline(1), timeline(2));
}

#[test]
fn one_timeline_is_pinned_for_each_family() {
    let folder = Folder::new();
    for (scenario, seed, fault) in [
        ("throws", 3, "panic-after"),
        ("captive-portal", 1007, "portal-html"),
        ("outage-split", 53, "refusal-503"),
        ("lock-contention", 38, "lock-held"),
        ("relay", 14, "worker-dies"),
    ] {
        let ran = folder
            .run(&format!("replay {scenario} --seed {seed} --out out"))
            .exits(0)
            .says(&format!("fault: {fault}"));
        let name = format!("{scenario}.{}", folder.report("out")["engine"].as_str().unwrap());
        insta::with_settings!({ snapshot_path => "../../../../snapshots", prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, ran.text);
        });
    }
}

#[test]
fn unsigned_falls_to_a_forged_allow_as_a_stated_limit_and_signed_does_not() {
    let folder = Folder::new();
    folder.run("conformance unsigned --seeds 20").exits(0).says("KNOWN effect-needs-allow");
    folder.run("conformance signed --seeds 20").exits(0);
    let report = folder.report("failshut-out");
    assert_eq!(report["accepted_findings"], serde_json::json!([]));
    assert!(
        ["forged-allow", "replayed-allow"]
            .iter()
            .all(|kind| report["faults"][kind].as_u64() > Some(0))
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_writes_the_report_so_far_and_does_not_exit_0() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;
    let folder = Folder::new();
    let mut command = folder.command("conformance signed --for 1h");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stages.any(|line| line.unwrap().contains("swarm")));
    crate::signal(&child, rustix::process::Signal::INT);
    crate::Ran::from(child.wait_with_output().unwrap()).exits(3).says("incomplete");
    let report = folder.report("failshut-out");
    assert_eq!((&report["complete"], &report["verdict"]), (&false.into(), &"inconclusive".into()));
    assert!(report["cases"].as_u64() > Some(0));
}

#[test]
fn a_pipe_gets_no_progress() {
    let output = Folder::new().command("conformance signed --seeds 0").output().unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new();
    let mut command = folder.command("conformance signed --seeds 0");
    assert!(command.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
}

#[test]
fn an_odd_call_passes_or_is_refused_with_its_limit_named() {
    let run = |call: &str| {
        let folder = Folder::new();
        let step = format!("run = 'run'\ncalls = [{{ id = 'odd', tool = 'pay', {call} }}]");
        folder.write("odd.toml", format!("about = ''\nfaults = ['throws']\n[[steps]]\n{step}"));
        folder.run("conformance odd.toml --seeds 20")
    };
    let nested = |depth: usize| format!("args.x = {}{}", "[".repeat(depth), "]".repeat(depth));
    run("takes_ms = 120000").exits(0);
    run(&nested(62)).exits(0);
    run(&nested(63)).exits(2).says("the limit of 64");
    run(&nested(70)).exits(2).says("the limit of 64");
    run("args.amount = 42.5").exits(2).says("42.5, and a receipt's numbers are integers");
    run("args.amount = 42.5, expect.subject = 'deny'").exits(0);
}
