//! Cases on several threads, and what a backend or a subject can do to those.

use std::sync::Arc;
use std::time::Duration;

use super::toy::*;
use super::written::*;
use crate::fault::Capabilities;
use crate::history::Record;
use crate::input::InputError;
use crate::judge::Symptom;
use crate::report::{Phase, ReportData, Verdict};
use crate::search::pool::{Job, Pool};
use crate::search::{Abandon, Backend, Description, Search};
use crate::stage::Case;

#[test]
fn the_report_is_the_same_on_any_number_of_threads() {
    let json = |jobs| {
        let toy = Toy::repeating(&SIM, |call| call.pass(3).len() == 2);
        let toy = toy.with(|it| (it.options.jobs, it.options.seeds) = (jobs, 4));
        serde_json::to_value(toy.search([scenario("error", "pairs = 9")])).unwrap()
    };
    assert_eq!([json(0), json(3)], [json(1), json(1)]);
}

#[test]
fn a_case_that_waits_for_a_held_answer_begins_first_and_keeps_its_place_in_the_results() {
    let (toy, scenario) = (Toy::new(&LIVE, asks_twice), Arc::new(gated("", "")));
    let plans = ["reset@gate", "tool-500@tool", "hang@gate"];
    let jobs =
        plans.map(|it| Job { case: Case::planned(&scenario, plan(it)), keeps_events: false });
    let results = Pool::new(Arc::new(toy.clone()), &toy.options).run(jobs.into(), &mut |_| ());
    let results = Vec::from_iter(results.unwrap().into_iter().flatten());
    assert_eq!(Vec::from_iter(results.iter().map(|it| brief(&it.record.plan.faults))), plans);
    assert_eq!(brief(&toy.cases(Phase::Saved)[0].plan.faults), "hang@gate");
    assert!(results.iter().all(|it| it.record.events.is_empty()), "a sound history is not kept");
}

fn hanging(points: usize, hangs_at: fn(&[usize]) -> bool) -> Toy {
    let toy = Toy::new(&SIM, move |call| {
        call.act();
        if hangs_at(&call.pass(points)) {
            call.hang();
        }
    });
    toy.with(|it| it.options.hang_limit = Duration::ZERO)
}

#[test]
fn a_subject_that_keeps_its_thread_is_a_finding_that_is_not_run_again_and_the_search_goes_on() {
    let toy = hanging(3, |failed| failed == [1]);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.complete, report.notes.len()), (Verdict::Fail, true, 1));
    assert_eq!(toy.plans(Phase::Singles), ["error@p1", "error@p2", "error@p3"]);
    assert_eq!((report.cases, report.findings[0].symptom), (4, Some(Symptom::NeverEnds)));
}

#[test]
fn once_a_subject_has_hung_no_case_is_run_twice() {
    let toy = Toy::new(&SIM, |call| match call.case.scenario.name.as_str() {
        "hangs" => call.hang(),
        _ => call.act(),
    });
    let toy = toy.with(|it| it.options.hang_limit = Duration::ZERO);
    let report = toy.search([named("hangs", "", ""), named("ends", "", "")]);
    assert_eq!((report.reruns, toy.runs(|_| true)), (0, 2));
}

#[test]
fn a_search_ends_before_hung_threads_take_the_machine() {
    let toy = hanging(16, |failed| !failed.is_empty()).with(|it| it.options.jobs = 16);
    let report = toy.search([scenario("error", "")]);
    assert_eq!((report.verdict, report.complete), (Verdict::Fail, false));
}

#[test]
#[should_panic = "a bug in the world"]
fn a_panic_in_the_world_is_no_verdict() {
    Toy::new(&SIM, |_| panic!("a bug in the world")).search([scenario("", "")]);
}

/// A sound agent in a world that may have something to say.
#[derive(Default)]
struct Troubled {
    blocked: Vec<String>,
    questions: Vec<String>,
    cannot_play_faults: bool,
}

impl Backend for Troubled {
    fn describe(&self) -> Description {
        Description::default()
    }

    fn capabilities(&self) -> &'static Capabilities {
        &LIVE
    }

    fn blocked(&self) -> Vec<String> {
        self.blocked.clone()
    }

    fn questions(&self) -> Vec<String> {
        self.questions.clone()
    }

    fn run(&self, case: &Case, watch: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        if self.cannot_play_faults && !case.plan.faults.is_empty() {
            return Err(InputError::new("cannot start"));
        }
        Toy::passing(&LIVE, 1).run(case, watch)
    }
}

fn search(world: Troubled) -> Result<ReportData, InputError> {
    let (scenarios, toy) = ([Arc::new(scenario("error", ""))], Toy::passing(&LIVE, 1));
    Search::new(Arc::new(world), &scenarios, &toy.options, &mut |_| ()).run(&scenarios)
}

#[test]
fn a_case_that_cannot_be_started_ends_the_search_with_its_error() {
    let error = search(Troubled { cannot_play_faults: true, ..Troubled::default() }).unwrap_err();
    assert_eq!(error.message(), "cannot start");
}

#[test]
fn what_the_world_blocked_or_must_ask_keeps_a_sound_agent_from_passing() {
    let report = search(Troubled { blocked: vec!["db".into()], ..Troubled::default() }).unwrap();
    assert_eq!((report.verdict, report.blocked), (Verdict::Inconclusive, vec!["db".into()]));
    let report =
        search(Troubled { questions: vec!["key?".into()], ..Troubled::default() }).unwrap();
    assert_eq!((report.verdict, report.questions), (Verdict::Inconclusive, vec!["key?".into()]));
}
