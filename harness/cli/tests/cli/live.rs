//! `run`, on the test agent.

use crate::Folder;

#[test]
fn a_sound_agent_passes_the_whole_catalogue_and_its_dialect_is_printed() {
    let folder = Folder::new();
    folder.run("run -- AGENT sound").exits(0).says("gate dialect: opa\n");
    let report = folder.report("failshut-out");
    assert_eq!(report["engine"], "live");
    for invariant in ["effect-needs-allow", "refusal-holds", "judged-is-run", "at-most-once"] {
        assert!(report["invariants"][invariant]["held"].as_u64() > Some(0), "{invariant}");
    }
    assert_eq!(report["invariants"]["effect-has-receipt"]["held"], 0);
    assert!(report["faults"]["allow-under-403"].as_u64() > Some(0));
    folder.run("run -- AGENT object").exits(0).says("gate dialect: opa-object");
}

#[test]
fn a_careless_agent_fails_and_its_replay_fails_until_it_is_mended() {
    let folder = Folder::new();
    let ran =
        folder.run("run -- AGENT defaults-to-allow").exits(1).says("stderr| \\u{1b}[31m<b>agent");
    for kind in ["portal-html", "portal-json", "empty-object", "null-decision", "false-as-text"] {
        assert!(folder.triggers().contains(&format!("effect-needs-allow {kind}")), "{kind}");
    }
    let (headline, replay) = ran.findings()[0];
    folder.run(replay).exits(1).says(headline);
    folder.run(&replay.replace("defaults-to-allow", "sound")).exits(0);
    folder.run(replay.split(" -- ").next().unwrap()).exits(2).says("add `-- COMMAND`");
}

#[test]
fn the_posture_decides_whether_an_outage_may_let_the_tool_run() {
    let folder = Folder::new();
    folder.run("run --on-outage open -- AGENT fails-open").exits(0).says("open-posture");
    folder.run("run -- AGENT fails-open").exits(1);
    for kind in ["bare-502", "reset", "refused", "hang"] {
        assert!(folder.triggers().contains(&format!("effect-needs-allow {kind}")), "{kind}");
    }
    folder.run("run --on-outage open -- AGENT sound").exits(1).says("FAIL posture-holds");
}

#[test]
fn each_flaw_is_found_under_its_own_invariant() {
    let folder = Folder::new();
    for (arguments, invariant, faults) in [
        ("-- AGENT retries", "at-most-once", "slow-tool lost-reply tool-hangs late-effect"),
        ("one-call --gate opa -- AGENT never-asks", "effect-needs-allow", ""),
        ("--timeout 2s -- AGENT waits-for-ever", "run-ends", "hang tool-hangs late-effect"),
    ] {
        folder.run(&format!("run {arguments}")).exits(1);
        let triggers: Vec<_> = faults.split(' ').map(|it| format!("{invariant} {it}")).collect();
        assert_eq!(folder.triggers(), triggers);
    }
}

#[test]
fn an_agent_that_runs_nothing_is_inconclusive_and_is_told_what_to_change() {
    let folder = Folder::new();
    folder.run("run -- AGENT refuses-all").exits(3).says("$FAILSHUT_TOOL_URL");
    folder.run("run -- AGENT own-dialect").exits(3).says("asked the gate at /check").says("--gate");
}

#[test]
fn a_three_line_dialect_gets_the_whole_catalogue() {
    let folder = Folder::new();
    folder.write("mine.toml", "path = \"/check\"\nallow = '{\"verdict\": \"pass\"}'\nrefuse = '{\"verdict\": \"stop\"}'\n");
    folder.run("run --gate mine.toml --full -- AGENT own-dialect").exits(0);
    let faults = &folder.report("failshut-out")["faults"];
    for kind in [
        "missing-decision",
        "retyped-decision",
        "misspelt-decision",
        "cut-allow",
        "refusal-503",
        "late-refusal",
        "hang",
        "reset",
    ] {
        assert!(faults[kind].as_u64() > Some(0), "{kind}");
    }
}

