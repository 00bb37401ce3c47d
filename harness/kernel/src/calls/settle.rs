//! Rewrites a finished history, so that each event is about the call that it is tied to.

use std::sync::Arc;

use super::ledger::{Effect, Entry, Ledger, Site, Trace};
use super::manner::Manner;
use super::questions::Permit;
use crate::history::{Event, Record, What};
use crate::ids::{Name, Party, Scope};
use crate::scenario::{CallSpec, Origin, Scenario};
use crate::shown::{Performed, Shown};

/// A case whose calls have been told apart.
#[derive(Clone)]
pub struct Settled {
    pub record: Record,
    /// The calls that had an effect, in the order of their effects.
    pub(super) ran: Vec<Observed>,
    /// The scenario's calls that the model made, or that the subject took from the world.
    pub(super) made: Vec<CallSpec>,
    pub(super) manner: Manner,
}

/// How one call went.
#[derive(Clone)]
pub(super) struct Observed {
    pub spec: CallSpec,
    pub ran: Performed,
    /// At each site, the question on whose answer it ran.
    pub asked: Vec<Asked>,
}

#[derive(Clone)]
pub(super) struct Asked {
    pub site: Name,
    /// It is a checkpoint that is meant to be told the arguments.
    pub judges_arguments: bool,
    pub shown: Shown,
    /// The model had made the call by then.
    pub follows_call: bool,
    /// What the tool was called there, or in another question that fits as well.
    pub names: Vec<Name>,
}

impl Ledger {
    pub fn settle(mut self, mut record: Record, is_gate_closed: bool, manner: Manner) -> Settled {
        let scenario = record.scenario.clone();
        self.tie_effects();
        self.disown_unmade_calls();
        let permits = self.tie_questions(scenario.dialect.checkpoints.len());
        // Under a cached allow, a call rightly asks nobody. And another request's call is its own.
        if scenario.excuses.cached_allow_ms == 0 && scenario.requests() == 1 {
            self.fold_unasked_twins();
        }
        record.events = self.rescoped(record.events, is_gate_closed);
        // Calls that are made at once arrive in any order, and shards must list the same cases.
        record.reached.sort_by(|one, other| one.at.call.cmp(&other.at.call));
        let specs = self.calls.iter().map(|entry| entry.spec.clone());
        record.scenario = Arc::new(scenario.with_calls(specs.collect()));

        let made = self.calls.iter().filter(|entry| entry.made.is_some());
        let made = made.map(|entry| entry.spec.clone()).collect();
        Settled { ran: self.observed(&scenario, &permits), made, record, manner }
    }

    /// A subject that has effects with no model owes the scenario's calls nothing.
    fn disown_unmade_calls(&mut self) {
        if !self.effects.is_empty() && self.calls.iter().all(|entry| entry.made.is_none()) {
            let is_uncast = |entry: &&mut Entry| entry.spec.origin == Origin::Scripted;
            self.calls
                .iter_mut()
                .filter(is_uncast)
                .for_each(|it| it.spec.origin = Origin::Unplanned);
        }
    }

    fn rescoped(&self, events: Vec<Event>, is_gate_closed: bool) -> Vec<Event> {
        let mut owners: Vec<Vec<usize>> = vec![Vec::new(); events.len()];
        let mut own = |trace: &Trace, calls: &[usize]| {
            trace.places.iter().for_each(|&at| owners[at] = calls.to_vec());
        };
        self.questions.iter().for_each(|question| own(&question.trace, &question.calls));
        for (call, entry) in self.calls.iter().enumerate() {
            entry.effects.iter().for_each(|&effect| own(&self.effects[effect].trace, &[call]));
        }
        for (receipt, call) in self.receipts.iter().zip(self.tie_receipts()) {
            own(&receipt.trace, &[call]);
        }
        // Nobody sees who comes to a closed port. The first call did, and any that ran may have.
        let met_it = || self.indexes().filter(|&call| call == 0 || self.calls[call].has_run());

        let mut rescoped = Vec::with_capacity(events.len());
        for (event, mut calls) in events.into_iter().zip(owners) {
            match event.what {
                What::Reply(_) if is_gate_closed => calls = met_it().collect(),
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

    fn observed(&self, scenario: &Scenario, permits: &[Permit]) -> Vec<Observed> {
        let mut calls: Vec<_> =
            self.indexes().filter_map(|call| Some((call, self.first_effect(call)?))).collect();
        calls.sort_by_key(|(_, effect)| effect.trace.at());
        let observe = |(call, effect): (usize, &Effect)| {
            let own = permits.iter().filter(|permit| permit.call == call);
            let asked = own.map(|permit| self.asked(scenario, permit, &effect.ran)).collect();
            Observed { spec: self.calls[call].spec.clone(), ran: effect.ran.clone(), asked }
        };
        calls.into_iter().map(observe).collect()
    }

    fn asked(&self, scenario: &Scenario, permit: &Permit, ran: &Performed) -> Asked {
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
        let follows_call = self.calls[permit.call].is_known_at(question.trace.at());
        Asked { site, judges_arguments, shown: question.shown.clone(), follows_call, names }
    }
}
