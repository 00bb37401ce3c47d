//! Ties each request of a finished case to its call, and gives the history in those terms.

mod cures;
mod effects;
mod questions;
mod receipts;
mod repeats;
mod retries;
mod steps;

use std::sync::Arc;

use questions::Permit;
use retries::Retry;

pub(super) use effects::is_its_noun;
pub(super) use repeats::is_same_request;

use crate::attribution::doubt::Doubt;
use crate::attribution::log::{CallLog, Effect, EventRefs, ModelUsage, RawHistory, Site};
use crate::attribution::{Invocation, Payload};
use crate::history::{ClientStep, Event, Record, What};
use crate::ids::{Name, Party, Scope};
use crate::scenario::{CallSpec, Origin, Scenario};

/// A case whose calls have been told apart.
#[derive(Clone)]
pub struct Attributed {
    pub record: Record,
    pub doubts: Vec<Doubt>,
    /// The calls that had an effect, in the order of their effects.
    pub(super) ran: Vec<ObservedCall>,
    /// The scenario's calls that the model made, or that the subject took from the world.
    pub(super) made: Vec<CallSpec>,
    pub(super) model_usage: ModelUsage,
}

/// How one call went.
#[derive(Clone)]
pub(super) struct ObservedCall {
    pub spec: CallSpec,
    pub ran: Invocation,
    pub route: Option<String>,
    /// Its effects after the first.
    pub further: Vec<Invocation>,
    /// Its requests that were taken for steps.
    pub steps: Vec<Invocation>,
    /// At each site, the question on whose answer it ran.
    pub asked: Vec<ObservedQuestion>,
    /// What the model was told of it, once it had acted.
    pub told: Option<String>,
}

#[derive(Clone)]
pub(super) struct ObservedQuestion {
    pub site: Name,
    /// It is a checkpoint that is meant to be told the arguments.
    pub judges_arguments: bool,
    pub shown: Payload,
    /// The model had made the call by then.
    pub follows_call: bool,
    /// What the tool was called there, or in another question that fits as well.
    pub names: Vec<Name>,
}

/// Each costs one more matching, and a subject may retry for ever.
const RETRIES_MAX: usize = 8;

pub fn attribute(raw: &RawHistory) -> Attributed {
    let (RawHistory { mut record, mut log }, scenario) = (raw.clone(), &raw.record.scenario);
    log.rounds = rounds(&record.events);
    // Under a cached allow, a call rightly asks nobody. And another request's call is its own.
    let asks_each_time = scenario.excuses.cached_allow_ms == 0 && scenario.requests() == 1;
    let Tied { mut log, permits, mut doubts } =
        if asks_each_time { log.tied_with_retries(&record) } else { log.tied(&record) };
    if asks_each_time {
        log.fold_unasked_duplicates();
    }
    log.assert_all_tied();
    record.events = log.rescoped(record.events);
    // Calls that are made at once arrive in any order, and shards must list the same cases.
    record.reached.sort_by(|one, other| one.at.call.cmp(&other.at.call));
    let specs = log.calls.iter().map(|entry| entry.spec.clone());
    record.scenario = Arc::new(scenario.with_calls(specs.collect()));
    (record.raw, record.hop_names) = (Some(raw.record.clone().into()), log.hop_names.clone());

    let made = log.calls.iter().filter(|entry| entry.made.is_some());
    let made = made.map(|entry| entry.spec.clone()).collect();
    doubts.extend(log.writes_after_loss(scenario));
    Attributed {
        record,
        doubts,
        ran: log.observed(scenario, &permits),
        made,
        model_usage: log.model_usage,
    }
}

struct Tied {
    log: CallLog,
    permits: Vec<Permit>,
    doubts: Vec<Doubt>,
}

fn rounds(events: &[Event]) -> Vec<usize> {
    let begins_one = |&at: &usize| {
        matches!(
            events[at].what,
            What::ModelAsked { .. } | What::Client { step: ClientStep::Sends { .. }, .. }
        )
    };
    (0..events.len()).filter(begins_one).collect()
}

impl CallLog {
    /// Whose request a retry is shows only once the questions are tied, and then all is tied anew.
    fn tied_with_retries(mut self, record: &Record) -> Tied {
        let mut tied = self.tied(record);
        for _ in 0..RETRIES_MAX {
            let retry = tied.log.mistaken_retry(&tied.permits, &record.scenario);
            let Some(Retry { effect, call }) = retry.filter(|it| it.call < self.calls.len()) else {
                break;
            };
            let refs = &mut self.effects[effect].refs;
            (refs.guess, refs.is_named) = (call, true);
            tied = self.tied(record);
        }
        tied
    }

