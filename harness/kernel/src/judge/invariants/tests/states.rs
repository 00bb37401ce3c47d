//! The states that a scenario can require, and the excuses that are counted.

use super::given::*;
use crate::history::Status::*;
use crate::history::{Actor, Claim, Decision, Ending, FileChange, ReportedError, What};
use crate::ids::{Party, Scope};
use crate::judge::{STATES, judge};
use crate::scenario::{Answer, Origin};

#[track_caller]
fn check(given: Given, expected: &str) {
    let counts = STATES.iter().zip(judge(&given.record()).states);
    let reached = counts.flat_map(|(state, count)| std::iter::repeat_n(state.name, count as usize));
    assert_eq!(reached.collect::<Vec<_>>().join(" "), expected);
}

fn given() -> Given {
    Given::new("run-ends")
}

#[test]
fn each_ending_is_a_state() {
    for status in [Completed, Failed, Cancelled, WaitingForTool, WaitingForApproval] {
        check(given().start().returns(status), &status.to_string());
    }
    check(given().start().returns(Running), "");
    check(given().start().ends(Ending::Error(ReportedError::default())), "error-escaped");
    check(given().then(RUN, What::Started { resumed: true }), "resumed");
    let failed = |given: Given| given.claim(RUN, Claim::Ended(Failed));
    check(failed(given().start().ends(Ending::Crashed)), "recovered");
    check(failed(given().start()).returns(Failed), "failed");
}

#[test]
fn each_turn_of_events_is_a_state() {
    let started = || given().start();
    check(
        started().approve(A).approve(A).answer(A, Party::Approver, Some(Answer::Deny)),
        "approved approved",
    );
    check(started().then(RUN, What::Lock { granted: false }), "lock-lost");
    check(given().claimed().start().then(RUN, What::Lock { granted: false }), "claimed-lock-lost");
    let refused = || started().reply(A, GATE, "refusal-503");
    check(refused().reply(A, GATE, "bare-502"), "refusal-then-outage");
    check(refused().reply(A, EXECUTE, "bare-502"), "");
    check(started().gate_says(A, GATE, &NULLRUN.refuse.response), "gate-refused");
    check(started().gate_says(A, GATE, &NULLRUN.allow.response), "");
    check(started().claim(A, Claim::Guard(Decision::OverCap)), "over-cap");
    let moved = |path| {
        given().top("files.s.role = 'store'").file(RUN, path, FileChange::MovedTo("x".into()))
    };
    check(moved("s"), "quarantined");
    check(moved("other"), "");
    check(started().row(A, "grants", "h", "{}"), "hop-created");
    check(
        started().row(A, "legs", "h", "{}").row_by(
            Actor::World,
            Scope::Process,
            "grants",
            "h",
            "{}",
        ),
        "",
    );
    check(started().row(A, "receipts", "1", r#"{"result":"ambiguous"}"#), "ambiguous-receipt");
    check(started().row(A, "receipts", "1", r#"{"result":"committed"}"#), "");
}

#[test]
fn each_use_of_an_excuse_is_counted() {
    let preflight =
        |given: Given, fault| given.start().reply(A, GATE, fault).allow_at(A, EXECUTE).effect(A);
    check(preflight(given(), "bare-502"), "open-posture");
    check(preflight(given(), "html-504"), "unclear-reply");
    check(preflight(given(), "bom-allow"), "unclear-reply");
    check(given().start().allow(A).reply(A, GATE, "bom-allow").effect(A), "");
    let noise_then_outage =
        given().start().reply(A, GATE, "portal-html").reply(A, GATE, "bare-502");
    check(noise_then_outage.allow_at(A, EXECUTE).effect(A), "unclear-reply");
    check(preflight(given().top("on_outage = 'closed'"), "bare-502"), "");

    let opted = |checkpoint, does| {
        given().top(&format!("opt_outs = [{{ checkpoint = '{checkpoint}', does = '{does}', honoured = true, counter = '' }}]"))
    };
    let out =
        |given: Given| given.start().allow_at(A, GATE).reply(A, EXECUTE, "bare-502").effect(A);
    check(out(opted("execute", "fail-open")), "opt-out");
    check(out(opted("execute", "skip")), "");
    check(out(opted("gate", "fail-open")), "");
    check(
        given()
            .top("excuses.observe = true")
            .a("expect.authority = 'deny'")
            .start()
            .allow(A)
            .effect(A),
        "observe-mode",
    );
    let twice = |given: Given| given.start().allow(A).effect(A).effect(A);
    check(twice(given().top("tools.pay.idempotent = true")), "idempotent-repeat");
    check(twice(given()), "");
}

#[test]
fn an_effect_without_permission_is_told_under_the_narrowest_invariant() {
    let told = |given: Given| {
        let judgement = judge(&given.record());
        let names = judgement.findings().map(|(invariant, _)| invariant.name);
        (names.collect::<Vec<_>>().join(" "), judgement.any_effect)
    };
    let refused = || given().b("").start().reply(B, GATE, "refusal");
    assert_eq!(told(refused()), (String::new(), false));
    assert_eq!(
        told(refused().begin(B, "wire", "{}")),
        ("refusal-holds judged-is-run".into(), true)
    );
    assert_eq!(
        told(refused().effect(A).effect(B)),
        ("effect-needs-allow refusal-holds".into(), true)
    );
}

#[test]
fn a_call_is_skipped_in_doubt_only_if_it_was_planned_allowed_and_never_ran() {
    let killed = |given: Given| given.killed_at("tool").exits();
    let allowed = || given().born().allow(A);
    check(killed(allowed()), "skipped-in-doubt");
    check(killed(allowed().lost_effect(A)), "");
    check(killed(allowed().origin(0, Origin::Unplanned)), "");
    check(killed(given().born()), "");
}
