//! What a search tells while it runs, and how it ends early.

use std::time::{Duration, Instant};

use super::toy::*;
use super::written::*;
use crate::fault::{Capabilities, ClockKind};
use crate::report::{Accepted, Phase, ReportData, Verdict};

#[test]
fn each_phase_that_has_cases_tells_how_many_and_about_how_many_follow() {
    let toy = Toy::passing(&ONCE, 3).with(|it| it.options.seeds = 5);
    toy.search([scenario("error", "pairs = 2")]);
    let mut told = Vec::from_iter(toy.told().iter().map(|it| (it.phase, it.total, it.later)));
    told.dedup();
    let phases = [
        (Phase::Controls, Some(1), 6),
        (Phase::Singles, Some(3), 7),
        (Phase::Pairs, Some(2), 5),
        (Phase::Seeded, Some(5), 0),
    ];
    assert_eq!(told, phases);
}

#[test]
fn a_slow_case_is_waited_for_and_those_before_it_are_told_as_done() {
    fn has_told_two(toy: &Toy) -> bool {
        toy.told().iter().any(|it| (it.phase, it.done) == (Phase::Singles, 2))
    }
    let toy = Toy::new(&SIM, |call| {
        if call.pass(3) == [3] {
            (call.watch)(Box::new(|why| panic!("it was given up on: {why}")));
            let began = Instant::now();
            while !has_told_two(call.toy) && began.elapsed() < WAIT_MAX {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        call.act();
    });
    let toy = toy.with(|it| it.options.hang_limit = Duration::MAX);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases, has_told_two(&toy)), (Verdict::Pass, 4, true));
}

/// Its first single fault of 68 shows its bug.
fn long_sweep(world: &'static Capabilities, change: impl FnOnce(&mut Toy)) -> (Toy, ReportData) {
    let toy = Toy::repeating(world, |call| call.pass(17) == [1]).with(change);
    let report = toy.search([scenario("throws", "")]);
    (toy, report)
}

#[test]
fn a_finding_is_told_before_its_phase_ends_only_where_cases_are_dear_and_wait_for_nothing() {
    for (world, clock, is_early) in [
        (&LIVE, ClockKind::Virtual, true),
        (&LIVE, ClockKind::Real, false),
        (&ONCE, ClockKind::Virtual, false),
    ] {
        let (toy, report) = long_sweep(world, |it| it.about.clock = clock);
        assert_eq!(toy.told().iter().any(|it| it.findings > 0), is_early);
        assert_eq!(report.stages[&Phase::Singles], 68);
    }
}

#[test]
fn a_search_until_a_finding_ends_with_it_and_plays_few_cases_in_vain() {
    let (toy, report) = long_sweep(&ONCE, |it| it.options.until = Some("at-most-*".into()));
    assert_eq!((report.verdict, report.complete, report.cases), (Verdict::Fail, false, 2));
    assert!(toy.runs(|case| case.explores) < 68);
    assert_eq!(report.findings[0].reproduced, Some(true));
}

#[test]
fn it_may_end_at_the_first_control() {
    let toy = Toy::repeating(&SIM, |_| true).with(|it| it.options.until = Some("*".into()));
    assert_eq!(toy.search([named("one", "", ""), named("two", "", "")]).cases, 1);
}

#[test]
fn it_goes_on_past_an_accepted_finding_and_past_another_which_it_does_not_shrink() {
    let search = |until: &str, known: Vec<Accepted>| {
        let toy = Toy::repeating(&SIM, |call| call.pass(2) == [1]);
        let toy = toy.with(|it| (it.options.until, it.options.known) = (Some(until.into()), known));
        toy.search([scenario("error", "")])
    };
    assert!(search("at-most-once", vec![known("at-most-once")]).complete);
    let report = search("run-ends", Vec::new());
    assert_eq!((report.complete, report.findings[0].reproduced), (true, None));
}

#[test]
fn an_effect_without_permission_is_told_under_the_narrowest_rule_unless_another_is_looked_for() {
    let found = |until: Option<&str>| {
        let toy = Toy::new(&SIM, |call| {
            call.ask();
            call.act();
        });
        let toy = toy.with(|it| it.options.until = until.map(Into::into));
        sorted(toy.search([gated("refusal", "")]).findings.iter().map(|it| &it.invariant))
    };
    assert_eq!(found(None), ["refusal-holds"]);
    assert_eq!(found(Some("effect-needs-allow")), ["effect-needs-allow", "refusal-holds"]);
}

#[test]
fn a_stop_ends_the_search_with_no_pass_and_the_case_that_it_cut_off_is_not_judged() {
    let toy = Toy::repeating(&ONCE, |call| {
        let is_cut_off = call.pass(4) == [2];
        if is_cut_off {
            call.toy.stop();
        }
        is_cut_off
    });
    let toy = toy.with(|it| it.options.seeds = 9);
    let report = toy.search([scenario("error", "pairs = 9")]);
    assert_eq!((report.verdict, report.complete), (Verdict::Inconclusive, false));
    assert_eq!((report.cases, toy.runs(|_| true)), (2, 3));
}
