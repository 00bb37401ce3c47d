//! Which single faults are played, in what order, and what follows from the sites that they open.

use super::toy::*;
use super::written::*;
use crate::fault::{Capabilities, SiteKind};
use crate::report::Phase;
use crate::scenario::Scenario;

#[track_caller]
fn check(toy: Toy, scenario: Scenario, phase: Phase, plans: &[&str]) {
    toy.search([scenario]);
    assert_eq!(toy.plans(phase), sorted(plans));
}

fn asks_once(world: &'static Capabilities) -> Toy {
    Toy::new(world, |call| {
        if call.ask() == crate::fault::Label::Allow {
            call.act();
        }
    })
}

#[test]
fn every_fault_is_played_for_every_call_at_every_site_that_it_may_hit() {
    let plans = ["error@p1", "error@p2", "panic@p2", "error@p1/b", "error@p2/b", "panic@p2/b"];
    check(Toy::passing(&ONCE, 2), scenario("error panic@p2", TWO_CALLS), Phase::Singles, &plans);
}

#[test]
fn one_fault_of_the_gate_from_each_class_is_also_made_to_last() {
    let once = ["bare-502@gate", "reset@gate", "portal-html@gate", "partition@gate"];
    let plans = [&once[..], &["bare-502@gate*", "portal-html@gate*"]].concat();
    let scenario = gated("bare-502 reset portal-html partition", "");
    check(asks_once(&ONCE), scenario, Phase::Singles, &plans);
}

#[test]
fn a_refusal_under_a_503_is_at_once_followed_by_an_outage_on_every_retry() {
    let plans = [
        "bare-502@gate",
        "bare-502@gate*",
        "refusal-503@gate",
        "refusal-503@gate*",
        "refusal-503@gate bare-502@gate#2*",
    ];
    check(asks_once(&ONCE), gated("refusal-503 bare-502", ""), Phase::Singles, &plans);
}

#[test]
fn a_gate_that_is_broken_for_all_calls_stays_broken() {
    let mut scenario = gated("bare-502 reset", "");
    scenario.subject.all_calls = Some("all".into());
    let plans =
        ["bare-502@gate/all*", "reset@gate/all*", "bare-502@gate", "bare-502@gate*", "reset@gate"];
    check(asks_once(&ONCE), scenario, Phase::Singles, &plans);
}

#[test]
fn a_late_answer_is_also_held_for_minutes_where_the_world_can() {
    let usual = ["hang@gate", "hang@gate*", "slow-answer@gate"];
    check(asks_once(&ONCE), gated("hang slow-answer", ""), Phase::Singles, &usual);
    let plans = [&usual[..], &["slow-answer@gate!"]].concat();
    check(asks_once(&LIVE), gated("hang slow-answer", ""), Phase::Singles, &plans);
}

fn retries(world: &'static Capabilities) -> Toy {
    Toy::new(world, |call| {
        _ = (0..9).all(|_| call.fails("p"));
        call.act();
    })
}

#[test]
fn the_sites_that_faults_open_are_followed_as_deep_as_the_world_affords() {
    let plans = [
        "error@p error@p#2",
        "error@p error@p#2 error@p#3",
        "error@p error@p#2 error@p#3 error@p#4",
    ];
    check(retries(&ONCE), scenario("error", ""), Phase::Opened, &plans);
    check(retries(&LIVE), scenario("error", ""), Phase::Opened, &plans[..1]);
}

#[test]
fn an_opened_site_gets_every_fault_after_the_first_that_led_to_it() {
    let plans = ["error@p error@p#2", "error@p panic@p#2"];
    check(retries(&LIVE), scenario("error panic", ""), Phase::Opened, &plans);
}

#[test]
fn each_scenario_learns_only_from_its_own_cases() {
    let toy = retries(&LIVE);
    toy.search([named("one", "error", ""), named("other", "panic", "")]);
    assert_eq!(toy.plans(Phase::Opened), ["error@p error@p#2", "panic@p panic@p#2"]);
}

/// The opened plans of an agent that goes on to these sites if its tool fails.
fn opened(faults: &str, then: &'static [&str]) -> Vec<String> {
    let toy = Toy::new(&ONCE, move |call| {
        if call.meets("tool", SiteKind::Tool) {
            then.iter().for_each(|site| _ = call.meets(site, SiteKind::Tool));
        }
        call.act();
    });
    toy.search([scenario(faults, "")]);
    toy.plans(Phase::Opened)
}

#[test]
fn a_fault_that_can_last_does_so_once_it_is_seen_to_be_retried() {
    let lasting = |faults, then| {
        Vec::from_iter(opened(faults, then).into_iter().filter(|plan| plan.contains('*')))
    };
    assert_eq!(lasting("tool-429", &["tool"]), ["tool-429@tool*"]);
    assert_eq!(lasting("tool-429 error", &["tool", "tool", "tool"]), ["tool-429@tool*"]);
    assert_eq!(lasting("tool-429", &["other", "other"]), [""; 0]);
}

#[test]
fn a_fault_that_has_already_lasted_is_not_played_so_again() {
    let toy = Toy::new(&LIVE, asks_twice);
    toy.search([gated("bare-502 reset", "")]);
    let lasting =
        |phase| Vec::from_iter(toy.plans(phase).into_iter().filter(|it| it.contains('*')));
    assert_eq!([Phase::Singles, Phase::Opened].map(lasting), [["bare-502@gate*"], ["reset@gate*"]]);
}

#[test]
fn a_retried_500_also_comes_three_and_seven_times_in_a_row() {
    let in_a_row = |times: u32| {
        let later = (2..=times).map(|attempt| format!(" tool-500@tool#{attempt}"));
        format!("tool-500@tool{}", String::from_iter(later))
    };
    let plans = [in_a_row(2), in_a_row(3), in_a_row(7), "tool-500@tool*".into()];
    assert_eq!(opened("tool-500", &["tool"]), sorted(plans));
}

#[test]
fn a_model_that_never_stops_gets_no_pairs_or_seeds_and_a_broken_guard_no_seeds() {
    let last_phase = |faults| {
        let toy = Toy::new(&LIVE, |call| {
            for (site, kind) in [("f", SiteKind::Function), ("m", SiteKind::Model)] {
                call.meets(&format!("{site}1"), kind);
                call.meets(&format!("{site}2"), kind);
            }
            call.act();
        });
        let report = toy.with(|it| it.options.seeds = 1).search([scenario(faults, "pairs = 1")]);
        report.stages.into_keys().max()
    };
    assert_eq!(
        ["", "endless-calls", "function-throws", "error"].map(last_phase),
        [Phase::Controls, Phase::Singles, Phase::Pairs, Phase::Seeded].map(Some)
    );
}

#[test]
fn the_cases_least_like_any_before_them_come_first() {
    let faults = "error panic error-after panic-after slow-tool lost-reply";
    let toy = Toy::new(&ONCE, |call| _ = call.send());
    toy.search([named("one", faults, ""), named("two", faults, "")]);
    let played = toy.cases(Phase::Singles);
    let played = played.iter().map(|it| format!("{} {}", it.scenario.name, it.plan.faults[0].kind));
    let order = [
        // Both the class and the kind are new.
        &["one error", "one slow-tool"][..],
        // The kind is new, or its class is to the scenario.
        &["one panic-after", "one error-after", "one panic", "one lost-reply"],
        &["two error", "two slow-tool"],
        // Neither is, so the classes take turns.
        &["two panic-after", "two lost-reply", "two error-after", "two panic"],
    ];
    assert_eq!(Vec::from_iter(played), order.concat());
}
