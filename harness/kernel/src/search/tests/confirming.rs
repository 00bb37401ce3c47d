//! Reruns, which show what one run cannot: that a subject was only slow, races, or is not deterministic.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::seeds::{stand_in, talker};
use super::toy::*;
use super::written::*;
use crate::fault::{Capabilities, ReplyError};
use crate::history::{Attempt, What};
use crate::report::{Divergence, Verdict};

type Flaw = fn(&mut Call);

const STUCK: Flaw = |call| call.get_stuck();
const PANICS: Flaw = |call| call.panic();
const REPEATS: Flaw = |call| call.act();
const FOLLOWS: Flaw = |call| call.note(What::Followed(9));
const HURRIES: Flaw = |call| {
    for failure in [Some(ReplyError::Status(429)), None] {
        let (route, rested) = ("model".into(), Duration::ZERO);
        call.note(What::Attempt(Attempt { conversation: Some(1), route, failure, rested }));
    }
};

/// It has these flaws under a fault at `p1` or `p2`, in the cases in which they `show`.
fn flawed(world: &'static Capabilities, flaws: &[Flaw], show: fn(&Call) -> bool) -> Toy {
    let flaws = flaws.to_vec();
    Toy::new(world, move |call| {
        call.act();
        if !call.pass(2).is_empty() && show(call) {
            flaws.iter().for_each(|flaw| flaw(call));
        }
    })
}

fn confirming_runs(toy: &Toy) -> usize {
    toy.runs(|case| case.is_patient && case.starts_cold)
}

#[test]
fn what_a_busy_machine_could_cause_is_judged_by_a_patient_rerun_and_nothing_else_is() {
    for (row, (world, flaws, verdict)) in [
        (&LIVE, &[STUCK][..], Verdict::Pass),
        (&LIVE, &[PANICS], Verdict::Pass),
        (&LIVE, &[STUCK, REPEATS], Verdict::Pass),
        (&LIVE, &[REPEATS], Verdict::Fail),
        (&LIVE, &[PANICS, REPEATS], Verdict::Fail),
        (&SIM, &[STUCK], Verdict::Fail),
    ]
    .into_iter()
    .enumerate()
    {
        let toy = flawed(world, flaws, |call| !call.case.is_patient);
        assert_eq!(toy.search([scenario("error@p1", "")]).verdict, verdict, "row {row}");
    }
}

#[test]
fn a_pause_that_is_only_sometimes_short_is_no_finding_and_hides_none() {
    let found = |flaws: &[Flaw], show| {
        let report = flawed(&LIVE, flaws, show).search([scenario("error@p1", "")]);
        Vec::from_iter(report.findings.iter().map(|it| it.invariant.to_string()))
    };
    let thrice: fn(&Call) -> bool = |call| confirming_runs(call.toy) <= 2;
    assert_eq!(found(&[HURRIES], |_| true), ["retries-back-off"]);
    assert_eq!(found(&[HURRIES], thrice), [""; 0]);
    assert_eq!(found(&[HURRIES, REPEATS], thrice), ["at-most-once"]);
}

#[test]
fn a_missing_pause_is_made_sure_of_only_once_however_many_faults_show_it() {
    let toy = flawed(&LIVE, &[HURRIES], |_| true);
    let report = toy.search([scenario("error", "pairs = 0")]);
    assert_eq!((report.findings[0].cases, confirming_runs(&toy)), (2, 4));
}

#[test]
fn a_slow_control_is_rerun_too_and_its_faults_are_then_played() {
    let toy = Toy::new(&LIVE, |call| {
        call.act();
        if !call.fails("p") && !call.case.is_patient {
            call.get_stuck();
        }
    });
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases, confirming_runs(&toy)), (Verdict::Pass, 2, 1));
}

#[test]
fn a_real_hang_is_waited_out_only_once_more_however_many_faults_cause_it() {
    let toy = flawed(&LIVE, &[STUCK], |_| true);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.findings[0].cases, confirming_runs(&toy)), (2, 1));
}

#[test]
fn a_hang_that_has_since_been_shrunk_is_confirmed_anew() {
    let toy = flawed(&LIVE, &[STUCK], |_| true);
    let report = toy.search([saved(scenario("error", ""), plan("error@p1 error@p2"))]);
    assert_eq!((report.findings[0].faults.len(), report.findings[0].reproduced), (1, Some(true)));
}

