//! Where the cases of a generated scenario go. The bounds on each share leave the exact odds free.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::toy::*;
use super::written::*;
use crate::fault::{Fault, Plan, SiteKind};
use crate::ids::Scope;
use crate::scenario::Scenario;
use crate::search::steering::Steering;
use crate::stage::Case;

/// It has seen the control, and each of these plans.
fn steering(toy: &Toy, scenario: Scenario, plans: &[&str]) -> Steering {
    let mut steering = Steering::new(scenario, 0);
    let control = steering.control();
    steering.learn(&toy.ran(&control));
    for faults in plans {
        steering.learn(&toy.ran(&Case { plan: plan(faults), ..control.clone() }));
    }
    steering
}

fn cases(mut steering: Steering, count: usize, has_delays: bool) -> Vec<Case> {
    (0..count).map(|_| steering.next_case(has_delays)).collect()
}

fn plans(steering: Steering, count: usize) -> Vec<Vec<Fault>> {
    cases(steering, count, false).into_iter().map(|case| case.plan.faults).collect()
}

#[track_caller]
fn check_percent<T>(
    items: impl IntoIterator<Item = T>,
    counts: impl Fn(T) -> bool,
    bounds: RangeInclusive<usize>,
) {
    let all = Vec::from_iter(items.into_iter().map(counts));
    let percent = 100 * all.iter().filter(|it| **it).count() / all.len();
    assert!(bounds.contains(&percent), "{percent}% of {}", all.len());
}

#[test]
fn each_seed_has_its_own_schedule_and_always_the_same() {
    let schedule = |seed| Steering::new(scenario("", ""), seed).control().plan.schedule;
    assert_eq!(schedule(1), schedule(1));
    assert_ne!(schedule(1), schedule(2));
}

#[test]
fn a_case_is_an_earlier_one_with_one_more_fault_at_a_site_that_it_reached() {
    let steering =
        steering(&Toy::passing(&SIM, 3), scenario("error", ""), &["error@p2", "error@p3"]);
    let cases = cases(steering, 60, false);
    assert_eq!(
        BTreeSet::from_iter(cases.iter().map(|case| brief(&case.plan.faults))),
        ["error@p1", "error@p2", "error@p3", "error@p2 error@p3"].map(String::from).into()
    );
    assert!(cases.iter().all(|case| case.explores && case.seed.is_none()));
}

#[test]
fn a_world_with_delays_draws_some_cases_blindly() {
    let steering = steering(&Toy::passing(&SIM, 1), scenario("error", ""), &[]);
    let cases = cases(steering, 500, true);
    check_percent(&cases, |case| case.seed.is_some(), 10..=30);
    assert!(cases.iter().all(|case| case.seed.is_some() || case.plan.faults.len() == 1));
}

#[test]
fn a_site_that_is_reached_often_is_no_likelier_than_another() {
    let toy = Toy::new(&SIM, |call| {
        call.pass(2);
        (0..12).for_each(|_| _ = call.fails("often"));
    });
    let plans = plans(steering(&toy, scenario("error", ""), &[]), 200);
    check_percent(&plans, |faults| faults[0].site == "often", 22..=45);
}

#[test]
fn a_first_fault_goes_anywhere_and_a_second_mostly_just_after_it_or_on_its_error_path() {
    let toy = Toy::new(&SIM, |call| {
        if !call.pass(25).is_empty() {
            call.fails("undo");
        }
    });
    let plans = plans(steering(&toy, scenario("error", ""), &["error@p1"]), 600);
    let is_far = |fault: &Fault| fault.site[1..].parse().is_ok_and(|number: u32| number > 7);
    let (firsts, pairs): (Vec<_>, Vec<_>) = plans.iter().partition(|faults| faults.len() == 1);
    check_percent(&firsts, |faults| is_far(&faults[0]), 60..=85);
    check_percent(&pairs, |faults| is_far(&faults[1]), 12..=35);
    check_percent(&pairs, |faults| faults[1].site == "undo", 6..=20);
}

