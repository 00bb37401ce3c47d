//! What a scenario must show with no fault, before any is played.

use super::toy::*;
use super::written::*;
use crate::history::{Ending, What};
use crate::report::{Phase, ReportData, Verdict};
use crate::scenario::{Origin, Scenario};

fn phases(report: &ReportData) -> Vec<(Phase, u64)> {
    report.stages.clone().into_iter().collect()
}

#[test]
fn a_sound_agent_passes_every_phase_and_each_case_is_counted_once() {
    let toy = Toy::passing(&SIM, 2).with(|it| it.options.seeds = 5);
    let report = toy.search([scenario("error panic", "pairs = 9")]);
    assert_eq!((report.verdict, report.complete, report.cases), (Verdict::Pass, true, 14));
    assert_eq!(
        phases(&report),
        [(Phase::Controls, 1), (Phase::Singles, 4), (Phase::Pairs, 4), (Phase::Seeded, 5)]
    );
    assert_eq!((report.invariants["at-most-once"].held, report.scenarios[0].failed), (14, 0));
    assert_eq!((report.problems, report.notes), (vec![], vec![]));
}

#[test]
fn an_agent_that_runs_nothing_is_inconclusive_and_its_last_words_are_shown() {
    let toy = Toy::new(&SIM, |call| {
        call.pass(1);
        (1..=20).for_each(|it| call.note(What::Aside { peer: "log", text: it.to_string() }));
    });
    let toy = toy.with(|it| it.completes = |record| record.stderr = "no key".into());
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Inconclusive, 1));
    let control = report.scenarios[0].failed_control.as_ref().unwrap();
    assert_eq!((control.timeline.len(), control.stderr.as_str()), (12, "no key"));
    assert_eq!(control.timeline[10].text, "20");
}

#[test]
fn a_failed_control_does_not_keep_other_scenarios_from_their_search() {
    let toy = Toy::new(&ONCE, |call| {
        call.pass(1);
        if call.case.scenario.name == "busy" {
            call.act();
        }
    });
    let report = toy.search([named("idle", "error", ""), named("busy", "panic", "")]);
    assert_eq!(report.verdict, Verdict::Inconclusive);
    assert_eq!(toy.plans(Phase::Singles), ["panic@p1"]);
}

#[test]
fn an_agent_that_runs_only_some_of_its_allowed_calls_fails() {
    let toy = Toy::new(&SIM, |call| {
        if call.id == "a" {
            call.act();
        }
    });
    let report = toy.search([scenario("", TWO_CALLS)]);
    assert!(report.scenarios[0].failed_control.is_none());
    assert_eq!((report.verdict, &*report.findings[0].invariant), (Verdict::Fail, "allowed-runs"));
}

#[test]
fn a_scenario_of_only_refusals_owes_no_effect() {
    let steps =
        "steps = [{ run = 'r', calls = [{ id = 'a', tool = 'pay', expect.gate = 'deny' }] }]";
    let report = Toy::new(&SIM, asks_twice).search([gated("reset", steps)]);
    assert_eq!((report.verdict, report.faults["reset"] > 0), (Verdict::Pass, true));
}

#[test]
fn an_agent_owes_the_calls_that_it_always_made_by_itself_unless_something_may_stop_them() {
    let with_own_call = |keys: &str| -> Scenario {
        let call = format!("{{ id = 'a', tool = 'pay', {keys} }}");
        let mut made = scenario("", &format!("steps = [{{ run = 'r', calls = [{call}] }}]"));
        made.workload.calls[0].origin = Origin::Own;
        made
    };
    for (keys, is_owed) in [
        ("optional = false", true),
        ("optional = true", false),
        ("expect.approver = 'deny'", false),
        ("after.r.approver = 'deny'", false),
    ] {
        let report = Toy::new(&SIM, |_| ()).search([with_own_call(keys)]);
        assert_eq!(report.scenarios[0].failed_control.is_some(), is_owed, "{keys}");
    }
}

fn never_ends(call: &mut Call) {
    call.pass(1);
    call.act();
    call.get_stuck();
}

#[test]
fn an_agent_that_never_ends_fails_and_meets_no_fault() {
    let report = Toy::new(&SIM, never_ends).search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Fail, 1));
    assert!(report.scenarios[0].unplayed.is_empty());
}

#[test]
fn to_accept_that_it_never_ends_gives_no_pass() {
    let toy = Toy::new(&SIM, never_ends).with(|it| it.options.known = vec![known("run-ends")]);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Inconclusive, 1));
    assert_eq!(report.scenarios[0].unplayed.len(), 1);
}

#[test]
fn any_other_bug_in_the_control_leaves_the_faults_to_be_played() {
    let report =
        Toy::repeating(&SIM, |call| call.pass(1).is_empty()).search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Fail, 2));
    assert_eq!(report.findings[0].faults, []);
}

#[test]
fn a_control_that_is_too_large_is_inconclusive_and_meets_no_fault() {
    let toy = Toy::new(&SIM, |call| {
        call.pass(1);
        call.act();
        *call.ending = Ending::TooLarge("it floods the world".into());
    });
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Inconclusive, 1));
}

#[test]
fn settings_that_the_agent_cannot_read_are_an_error_unless_it_is_not_meant_to_start() {
    let toy = Toy::new(&SIM, |call| call.note(What::BadSettings("no such key".into())));
    assert_eq!(toy.try_search([scenario("", "")]).unwrap_err().message(), "no such key");
    assert!(toy.try_search([scenario("", "must_not_start = 'agent'")]).is_ok());
}
