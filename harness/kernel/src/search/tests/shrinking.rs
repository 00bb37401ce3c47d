//! A failing case is made as small as it can be while it fails in the same way.

use std::sync::Arc;

use super::seeds::{stand_in, talker};
use super::toy::*;
use super::written::*;
use crate::fault::{Delay, Plan};
use crate::ids::Name;
use crate::scenario::{Recipe, Scenario};
use crate::search::pool::Pool;
use crate::search::shrink::Shrinker;
use crate::stage::{Case, ToolOutcome};

/// The plan that is saved with the finding.
fn shrunk(toy: &Toy, keys: &str, plan: Plan) -> Plan {
    let report = toy.search([saved(scenario("error", keys), plan)]);
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert_eq!(finding.faults, case_of(finding).plan.faults);
    case_of(finding).plan
}

fn delay(site: &str, call: &str) -> Delay {
    Delay { ms: 5, site: site.into(), call: call.into(), attempt: 1 }
}

#[test]
fn only_the_faults_that_the_bug_needs_are_left() {
    for world in [&SIM, &LIVE] {
        let toy = Toy::repeating(world, |call| {
            let failed = call.pass(4);
            failed.contains(&2) && failed.contains(&4)
        });
        let all = plan("error@p1 error@p2 error@p3 error@p4");
        assert_eq!(shrunk(&toy, "", all), plan("error@p2 error@p4"));
    }
}

#[test]
fn a_fault_goes_once_the_one_that_made_it_necessary_has_gone() {
    let toy = Toy::repeating(&LIVE, |call| matches!(call.pass(3)[..], [1] | [1, 3] | [1, 2, 3]));
    assert_eq!(shrunk(&toy, "", plan("error@p1 error@p2 error@p3")), plan("error@p1"));
}

#[test]
fn a_smaller_case_that_fails_in_another_way_is_not_taken() {
    let toy = Toy::new(&SIM, |call| {
        call.act();
        match call.pass(2)[..] {
            [1, 2] => call.panic(),
            [1] => call.get_stuck(),
            [2] => call.act(),
            _ => {}
        }
    });
    assert_eq!(shrunk(&toy, "", plan("error@p1 error@p2")), plan("error@p1 error@p2"));
}

#[test]
fn the_control_is_not_played_again_to_shrink_a_single_fault() {
    let toy = Toy::repeating(&LIVE, |call| call.fails("p"));
    assert_eq!(shrunk(&toy, "", plan("error@p")), plan("error@p"));
    assert_eq!(toy.runs(|case| case.plan.faults.is_empty()), 1);
}

#[test]
fn a_race_keeps_its_one_delay_and_loses_the_others_with_its_fault_and_its_schedule() {
    let toy = Toy::repeating(&SIM, |call| ["p", "q", "r"].map(|it| call.is_delayed(it))[1]);
    let delays = vec![delay("p", "a"), delay("q", "a"), delay("r", "a")];
    assert_eq!(
        shrunk(&toy, "", Plan { schedule: 7, delays, ..plan("error@p") }),
        Plan { delays: vec![delay("q", "a")], ..Plan::default() }
    );
}

#[test]
fn a_race_that_needs_two_delays_keeps_just_those() {
    let toy = Toy::repeating(&SIM, |call| {
        matches!(["p", "q", "r"].map(|it| call.is_delayed(it)), [true, _, true])
    });
    let delays = vec![delay("p", "a"), delay("q", "a"), delay("r", "a")];
    let left = shrunk(&toy, "", Plan { delays, ..Plan::default() });
    assert_eq!(left.delays, [delay("p", "a"), delay("r", "a")]);
}

#[test]
fn a_fault_lasts_or_is_held_for_minutes_only_if_the_bug_needs_that() {
    for world in [&SIM, &LIVE] {
        let toy =
            Toy::repeating(world, |call| call.fails("p") && call.fails("q") && call.fails("q"));
        assert_eq!(shrunk(&toy, "", plan("error@p*! error@q*")), plan("error@p error@q*"));
    }
}

const STEPS: &str = "steps = [
    { run = 'first', calls = [{ id = 'a', tool = 'pay' }] },
    { id = 'early-wait', wait_ms = 1 },
    { run = 'buggy', calls = [
        { id = 'b', tool = 'pay' }, { id = 'c', tool = 'pay' },
        { id = 'd', tool = 'pay' }, { id = 'e', tool = 'pay' },
    ] },
    { id = 'late-wait', wait_ms = 1 },
    { heal = true },
    { run = 'last', calls = [{ id = 'f', tool = 'pay' }] },
]";