#[test]
fn some_faults_last_where_they_can_and_some_of_those_hit_every_later_call_from_its_start() {
    let toy = Toy::new(&SIM, |call| (0..2).for_each(|_| _ = call.meets("t", SiteKind::Tool)));
    let plans = plans(steering(&toy, scenario("tool-500 error", TWO_CALLS), &[]), 600);
    let (can_last, cannot): (Vec<_>, Vec<_>) = plans.iter().partition(|it| it[0].kind != "error");
    assert!(cannot.iter().all(|faults| faults.len() == 1 && !faults[0].lasting));
    check_percent(&can_last, |faults| faults[0].lasting, 25..=55);
    let lasting = can_last.iter().filter(|faults| faults[0].lasting && faults[0].call == "a");
    check_percent(lasting, |faults| faults.len() > 1, 10..=45);
    let spread = ["tool-500@t* tool-500@t/b*", "tool-500@t#2* tool-500@t/b*"];
    assert_eq!(
        BTreeSet::from_iter(plans.iter().filter(|it| it.len() > 1).map(|it| brief(it))),
        spread.map(String::from).into()
    );
}

#[test]
fn where_faults_outlast_a_lease_a_crash_is_followed_by_a_fault_in_recovery() {
    let toy = Toy::new(&SIM, |call| {
        call.fails("work");
        call.stage.visit("sweep:read", SiteKind::RowRead, Scope::Process, |_| true);
        call.meets("undo:write", SiteKind::RowWrite);
    });
    let steps = "steps = [{ run = 'r', calls = [{ id = 'a', tool = 'pay' }] }, \
        { run = 'other', calls = [{ id = 'b', tool = 'pay' }] }, { wait_ms = 1 }]";
    let after = |earlier| plans(steering(&toy, scenario("crash@work error", steps), earlier), 400);
    assert!(
        after(&[]).iter().all(|faults| ["crash@work", "crash@work/b"].contains(&&*brief(faults)))
    );

    let plans = after(&["crash@work", "error@work"]);
    assert!(plans.iter().all(|faults| faults[0].kind == "crash"));
    check_percent(&plans, |faults| faults.len() == 2, 65..=85);
    let seconds = plans.iter().filter_map(|faults| faults.get(1));
    let sites = BTreeSet::from_iter(seconds.clone().map(|it| (&*it.site, &*it.call)));
    assert_eq!(sites, [("sweep:read", ""), ("undo:write", "a")].into());
    check_percent(seconds, |fault| fault.lasting, 35..=65);
}

/// With no earlier case to build on, any that is not drawn blindly is a storm.
fn storms(faults: &str, has_delays: bool) -> Vec<Plan> {
    let cases = cases(Steering::new(gated(faults, TWO_CALLS), 0), 2000, has_delays);
    cases.into_iter().filter(|case| case.seed.is_none()).map(|case| case.plan).collect()
}

#[test]
fn the_more_families_of_faults_are_the_gates_the_more_cases_are_storms() {
    assert_eq!(storms("error tool-500", true).len(), 0);
    assert!((300..500).contains(&storms("error tool-500 reset portal-html", true).len()));
    assert!((650..950).contains(&storms("reset portal-html", true).len()));
    assert_eq!(storms("reset portal-html", false).len(), 0);
}

#[test]
fn a_storm_hits_most_requests_to_the_gate_and_mostly_with_outages_that_last() {
    let storms = storms("error reset portal-html partition", true);
    for call in ["a", "b"] {
        check_percent(&storms, |plan| plan.faults.iter().any(|it| it.call == call), 51..=85);
    }
    assert_ne!(storms[0].schedule, storms[1].schedule);
    let faults = Vec::from_iter(storms.iter().flat_map(|plan| &plan.faults));
    assert!(faults.iter().all(|it| it.site == "gate" && it.kind != "error"));
    check_percent(&faults, |it| it.kind == "reset", 51..=75);
    for (kind, bounds) in [("reset", 55..=85), ("portal-html", 20..=54), ("partition", 0..=0)] {
        check_percent(faults.iter().filter(|it| it.kind == kind), |it| it.lasting, bounds);
    }
}