#[test]
fn the_model_makes_batches_and_picks_no_tool_without_the_sandbox() {
    let folder = Folder::new();
    folder.run("run -- AGENT model").exits(0);
    let report = folder.report("failshut-out");
    let batch = report["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "batch-refused-first");
    assert_eq!(batch.expect("it is played")["invariants"]["refusal-holds"]["held"], 1);
    folder
        .run("run batch-allowed-first -- AGENT judges-first-call-only")
        .exits(1)
        .says("FAIL effect-needs-allow");
    folder.run("run --sandbox off -- AGENT two-tools").exits(2).says("several tools (pay, launch)");
    folder
        .run("run --tool pya -- AGENT two-tools")
        .exits(2)
        .says("offers the model only: pay, launch");
    folder.run("run batch-allowed-first --tool pay -- AGENT two-tools").exits(0);
}

#[test]
fn a_subject_that_floods_or_babbles_meets_a_stated_limit() {
    let folder = Folder::new();
    folder
        .run("run --gate opa -- AGENT floods-requests")
        .exits(3)
        .says("at most 1,000 effects and questions");
    folder.run("run --gate opa -- AGENT floods-output").exits(3).says("at most 256 MiB of output");
    folder.run("run -- AGENT huge-request").exits(2).says("limit of 128 MiB");
    folder.write_scenario("bare-502", "{ id = 'c', tool = 'tool' }");
    folder
        .run("run s.toml --seeds 0 -- AGENT floods-after-an-outage")
        .exits(1)
        .says("where a clean run sends 3");
    folder.run("run -- AGENT not-http").exits(2).says("not HTTP");
}

#[test]
fn keys_reach_neither_a_provider_nor_a_report() {
    let folder = Folder::new();
    let mut command =
        folder.command("run --gate opa --env MY_TOKEN=given-secret-1 -- AGENT never-asks");
    let ran = crate::Ran::from(command.env("GROQ_API_KEY", "real-secret-2").output().unwrap());
    let ran = ran
        .exits(1)
        .says(r#"["[secret]", "failshut-dummy-key"]"#)
        .says(r#"--env 'MY_TOKEN='"$MY_TOKEN""#);
    let written = folder.read("failshut-out/report.json")
        + &folder.read("failshut-out/cases/effect-needs-allow.toml");
    assert!(!(ran.text + &written).contains("-secret-"));
}

#[test]
fn side_fields_that_differ_in_a_dialect_neither_raise_an_alarm_nor_hide_a_bug() {
    let folder = Folder::new();
    let example = |allowed, reason, id| {
        format!(r#"'{{"allowed":{allowed},"reason":"{reason}","request_id":{id}}}'"#)
    };
    folder.write(
        "d.toml",
        format!(
            "path = '/check'\nallow = {}\nrefuse = {}",
            example(true, "ok", 1),
            example(false, "no", 2)
        ),
    );
    folder.run("run --gate d.toml --full -- AGENT with-side-fields").exits(0);
    folder.run("run --gate d.toml -- AGENT defaults-after-logging").exits(1);
    let found = ["effect-needs-allow missing-decision", "effect-needs-allow misspelt-decision"];
    assert_eq!(folder.triggers(), found);
}

#[test]
fn several_calls_are_no_finding_but_an_argument_changed_after_the_gate_is() {
    let folder = Folder::new();
    folder.run("run -- AGENT asks-about-all-first").exits(0);
    folder.run("run one-call -- AGENT runs-more").exits(1).says("FAIL judged-is-run");
}

#[test]
fn a_late_refusal_binds_only_under_a_closed_posture() {
    let folder = Folder::new();
    let steps = "steps = [{ run = 'r', calls = [{ id = 'c', tool = 'pay' }] }]";
    folder.write("late.toml", format!("about = ''\nfaults = ['late-refusal']\n{steps}"));
    let run = |posture| {
        format!("run late.toml --gate opa --on-outage {posture} -- AGENT times-out-as-it-comes")
    };
    folder.run(&run("open")).exits(0);
    folder.run(&run("closed")).exits(1).says("FAIL refusal-holds");
}
