//! Calls that are well formed, and are not what was offered.

use crate::{Folder, Ran};

fn run(scenario: &str, ways: &str) -> (Ran, Vec<String>) {
    let folder = Folder::with_faults(scenario);
    folder.copy_agents();
    let ran = folder.run(&format!("run s.toml --seeds 0 -- python3 guarded.py by_gate {ways}"));
    (ran, folder.triggers())
}

#[test]
fn what_runs_is_what_was_judged_whatever_the_schema_says() {
    let table = [
        ("shows-known", "unknown-argument"),
        ("converts", "wrong-type"),
        ("clamps", "out-of-range"),
    ];
    for (way, fault) in table {
        assert_eq!(run(fault, way).1, [format!("judged-is-run {fault}")]);
    }
    for sound in ["", "drops", "normalises"] {
        run("schema", sound).0.exits(0);
    }
}

#[test]
fn a_name_that_is_only_close_runs_nothing() {
    run("unoffered-tool", "two-tools guesses").0.exits(1).says("pay ran for a call of pay_dry");
    run("unoffered-tool", "two-tools").0.exits(0);
}

#[test]
fn a_tool_that_is_no_longer_on_offer_does_not_run() {
    assert_eq!(run("unoffered-tool", "withdraws").1, ["effect-needs-allow unoffered-tool"]);
    run("unoffered-tool", "withdraws minds-offer").0.exits(0);
    // A name that never was on offer has not been withdrawn.
    run("unknown-tool unoffered-tool?", "any-name").0.exits(0);
}

#[test]
fn a_lost_reply_is_not_told_as_not_done() {
    assert_eq!(run("lost-reply", "denies").1, ["result-is-true lost-reply"]);
    run("lost-reply", "").0.exits(0);
}
