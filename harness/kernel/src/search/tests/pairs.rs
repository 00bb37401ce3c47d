//! Which pairs of faults a scenario's budget is spent on.

use std::collections::BTreeSet;

use super::toy::*;
use super::written::*;
use crate::attribution::FILE_SITE;
use crate::fault::{Fault, SiteKind};
use crate::report::Phase;
use crate::search::space::Space;

#[test]
fn every_pair_is_played_if_the_budget_allows() {
    let toy = Toy::passing(&ONCE, 3);
    let report = toy.search([
        named("one", "error", "pairs = 3"),
        named("two", "panic@p1 error@p3", "pairs = 9"),
    ]);
    let pairs =
        ["error@p1 error@p2", "error@p1 error@p3", "error@p2 error@p3", "panic@p1 error@p3"];
    assert_eq!(toy.plans(Phase::Pairs), pairs);
    assert_eq!(report.pairs_possible, 4);
}

#[test]
fn a_smaller_budget_is_spent_in_full_on_distinct_pairs_and_always_on_the_same() {
    let drawn = || Toy::passing(&SIM, 6).swept(scenario("error panic", "pairs = 50")).drawn_pairs();
    let (pairs, possible) = drawn();
    assert_eq!((pairs.len(), possible), (50, 60));
    assert_eq!(BTreeSet::from_iter(pairs.iter().map(|pair| brief(pair))).len(), 50);
    assert!(pairs.iter().all(|pair| pair[0].site < pair[1].site));
    assert_eq!(pairs, drawn().0);
}

#[test]
fn most_drawn_pairs_but_not_all_go_to_the_few_sites_that_only_a_fault_opens() {
    let toy = Toy::new(&SIM, |call| {
        if !call.pass(12).is_empty() {
            call.fails("undo");
        }
    });
    let (pairs, _) = toy.swept(scenario("throws", "pairs = 80")).drawn_pairs();
    let on_error_path = pairs.iter().filter(|pair| pair[1].site == "undo").count();
    assert!((36..=64).contains(&on_error_path), "{on_error_path}");
}

#[test]
fn only_at_the_gate_does_a_drawn_second_fault_last_and_not_always() {
    let scenario = gated("reset gate-crash tool-500", &format!("pairs = 16\n{TWO_CALLS}"));
    let (pairs, _) = Toy::new(&SIM, asks_twice).swept(scenario).drawn_pairs();
    let seconds = BTreeSet::from_iter(pairs.iter().map(|it| (it[1].kind.as_str(), it[1].lasting)));
    let all = [("gate-crash", false), ("reset", false), ("reset", true), ("tool-500", false)];
    assert_eq!(seconds, all.into());
}

/// The order within a group is left to chance.
#[track_caller]
fn check_likeliest(space: &Space, groups: &[&[&str]]) {
    let (pairs, possible) = space.likeliest_pairs();
    let mut pairs = pairs.iter().map(|pair| brief(pair));
    for group in groups {
        assert_eq!(sorted(pairs.by_ref().take(group.len())), sorted(*group));
    }
    assert_eq!(possible, groups.concat().len() as u64);
}

fn behind_a_gate(faults: &str) -> Space {
    Toy::new(&LIVE, asks_twice).swept(gated(faults, "pairs = 99"))
}

#[test]
fn the_likeliest_pairs_are_of_common_faults_and_then_of_one_site() {
    check_likeliest(
        &behind_a_gate("bare-502 reset not-found tool-500"),
        &[
            &["bare-502@gate reset@gate#2*", "reset@gate bare-502@gate#2*"],
            &["bare-502@gate tool-500@tool", "reset@gate tool-500@tool"],
            &[
                "bare-502@gate not-found@gate#2*",
                "reset@gate not-found@gate#2*",
                "not-found@gate bare-502@gate#2*",
                "not-found@gate reset@gate#2*",
            ],
            &["not-found@gate tool-500@tool"],
        ],
    );
}

#[test]
fn one_kill_comes_before_two_and_those_before_a_kill_at_a_file() {
    let toy = Toy::new(&LIVE, |call| {
        call.meets("m1", SiteKind::Model);
        call.meets("m2", SiteKind::Model);
        call.meets(FILE_SITE, SiteKind::FileWrite);
    });
    check_likeliest(
        &toy.swept(scenario("kill error@m1", "pairs = 99")),
        &[
            &["error@m1 kill@m2"],
            &["kill@m1 kill@m2"],
            &["error@m1 kill@file"],
            &["kill@m1 kill@file", "kill@m2 kill@file"],
        ],
    );
}

#[test]
fn a_kill_with_a_rare_fault_is_as_early_as_any_pair() {
    check_likeliest(
        &behind_a_gate("not-found kill@tool tool-500"),
        &[&["not-found@gate kill@tool"], &["not-found@gate tool-500@tool"]],
    );
}

#[test]
fn a_fault_that_fails_only_when_it_lasts_may_still_come_once() {
    let mut space = behind_a_gate("bare-502 reset");
    let failing = |text| -> Vec<Fault> { plan(text).faults };
    space.failing = failing("bare-502@gate*");
    check_likeliest(&space, &[&["bare-502@gate reset@gate#2*"]]);
    space.failing = failing("bare-502@gate");
    check_likeliest(&space, &[]);
}

#[test]
fn a_dear_world_plays_no_pair_with_a_fault_that_fails_by_itself() {
    let toy = Toy::repeating(&LIVE, |call| call.pass(3).contains(&2));
    toy.search([scenario("error", "pairs = 9")]);
    assert_eq!(toy.plans(Phase::Pairs), ["error@p1 error@p3"]);
}

#[test]
fn a_dear_world_keeps_to_the_budget_and_says_how_many_pairs_there_were() {
    let report = Toy::passing(&LIVE, 4).search([scenario("error", "pairs = 2")]);
    assert_eq!((report.stages[&Phase::Pairs], report.pairs_possible), (2, 6));
}