#[test]
fn a_cheap_world_skips_all_after_the_bug_and_all_before_it_only_if_the_calls_are_independent() {
    let skipped = |world, is_independent: bool| {
        let toy = Toy::repeating(world, |call| call.fails("p"));
        shrunk(&toy, &format!("independent = {is_independent}\n{STEPS}"), plan("error@p/c")).skip
    };
    assert_eq!(skipped(&SIM, false), ["last", "late-wait", "e", "d"]);
    assert_eq!(skipped(&SIM, true), ["last", "late-wait", "e", "d", "b", "first"]);
    assert_eq!(skipped(&LIVE, true), [""; 0]);
}

#[test]
fn a_saved_case_that_already_skips_steps_shrinks_to_what_a_new_one_does() {
    let toy = Toy::repeating(&SIM, |call| call.fails("p"));
    let smallest = shrunk(&toy, STEPS, plan("error@p/c"));
    assert_eq!(shrunk(&toy, STEPS, smallest.clone()), smallest);
    let half_way = Plan { skip: vec!["last".into()], ..plan("error@p/c") };
    assert_eq!(shrunk(&toy, STEPS, half_way), smallest);
}

#[test]
fn a_generated_finding_is_saved_with_only_the_call_that_it_needs() {
    for world in [&SIM, &LIVE] {
        let toy = Toy::new(world, |call| {
            if call.send() == ToolOutcome::IsLost {
                call.act();
            }
        });
        let toy = toy.with(|it| {
            (it.repertoire, it.options.seeds) = (talker(world, 0).repertoire, 8);
            it.options.until = Some("*".into());
        });
        let report = toy.search([stand_in()]);
        let case = case_of(&report.findings[0]);
        assert_eq!((case.scenario.text.matches("id =").count(), case.plan.faults.len()), (1, 1));
        assert_eq!(report.findings[0].reproduced, Some(true));
    }
}

/// A scenario of these calls. Without its setting, no fault is fair to it.
#[derive(Clone)]
struct Calls {
    ids: Vec<&'static str>,
    has_setting: bool,
}

impl Recipe for Calls {
    fn text(&self) -> String {
        let calls = self.ids.iter().map(|id| format!("{{ id = '{id}', tool = 'pay' }},"));
        let faults = if self.has_setting { "'error'" } else { "" };
        let calls = String::from_iter(calls);
        format!("about = ''\nfaults = [{faults}]\nsteps = [{{ run = 'r', calls = [{calls}] }}]")
    }

    fn features(&self) -> Vec<&'static str> {
        Vec::new()
    }

    fn smaller(&self, _: &[Name]) -> Vec<Arc<dyn Recipe>> {
        let without = |id: &&str| Self {
            ids: self.ids.iter().copied().filter(|other| other != id).collect(),
            ..*self
        };
        let unset = self.has_setting.then(|| Self { has_setting: false, ..self.clone() });
        self.ids.iter().map(without).chain(unset).map(|it| Arc::new(it) as _).collect()
    }
}

fn shrunk_with_its_scenario(toy: &Toy, plan: Plan) -> (Arc<Scenario>, Plan) {
    let recipe = Calls { ids: vec!["a", "b", "c"], has_setting: true };
    let scenario = Arc::new(stand_in().generated(Arc::new(recipe)));
    let ran = toy.ran(&Case::planned(&scenario, plan.clone()));
    let (invariant, violation) = &ran.judgement.violations[0];
    let (invariant, cause) = (invariant.name, &violation.cause);
    let pool = &mut Pool::new(Arc::new(toy.clone()), &toy.options);
    let mut shrinker =
        Shrinker { pool, scenario, invariant, cause, plan, news: Vec::new(), about: Vec::new() };
    shrinker.shrink_scenario().unwrap();
    (shrinker.scenario, shrinker.plan)
}

#[test]
fn a_generated_scenario_loses_calls_with_their_faults_and_delays_but_keeps_its_fault_in_play() {
    let toy = Toy::repeating(&SIM, |call| call.fails("p") && call.id == "b");
    let all = Plan { delays: vec![delay("p", "c")], ..plan("error@p error@p/b") };
    let (scenario, left) = shrunk_with_its_scenario(&toy, all);
    assert_eq!((scenario.workload.calls.len(), scenario.faults.len()), (1, 1));
    assert_eq!(left, plan("error@p/b"));
}

#[test]
fn a_generated_scenario_may_lose_its_last_fault() {
    let toy = Toy::repeating(&SIM, |call| call.fails("p") || call.id == "b");
    let (scenario, left) = shrunk_with_its_scenario(&toy, plan("error@p/b"));
    assert_eq!((scenario.call(0).id.as_str(), left), ("b", Plan::default()));
}
