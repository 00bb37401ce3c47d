//! A call may send several requests, such as making a customer and then charging it. Each but the main one
//! is a *step*: a call of its own in the log, which may run on the answers about the whole.

use std::cmp::Reverse;

use crate::attribution::agreements;
use crate::attribution::log::{CallLog, Effect, LoggedCall, Site, is_same_step};
use crate::fault::Label;
use crate::history::{Event, What};
use crate::scenario::Origin;

impl CallLog {
    /// A call that sends several requests along one route gets a call of its own for each but the first.
    pub fn split_steps(&mut self) {
        for call in self.scripted().collect::<Vec<_>>() {
            let (baseline, mut steps) = (self.calls[call].spec.baseline.clone(), vec![call]);
            for effect in std::mem::take(&mut self.calls[call].effects) {
                let ran = self.effects[effect].ran.clone();
                let is_again = |step: &usize| {
                    self.first_effect(*step).is_none_or(|it| is_same_step(&baseline, &it.ran, &ran))
                };
                let step = match steps.iter().copied().find(is_again) {
                    Some(step) => step,
                    None if steps.len() > baseline.further_steps => call,
                    None => {
                        steps.push(self.add_unplanned(&ran));
                        self.calls.len() - 1
                    }
                };
                self.calls[step].effects.push(effect);
            }
        }
    }

    /// In a first control, takes each request that is sent for a call as one of its steps.
    pub fn guess_step_routes(&mut self, events: &[Event]) {
        let asks_each_step = self.asks_gate_about_steps();
        for call in self.scripted().collect::<Vec<_>>() {
            let own = self.unplanned().filter(|(_, it)| is_sent_for(&self.calls[call], it, events));
            let routes = own.map(|(_, effect)| effect.ran.tool.clone()).collect();
            let baseline = &mut self.calls[call].spec.baseline;
            (baseline.step_routes, baseline.asks_each_step) = (routes, asks_each_step);
        }
    }

    fn asks_gate_about_steps(&self) -> bool {
        let made = || self.calls.iter().filter_map(|it| it.made);
        let asked = self.questions.iter().filter(|it| it.site == Site::Checkpoint(0));
        let ran = self.scripted().filter(|&call| self.calls[call].has_run());
        asked.filter(|it| made().any(|made| made < it.refs.at())).count() > ran.count()
    }

    pub fn mark_steps(&mut self) {
        let with_call = |(step, effect)| Some((step, self.calls_with_step(effect).next()?));
        for (step, call) in self
            .unplanned()
            .filter(|(step, _)| self.calls[*step].step_of.is_none())
            .filter_map(with_call)
            .collect::<Vec<_>>()
        {
            let asks_each_step = self.calls[call].spec.baseline.asks_each_step;
            let baseline = &mut self.calls[step].spec.baseline;
            (baseline.is_step, baseline.asks_each_step) = (true, asks_each_step);
        }
    }

    /// Gives each step to its call, with that call's names and questions.
    pub fn tie_steps(&mut self) {
        for step in self.indexes() {
            let Some(call) = self.calls[step].step_of.or_else(|| self.call_of_step(step)) else {
                continue;
            };
            let main = self.calls[call].spec.clone();
            let entry = &mut self.calls[step];
            entry.step_of = Some(call);
            entry.spec.baseline.aliases.extend(main.names().cloned());
            entry.spec.baseline.spread = main.baseline.spread;
            let shares_allow = entry.spec.baseline.shares_allow();
            for question in self.questions.iter_mut().filter(|it| it.calls.contains(&call)) {
                question
                    .calls
                    .extend((shares_allow || question.site == Site::Approver).then_some(step));
            }
        }
    }

    fn call_of_step(&self, step: usize) -> Option<usize> {
        let effect = self.first_effect(step).filter(|_| self.calls[step].spec.baseline.is_step)?;
        let at = effect.refs.at();
        self.calls_with_step(effect).max_by_key(|&call| {
            let has_allow = self.questions_on(call).any(|it| it.label_at(at) == Label::Allow);
            let was_asked = self.questions_on(call).any(|it| it.refs.at() < at);
            let values = agreements(&self.calls[call].spec.args, &effect.ran.arguments);
            let steps = self.calls.iter().filter(|it| it.step_of == Some(call)).count();
            (values, !self.is_refused(call, at), has_allow, was_asked, Reverse((steps, call)))
        })
    }

    /// The calls, made by then, of a tool whose clean run has a step like this.
    fn calls_with_step<'a>(&'a self, effect: &'a Effect) -> impl Iterator<Item = usize> + 'a {
        let has_it = |call: &&LoggedCall| call.spec.baseline.step_routes.contains(&effect.ran.tool);
        self.scripted().filter(move |&call| {
            let entry = &self.calls[call];
            entry.is_known_at(effect.refs.at())
                && self.calls.iter().filter(has_it).any(|it| it.spec.tool == entry.spec.tool)
        })
    }

    pub(super) fn scripted(&self) -> impl Iterator<Item = usize> + '_ {
        self.indexes().filter(|&call| self.calls[call].spec.origin == Origin::Scripted)
    }

    /// Each call that the subject need not have made, with its first effect.
    pub(super) fn unplanned(&self) -> impl Iterator<Item = (usize, &Effect)> {
        let calls = self.indexes().filter(|&it| self.calls[it].spec.origin == Origin::Unplanned);
        calls.filter_map(|call| Some((call, self.first_effect(call)?)))
    }
}

/// Whether it carries the call's values, or comes before the model is asked again.
fn is_sent_for(call: &LoggedCall, effect: &Effect, events: &[Event]) -> bool {
    let since = call.made.and_then(|made| events.get(made..effect.refs.at()));
    since.is_some_and(|since| {
        agreements(&call.spec.args, &effect.ran.arguments) > 0
            || !since.iter().any(|it| matches!(it.what, What::ModelAsked { .. }))
    })
}
