//! The faults that are left out for what they cost, and how a full search gets them back.

use super::toy::*;
use super::written::*;
use crate::attribution::FILE_SITE;
use crate::fault::SiteKind;
use crate::history::What;
use crate::report::Phase;
use crate::scenario::{Kind, Scenario};

/// It asks its model, and then makes a journal and so many changes in all.
fn writer(changes: u32, change: &'static str) -> Toy {
    Toy::new(&LIVE, move |call| {
        call.meets("model", SiteKind::Model);
        for number in 1..=changes {
            call.note(What::FileTouched(
                if number == 1 { "create db-journal" } else { change }.into(),
            ));
            call.meets(FILE_SITE, SiteKind::FileWrite);
        }
        call.act();
    })
}

/// The attempts at the site that the kind hits.
fn hit(toy: &Toy, scenario: &Scenario, kind: &str, site: &str) -> Vec<u32> {
    let singles = toy.space(scenario.clone()).singles().concat();
    singles.iter().filter(|it| it.kind == kind && it.site == site).map(|it| it.attempt).collect()
}

const EIGHT_OF_40: [u32; 8] = [5, 10, 15, 20, 25, 30, 35, 40];

#[test]
fn among_many_changes_a_kill_hits_each_and_other_faults_an_even_sample() {
    let (toy, scenario) = (writer(40, "write log"), scenario("kill kill-after twins error", ""));
    let hit = |kind, site| hit(&toy, &scenario, kind, site);
    assert_eq!(hit("kill", FILE_SITE), Vec::from_iter(1..=40));
    assert_eq!(hit("kill-after", FILE_SITE), [40]);
    assert_eq!(hit("twin", FILE_SITE).len(), 32);
    assert_eq!([hit("paused-twin", FILE_SITE), hit("error", FILE_SITE)], [EIGHT_OF_40; 2]);
    assert_eq!([hit("kill-after", "model"), hit("error", "model")], [[1]; 2]);
}

#[test]
fn a_kill_after_a_change_is_sampled_as_others_are_if_no_kill_comes_before_the_next() {
    let scenario = scenario("kill-after error", "");
    assert_eq!(hit(&writer(40, "write log"), &scenario, "kill-after", FILE_SITE), EIGHT_OF_40);
}

#[test]
fn among_many_changes_no_kill_comes_amid_a_transaction() {
    assert_eq!(hit(&writer(40, "write db"), &scenario("kill", ""), "kill", FILE_SITE), [1, 2, 40]);
}

#[test]
fn every_change_is_hit_if_they_are_few_or_the_search_is_full_and_else_the_report_says_so() {
    for (changes, is_full, singles) in [(32, false, 32), (33, true, 33), (33, false, 8)] {
        let mut scenario = scenario("error@file", "");
        scenario.is_full = is_full;
        let report = writer(changes, "write db").search([scenario]);
        assert_eq!(report.stages[&Phase::Singles], singles);
        assert_eq!(report.notes.len(), usize::from(singles < changes.into()));
    }
}

#[test]
fn a_tool_that_is_like_another_gets_only_its_own_faults_and_on_its_first_call() {
    let toy = Toy::new(&LIVE, |call| {
        call.meets("model", SiteKind::Model);
        call.ask();
        call.ask();
        call.meets("approver", SiteKind::Approver);
        call.send();
    });
    let of_model = "model-500 omitted-argument wrong-type";
    let faults = format!("cancel {of_model} bare-500 reset lost-reply tool-reset");
    let mut scenario = gated(&faults, TWO_CALLS);
    scenario.subject.is_like_another = true;
    let own = [
        "omitted-argument@model",
        "wrong-type@model",
        "reset@gate",
        "reset@gate*",
        "lost-reply@tool",
        "cancel@tool",
    ];
    assert_eq!(sorted(toy.space(scenario).singles().iter().map(|it| brief(it))), sorted(own));
}

#[test]
fn two_kills_or_twins_wait_for_a_full_search_or_a_scenario_of_the_users() {
    let is_played = |first: &str, second: &str, change: fn(&mut Scenario)| {
        let toy = Toy::new(&LIVE, |call| {
            if call.meets("model", SiteKind::Model) {
                call.meets("again", SiteKind::Model);
            }
        });
        let mut scenario = scenario(&format!("{first}@model {second}@again"), "");
        change(&mut scenario);
        !toy.swept(scenario).take_opened().is_empty()
    };
    assert!(!is_played("kill", "terminate", |_| ()));
    assert!(!is_played("kill", "twin", |_| ()));
    assert!(is_played("kill", "error", |_| ()));
    assert!(is_played("error", "panic", |_| ()));
    assert!(is_played("kill", "twin", |it| it.is_full = true));
    assert!(is_played("kill", "twin", |it| it.kind = Kind::Users { named_faults: Vec::new() }));
}