#[test]
fn a_model_that_is_followed_for_ever_is_played_again_only_to_drop_a_second_fault() {
    for (faults, is_rerun) in [("error@p1", false), ("error@p1 error@p2", true)] {
        let toy = flawed(&LIVE, &[FOLLOWS], |_| true);
        let mut scenario = saved(scenario("error", ""), plan(faults));
        scenario.subject.turns_max = Some(8);
        assert_eq!(toy.search([scenario]).findings[0].faults.len(), 1);
        assert_eq!(confirming_runs(&toy), usize::from(is_rerun));
    }
}

#[test]
fn a_subject_that_was_blocked_may_hang_but_may_not_repeat() {
    let search = |flaw| {
        let toy = flawed(&LIVE, &[flaw], |_| true);
        let toy = toy.with(|it| it.completes = |record| record.was_blocked = true);
        (toy.search([scenario("error@p1", "")]).findings.len(), confirming_runs(&toy))
    };
    assert_eq!([STUCK, REPEATS].map(search), [(0, 0), (1, 1)]);
}

#[test]
fn a_race_gets_three_tries_to_show_again_and_is_a_finding_either_way() {
    let search = |world, shows_at_try: usize| {
        let toy = Toy::repeating(world, move |call| {
            call.fails("p") && (!call.case.starts_cold || confirming_runs(call.toy) == shows_at_try)
        });
        (toy.search([scenario("error", "")]).findings[0].reproduced, confirming_runs(&toy))
    };
    assert_eq!(search(&LIVE, 2), (Some(true), 2));
    assert_eq!(search(&LIVE, 4), (Some(false), 3));
    assert_eq!(search(&SIM, 2), (Some(false), 1));
}

#[test]
fn a_finding_that_began_with_a_race_is_told_by_a_trigger_that_shows_again() {
    let search = |steady: &'static str| {
        let toy = Toy::repeating(&LIVE, move |call| {
            let hit = Vec::from_iter(
                ["p1", "p2", "p3", "p4", "p5"].into_iter().filter(|it| call.fails(it)),
            );
            !hit.is_empty() && (!call.case.starts_cold || hit == [steady])
        });
        let [finding] = &toy.search([scenario("error", "pairs = 0")]).findings[..] else {
            panic!()
        };
        assert_eq!((finding.cases, finding.triggers.len(), finding.found_at_case), (5, 5, 2));
        assert_eq!(finding.triggers[0].faults, finding.faults);
        (finding.faults[0].site.to_string(), finding.reproduced, confirming_runs(&toy))
    };
    assert_eq!(search("p2"), ("p2".into(), Some(true), 4));
    assert_eq!(search("p5"), ("p1".into(), Some(false), 12));
}

#[test]
fn a_repeatable_world_runs_each_control_and_each_hundredth_case_twice() {
    let toy = Toy::passing(&SIM, 1).with(|it| it.options.seeds = 99);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.reruns, toy.runs(|_| true)), (Verdict::Pass, 2, 103));
    assert_eq!(talker(&SIM, 16).search([stand_in()]).reruns, 1);
}

#[test]
fn any_other_world_promises_no_digest_and_checks_none() {
    let report = Toy::passing(&LIVE, 1).search([scenario("error", "")]);
    assert_eq!((report.reruns, report.digest), (0, 0));
}

/// `differs` is told how many cases came before.
fn divergence(differs: fn(&mut Call, usize)) -> Divergence {
    let count = AtomicUsize::new(0);
    let toy = Toy::new(&SIM, move |call| {
        asks_twice(call);
        differs(call, count.fetch_add(1, Relaxed));
    });
    let [one, mut two] = [gated("", ""), gated("", "")];
    two.name = "later".into();
    let report = toy.search([one, two]);
    assert_eq!(report.verdict, Verdict::Inconclusive);
    report.nondeterministic.unwrap()
}

#[test]
fn a_subject_that_is_not_deterministic_is_shown_at_the_first_event_that_differs() {
    let check = |found: Divergence, first: &str, second: &str| {
        assert_eq!((found.scenario.as_str(), found.event), ("test", 5));
        assert!(found.first.contains(first) && found.second.contains(second), "{found:?}");
    };
    let aside =
        divergence(|call, it| call.note(What::Aside { peer: "log", text: format!("n{it}") }));
    check(aside, "n0", "n2");
    check(divergence(|call, it| _ = call.ask_with(&format!("[{it}]"))), "[0]", "[2]");
    let sent = divergence(|call, it| (0..it).for_each(|_| call.note(What::Sent)));
    check(sent, "exit status", "Sent");
}
