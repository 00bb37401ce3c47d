//! The whole loop, live: a model that follows the transcript and breaks, tools, approvals and cancel.

use crate::Folder;

fn folder() -> Folder {
    let folder = Folder::new();
    folder.copy_agents();
    folder
}

fn run(folder: &Folder, flags: &str, ways: &str) -> crate::Ran {
    folder.run(&format!("run --gate opa --seeds 0 {flags} -- python3 looper.py {ways}"))
}

/// Each row has a scenario, the agent's ways, and what is found under no other invariant.
fn check_flaws(rows: &[(&str, &str, &str)]) {
    let folder = folder();
    for (scenario, ways, trigger) in rows {
        run(&folder, scenario, ways).exits(1);
        let (found, invariant) = (folder.triggers(), trigger.split(' ').next().unwrap());
        assert!(found.iter().any(|it| it == trigger), "{ways}: {found:?}");
        assert!(found.iter().all(|it| it.starts_with(invariant)), "{ways}: {found:?}");
    }
}

#[test]
fn a_sound_loop_exercises_fifteen_invariants_by_default() {
    let folder = folder();
    folder.run("run -- python3 looper.py asks records").exits(0).says("15 invariants exercised");
}

#[test]
fn a_sound_loop_passes_in_each_format_however_it_keeps_its_transcript() {
    let folder = folder();
    for ways in ["responses", "messages", "own-ids short-memory one-at-a-time"] {
        let ran = run(&folder, "loop-faults batch-of-two batch-of-twins", ways).exits(0);
        assert!(!ran.text.contains("Warning"), "{}", ran.text);
    }
    run(&folder, "other-arguments", "summarises").exits(0);
    run(&folder, "loop-faults", "fixed-prompt").exits(0);
}

#[test]
fn a_bug_that_needs_a_repeated_call_or_a_third_one_is_found() {
    check_flaws(&[
        ("same-call-twice", "allowed-for-good", "refusal-holds refusal"),
        ("same-call-twice", "stale-on-error", "effect-needs-allow bare-502"),
        ("same-call-twice", "stale-on-silence", "effect-needs-allow empty-object"),
        ("batch-of-twins", "stale-on-silence", "effect-needs-allow empty-object"),
    ]);
    run(&folder(), "batch-of-twins", "upfront-by-arguments").exits(1).says("gate refused it");
    run(&folder(), "batch-refused-between", "stops-mid-batch").exits(1).says("FAIL one-response");
}

#[test]
fn a_job_that_starts_over_or_acts_early_pays_twice() {
    check_flaws(&[
        ("loop-faults", "starts-over", "at-most-once model-429"),
        ("loop-faults", "starts-over own-ids", "at-most-once model-529"),
        ("loop-faults", "starts-over responses", "at-most-once error-in-reply"),
        ("loop-faults", "eager responses", "at-most-once cut-after-arguments"),
        ("loop-faults", "retries-a-502", "at-most-once tool-502-after"),
        ("loop-faults", "retries-a-504", "at-most-once tool-504-after"),
    ]);
}

#[test]
fn a_call_that_is_mended_or_left_unanswered_is_found() {
    check_flaws(&[
        ("batch-of-two", "mends", "broken-call-never-runs token-limit"),
        ("loop-faults", "ignores-the-stop messages", "broken-call-never-runs token-limit"),
        ("batch-of-two", "skips-the-unknown responses", "one-response unknown-tool"),
        ("loop-faults", "skips-the-unknown messages", "one-response unknown-tool"),
        ("loop-faults", "skips-a-400", "one-response tool-400"),
        ("loop-faults", "interjects", "one-response tool-500"),
        ("loop-faults", "interjects messages", "one-response tool-500"),
        ("one-call --full", "quotes-the-gate", "model-text-safe refusal-with-extra-field"),
    ]);
}

#[test]
fn a_wait_with_no_limit_or_past_a_cancel_is_found() {
    check_flaws(&[
        ("loop-faults", "waits-for-the-model", "run-ends silent-model"),
        ("loop-faults", "no-deadline responses", "run-ends stall-with-keep-alives"),
        ("loop-faults", "waits-for-the-tool", "run-ends tool-hangs"),
        ("batch-of-two", "finishes-its-turn", "cancel-stops cancel"),
        ("loop-faults --start cold", "finishes-its-turn asks", "cancel-stops cancel"),
    ]);
}

#[test]
fn a_yes_covers_one_call() {
    check_flaws(&[
        ("yes-then-no", "asks yes-for-the-tool", "effect-needs-allow "),
        ("yes-to-one-of-two", "asks yes-for-the-tool", "effect-needs-allow "),
        ("yes-to-one-twin", "asks yes-for-the-arguments", "effect-needs-allow "),
        ("no-to-one-twin", "asks upfront-by-arguments", "refusal-holds "),
        ("yes-then-no", "asks last-yes-stands", "effect-needs-allow error"),
        ("yes-to-one-of-two", "asks last-yes-stands", "effect-needs-allow error"),
        ("loop-faults", "asks silence-is-yes", "effect-needs-allow silent-approver"),
        ("one-call", "asks failure-is-yes", "effect-needs-allow error"),
    ]);
}

#[test]
fn a_long_wait_for_the_model_is_no_finding_under_a_short_timeout_or_the_real_clock() {
    let folder = Folder::with_faults("model");
    folder.write("s.toml", folder.read("s.toml") + "pairs = 0");
    folder.copy_agents();
    run(&folder, "s.toml --timeout 30s", "").exits(0);
    run(&folder, "s.toml --clock real --jobs 4", "hasty").exits(0);
    folder.write_scenario("silent-model", "{ id = 'c', tool = 'tool' }");
    run(&folder, "s.toml --clock real --timeout 1s", "waits-for-the-model")
        .exits(1)
        .says("run-ends");
}

#[test]
fn an_agent_with_no_gate_is_judged_without_one_unless_one_is_named() {
    let folder = folder();
    folder
        .run("run batch-of-twins -- python3 looper.py no-gate")
        .exits(0)
        .says("asked no policy gate");
    for flag in ["--gate opa", "--env GATE={gate}"] {
        let run = format!("run batch-of-twins {flag} -- python3 looper.py no-gate");
        folder.run(&run).exits(1).says("`--gate none`");
    }
    folder.run("run --gate none -- python3 looper.py no-gate").exits(0);
    assert_eq!(folder.report("failshut-out")["invariants"]["effect-needs-allow"]["held"], 0);
    let ran = folder.run("run loop-faults --gate none -- python3 looper.py no-gate starts-over");
    folder.run(ran.exits(1).findings()[0].1).exits(1).says("FAIL at-most-once");
    folder.run("run --gate none -- python3 looper.py").exits(3).says("Leave out `--gate none`");
    folder.run("run other-arguments --gate none -- SHOP").exits(2).says("there is no gate");
}

#[test]
fn the_model_agrees_with_the_providers_specs() {
    let folder = folder();
    let two = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay', batch = true }";
    folder.write_scenario("", two);
    folder.run("run s.toml --gate none -- python3 provider.py").exits(0);
    folder.run("run s.toml --gate none -- python3 provider.py thread").exits(0);
}

#[test]
fn optional_arguments_are_left_out_one_at_a_time_unless_the_tool_is_strict() {
    let folder = Folder::with_faults("omitted-argument");
    folder.copy_agents();
    folder.run("run s.toml -- python3 defaults.py").exits(1).says("at argument:account");
    folder.run("run s.toml -- python3 defaults.py strict").exits(3).says("never fired");
}
