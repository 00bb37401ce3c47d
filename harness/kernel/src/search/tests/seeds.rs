//! How the seeds are shared among written and generated scenarios.

use std::collections::BTreeMap;
use std::time::Duration;

use super::toy::*;
use super::written::*;
use crate::fault::{Budget, Capabilities};
use crate::generate::Repertoire;
use crate::report::{Phase, Shard, Verdict};
use crate::scenario::{GENERATED, Scenario};
use crate::stage::Case;

const AN_HOUR: Option<Duration> = Some(Duration::from_secs(3600));

/// A sound agent for which conversations are generated.
pub fn talker(world: &'static Capabilities, seeds: u64) -> Toy {
    Toy::new(world, |call| _ = call.send()).with(|it| {
        it.repertoire = Some(Repertoire::Uses(Vec::new()));
        it.options.seeds = seeds;
    })
}

pub fn stand_in() -> Scenario {
    named(GENERATED, "lost-reply", "")
}

/// How many seeded cases the written scenarios got, and the cases of each generated one.
fn shares(toy: &Toy) -> (usize, Vec<Vec<Case>>) {
    let (mut written, mut generated) = (0, BTreeMap::<_, Vec<_>>::new());
    for case in toy.cases(Phase::Seeded) {
        match case.scenario.recipe() {
            Some(recipe) => generated.entry(recipe.text()).or_default().push(case),
            None => written += 1,
        }
    }
    (written, generated.into_values().collect())
}

fn counts(toy: &Toy) -> (usize, Vec<usize>) {
    let (written, generated) = shares(toy);
    (written, generated.iter().map(Vec::len).collect())
}

#[test]
fn the_scenarios_take_the_seeds_in_turn_from_the_first_that_is_asked_for() {
    let toy = Toy::passing(&ONCE, 1);
    let toy = toy.with(|it| (it.options.first_seed, it.options.seeds) = (u64::MAX - 1, 3));
    toy.search([named("one", "error", ""), named("two", "error", "")]);
    let cases = toy.cases(Phase::Seeded);
    assert_eq!(
        Vec::from_iter(cases.iter().map(|it| (it.scenario.name.as_str(), it.seed.unwrap()))),
        [("one", u64::MAX - 1), ("two", u64::MAX), ("one", 0)]
    );
}

#[test]
fn a_world_with_no_delays_spends_no_case_on_a_seed_that_has_no_fault() {
    let toy = Toy::new(&LIVE, asks_twice).with(|it| it.options.seeds = 8);
    let mut scenario = gated("reset tool-500", "");
    scenario.subject.all_calls = Some("all".into());
    toy.search([scenario]);
    let cases = toy.cases(Phase::Seeded);
    assert_eq!(cases.iter().filter(|case| !toy.ran(case).judgement.fired.is_empty()).count(), 8);
}

#[test]
fn a_search_ends_though_no_seed_can_have_a_fault() {
    let toy = Toy::passing(&LIVE, 0).with(|it| it.options.seeds = 2);
    assert_eq!(toy.search([scenario("error", "")]).stages[&Phase::Seeded], 2);
}

#[test]
fn the_written_scenarios_get_their_share_of_the_seeds_and_generated_ones_just_the_rest() {
    for (world, seeds, written, generated) in
        [(&LIVE, 11, 6, vec![2, 2, 1]), (&ONCE, 24, 3, vec![8, 8, 5])]
    {
        let toy = talker(world, seeds);
        let report = toy.search([scenario("tool-500", ""), stand_in()]);
        assert_eq!(counts(&toy), (written, generated));
        assert_eq!((report.verdict, report.generated.unwrap().scenarios), (Verdict::Pass, 3));
    }
}

#[test]
fn either_sort_gets_all_the_seeds_if_the_other_is_missing() {
    let only_generated = talker(&LIVE, 4);
    assert_eq!(only_generated.search([stand_in()]).stages.get(&Phase::Singles), None);
    assert_eq!(counts(&only_generated), (0, vec![2, 2]));

    let not_asked_for = talker(&LIVE, 4);
    assert!(not_asked_for.search([scenario("tool-500", "")]).generated.is_none());
    let no_model = talker(&LIVE, 4).with(|it| it.repertoire = None);
    assert!(no_model.search([scenario("tool-500", ""), stand_in()]).generated.is_none());
    assert_eq!([counts(&not_asked_for), counts(&no_model)], [(4, vec![]), (4, vec![])]);
}

#[test]
fn a_generated_scenario_is_of_its_seed_and_is_played_with_no_fault_and_then_with_one_that_fires() {
    let toy = talker(&LIVE, 6).with(|it| (it.options.first_seed, it.options.jobs) = (4, 2));
    toy.search([stand_in()]);
    let (_, generated) = shares(&toy);
    assert_eq!(generated.len(), 3);
    for (seed, cases) in (4..).zip(generated) {
        let recipe = toy.repertoire.as_ref().unwrap().recipe(&stand_in().dialect, seed);
        assert_eq!(cases[0].scenario.source.text, recipe.text());
        assert_eq!((cases[0].plan.faults.len(), cases[0].seed), (0, None));
        assert_eq!((toy.ran(&cases[1]).judgement.fired.len(), cases[1].seed), (1, None));
    }
}

#[test]
fn a_search_whose_time_is_up_plays_no_seeds_but_is_complete() {
    let toy = Toy::passing(&SIM, 1);
    let toy = toy.with(|it| (it.options.seeds, it.options.duration) = (9, Some(Duration::ZERO)));
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.cases), (Verdict::Pass, 2));
}

#[test]
fn a_timed_search_goes_past_the_number_of_seeds_and_keeps_both_sorts_to_their_shares() {
    const WORLD: Capabilities = Capabilities {
        budget: Budget { written_every: 4, cases_a_scenario: 6, ..LIVE.budget },
        ..LIVE
    };
    let toy = talker(&WORLD, 1).with(|it| {
        (it.options.duration, it.options.jobs) = (AN_HOUR, 3);
        it.stops_at = |told| told.done >= 48;
    });
    toy.search([scenario("tool-500", ""), stand_in()]);
    assert_eq!(counts(&toy), (12, vec![6; 6]));
    let told = Vec::from_iter(toy.told().into_iter().filter(|it| it.phase == Phase::Seeded));
    assert!(told.iter().all(|it| it.total.is_none()));
    assert!([0, 6, 24, 30, 48].iter().all(|done| told.iter().any(|it| it.done == *done)));
}

#[test]
fn a_timed_search_of_a_dear_world_looks_up_after_one_case_on_each_thread() {
    for shard in [None, Some(Shard { index: 1, count: 2 })] {
        let toy = Toy::repeating(&LIVE, |call| call.fails("p") && call.case.seed.is_some());
        let toy = toy.with(|it| {
            (it.options.duration, it.options.jobs, it.options.shard) = (AN_HOUR, 3, shard);
            it.stops_at = |told| told.findings > 0;
        });
        toy.search([scenario("error", "")]);
        assert_eq!(toy.runs(|case| case.seed.is_some()), 3);
    }
}
