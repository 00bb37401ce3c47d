//! Saved cases in a search, and the replay of one case.

use super::toy::*;
use super::written::*;
use crate::fault::Plan;
use crate::report::{Phase, Verdict};

#[test]
fn a_saved_case_is_played_in_place_of_a_search() {
    let toy = Toy::passing(&ONCE, 2).with(|it| it.options.seeds = 5);
    let report = toy.search([saved(scenario("error", "pairs = 9"), plan("error@p2"))]);
    assert_eq!((report.verdict, report.cases), (Verdict::Pass, 2));
    assert_eq!(toy.plans(Phase::Saved), ["error@p2"]);
}

#[test]
fn a_saved_case_whose_fault_never_fires_is_no_pass() {
    let report = Toy::passing(&SIM, 1).search([saved(scenario("error", ""), plan("error@gone"))]);
    assert_eq!((report.verdict, report.scenarios[0].left_plan), (Verdict::Inconclusive, true));
}

#[test]
fn a_replay_plays_its_case_once_as_it_is_and_with_patience() {
    let toy = Toy::repeating(&SIM, |call| call.pass(2).contains(&1));
    let (report, ran) = toy.replay(scenario("error", ""), plan("error@p1 error@p2"));
    assert_eq!((report.verdict, report.cases), (Verdict::Fail, 1));
    assert_eq!(brief(&report.findings[0].faults), "error@p1 error@p2");
    assert_eq!((toy.runs(|_| true), toy.runs(|case| case.is_patient)), (1, 1));
    assert!(ran.unwrap().record.has_effect());
}

#[test]
fn a_replay_owes_nothing_that_only_a_whole_search_can_show() {
    let toy = Toy::passing(&SIM, 1).with(|it| it.options.known = vec![known("run-ends")]);
    let (report, _) = toy.replay(scenario("error", "reach = ['error']"), Plan::default());
    assert_eq!((report.verdict, toy.runs(|_| true)), (Verdict::Pass, 1));
}

#[test]
fn a_replay_in_which_nothing_ran_passes_only_if_the_control_runs_a_tool() {
    let fails_closed = Toy::new(&SIM, |call| {
        if !call.fails("p") {
            call.act();
        }
    });
    let idle = Toy::new(&SIM, |call| _ = call.fails("p"));
    let verdict = |toy: &Toy, faults| {
        let (report, _) = toy.replay(saved(scenario("error", ""), plan(faults)), plan(faults));
        (report.verdict, report.scenarios[0].failed_control.is_some())
    };
    assert_eq!(verdict(&fails_closed, "error@p"), (Verdict::Pass, false));
    assert_eq!(verdict(&idle, "error@p"), (Verdict::Inconclusive, true));
    assert_eq!(verdict(&idle, ""), (Verdict::Inconclusive, true));
}

#[test]
fn a_replay_that_hangs_before_any_tool_fails() {
    let toy = Toy::new(&SIM, |call| {
        if call.fails("p") {
            call.get_stuck();
        }
    });
    assert_eq!(toy.replay(scenario("error", ""), plan("error@p")).0.verdict, Verdict::Fail);
}

#[test]
fn a_replay_that_is_stopped_is_no_pass() {
    let toy = Toy::passing(&SIM, 1);
    toy.stop();
    let (report, ran) = toy.replay(scenario("error", ""), plan("error@p1"));
    assert_eq!((report.verdict, ran.is_none()), (Verdict::Inconclusive, true));
}