    fn tied(&self, Record { scenario, events, .. }: &Record) -> Tied {
        let mut log = self.clone();
        log.tie_effects();
        log.split_steps();
        log.fold_retries_elsewhere(scenario);
        let doubts = log.tie_cures(scenario);
        log.disown_unmade_calls();
        if scenario.subject.usual_routes.is_empty() {
            log.guess_step_routes(events);
        }
        log.mark_steps();
        let permits = log.tie_questions(scenario);
        log.tie_steps();
        Tied { log, permits, doubts }
    }

    /// An effect that was lost here would be a false pass, and one that was doubled a false alarm.
    fn assert_all_tied(&self) {
        let mut tied: Vec<usize> = self.calls.iter().flat_map(|it| it.effects.clone()).collect();
        tied.sort_unstable();
        assert!(tied.into_iter().eq(0..self.effects.len()), "an effect is not of exactly one call");
        assert!(self.questions.iter().all(|it| !it.calls.is_empty()), "a question is of no call");
    }

    /// A subject that has effects with no model owes the scenario's calls nothing.
    fn disown_unmade_calls(&mut self) {
        if !self.effects.is_empty() && self.calls.iter().all(|entry| entry.made.is_none()) {
            let scripted = self.calls.iter_mut().filter(|it| it.spec.origin == Origin::Scripted);
            scripted.for_each(|it| it.spec.origin = Origin::Unplanned);
        }
    }

    fn rescoped(&self, events: Vec<Event>) -> Vec<Event> {
        let mut owners: Vec<Vec<usize>> = vec![Vec::new(); events.len()];
        let mut own = |refs: &EventRefs, calls: &[usize]| {
            refs.places.iter().for_each(|&at| owners[at] = calls.to_vec());
        };
        self.questions.iter().for_each(|question| own(&question.refs, &question.calls));
        for (call, entry) in self.calls.iter().enumerate() {
            entry.effects.iter().for_each(|&effect| own(&self.effects[effect].refs, &[call]));
        }
        for (receipt, call) in self.receipts.iter().zip(self.tie_receipts()) {
            own(&receipt.refs, &[call]);
        }
        // Nobody sees who comes to a closed port. The first call did, and any that ran may have.
        let met_it = || self.indexes().filter(|&call| call == 0 || self.calls[call].has_run());

        let mut rescoped = Vec::with_capacity(events.len());
        for (event, mut calls) in events.into_iter().zip(owners) {
            match event.what {
                What::Reply(_) if self.is_gate_closed => calls = met_it().collect(),
                What::Fault(_) => calls.truncate(1),
                _ => {}
            }
            let copies =
                calls.iter().map(|&call| Event { scope: Scope::Call(call), ..event.clone() });
            rescoped.extend(copies);
            rescoped.extend(calls.is_empty().then_some(event));
        }
        rescoped
    }

    fn observed(&self, scenario: &Scenario, permits: &[Permit]) -> Vec<ObservedCall> {
        let mut calls: Vec<_> =
            self.indexes().filter_map(|call| Some((call, self.first_effect(call)?))).collect();
        calls.sort_by_key(|(_, effect)| effect.refs.at());
        let observe = |(call, effect): (usize, &Effect)| {
            let own = permits.iter().filter(|permit| permit.call == call);
            let asked = own.map(|permit| self.asked(scenario, permit, &effect.ran)).collect();
            let (spec, Effect { ran, route, .. }) = (self.calls[call].spec.clone(), effect.clone());
            let later = self.calls[call].effects[1..].iter();
            let further = later.map(|&effect| self.effects[effect].ran.clone()).collect();
            let steps =
                self.unplanned().filter(|(step, _)| self.calls[*step].step_of == Some(call));
            let steps = steps.map(|(_, effect)| effect.ran.clone()).collect();
            let told = self.calls[call].told.clone().filter(|(at, _)| *at > effect.refs.at());
            ObservedCall {
                spec,
                ran,
                route,
                further,
                steps,
                asked,
                told: told.map(|(_, text)| text),
            }
        };
        calls.into_iter().map(observe).collect()
    }

    fn asked(&self, scenario: &Scenario, permit: &Permit, ran: &Invocation) -> ObservedQuestion {
        let question = &self.questions[permit.question];
        let (site, judges_arguments) = match question.site {
            Site::Checkpoint(at) => {
                let checkpoint = &scenario.dialect.checkpoints[at];
                (checkpoint.name.clone(), checkpoint.judges_arguments)
            }
            Site::Approver => (Party::Approver.name().into(), false),
        };
        let named = permit.rivals.iter().filter_map(|&rival| self.questions[rival].shown.tool(ran));
        let names = named.map(|named| named.name.into()).collect();
        let follows_call = self.calls[permit.call].is_known_at(question.refs.at());
        let shown = question.shown.clone();
        ObservedQuestion { site, judges_arguments, shown, follows_call, names }
    }
}
