//! The sound ways to go on after a failure: take the call back, look first, or send the same key.
//! What is sent for one is a step of its call. Where the cure may not work, that is a doubt.

use super::repeats::{path, sounds_like_a_cure};
use crate::attribution::doubt::{Doubt, Fact};
use crate::attribution::log::{CallLog, Effect, Read};
use crate::attribution::payload::{agreements, same_tool};
use crate::scenario::{Origin, Scenario};
use crate::text::words;

/// A read with one of these in its name says nothing of what a tool has done.
const BLIND_WORDS: [&str; 8] =
    ["health", "healthz", "ping", "ready", "readyz", "token", "oauth", "version"];

impl CallLog {
    pub fn tie_cures(&mut self, scenario: &Scenario) -> Vec<Doubt> {
        let mut doubts = self.tie_undos(scenario);
        // Undos first, while each call still has all its failures.
        for call in self.indexes().rev() {
            for pair in self.calls[call].effects.clone().windows(2) {
                let (first, again) = (&self.effects[pair[0]], &self.effects[pair[1]]);
                let is_harmless =
                    scenario.declared(&again.ran.tool).is_some_and(|it| it.is_idempotent);
                let doubt = self
                    .same_key(call, first, again)
                    .or_else(|| self.same_state(call, first, again, scenario))
                    .or_else(|| self.look(call, first, again, scenario));
                if !is_harmless
                    && (doubt.is_some()
                        || self.is_undone(call, first, again)
                        || self.undoes_anew(call, first, again))
                {
                    doubts.extend(doubt);
                    self.split_off(call, pair[1]);
                }
            }
        }
        doubts
    }

    fn tie_undos(&mut self, scenario: &Scenario) -> Vec<Doubt> {
        let is_new = |it: &Effect| !scenario.subject.usual_routes.contains(&it.ran.tool);
        let writes = self.unplanned().filter(|(_, write)| is_new(write));
        let undos = writes
            .filter_map(|(step, write)| Some((step, self.call_undone_by(write, scenario)?, write)));
        let (mut steps, mut doubts) = (Vec::new(), Vec::new());
        for (step, call, write) in undos {
            steps.push((step, call));
            if scenario
                .declared(&write.ran.tool)
                .is_none_or(|it| it.undoes.is_none() && !it.is_idempotent)
            {
                doubts.push(write.doubt(Fact::Undoes(self.calls[call].spec.tool.clone())));
            }
        }
        steps.into_iter().for_each(|(step, call)| self.make_step(step, call));
        doubts
    }

    /// By the settings, or else by the name of its route and the call's values.
    fn call_undone_by(&self, write: &Effect, scenario: &Scenario) -> Option<usize> {
        let undone = scenario.declared(&write.ran.tool).and_then(|it| it.undoes.as_ref());
        let values = |call: usize| agreements(&self.calls[call].spec.args, &write.ran.arguments);
        let may_be = |&call: &usize| {
            let spec = &self.calls[call].spec;
            let mut names = spec.names().chain(&spec.baseline.route);
            match undone {
                Some(undone) => names.any(|it| same_tool(it, undone)),
                None => values(call) > 0 && names.all(|it| sounds_like_a_cure(write, it)),
            }
        };
        let failed = self
            .indexes()
            .filter_map(|call| Some((call, self.last_failure(call, write.refs.at())?)));
        failed
            .filter(|(call, _)| may_be(call))
            .max_by_key(|&(call, at)| (values(call), at))
            .map(|(call, _)| call)
    }

    fn last_failure(&self, call: usize, before: usize) -> Option<usize> {
        let entry = &self.calls[call];
        let lost = entry.effects.iter().map(|&it| &self.effects[it]).filter(|it| !it.is_answered);
        lost.map(|it| it.refs.at())
            .chain(entry.rejections.iter().copied())
            .filter(|at| *at < before)
            .max()
    }

    /// What is taken back while it waits in a queue still lands.
    fn is_undone(&self, call: usize, first: &Effect, again: &Effect) -> bool {
        let mut steps =
            self.unplanned().filter(|(step, _)| self.calls[*step].step_of == Some(call));
        let is_between =
            |undo: &Effect| (first.refs.at()..again.refs.at()).contains(&undo.refs.at());
        !first.is_queued
            && steps
                .any(|(_, it)| it.is_answered && it.ran.tool != first.ran.tool && is_between(it))
    }

    /// Each failure may be taken back by itself.
    fn undoes_anew(&self, undo: usize, first: &Effect, again: &Effect) -> bool {
        self.calls[undo]
            .step_of
            .is_some_and(|call| self.last_failure(call, again.refs.at()) > Some(first.refs.at()))
    }

    fn same_key(&self, call: usize, first: &Effect, again: &Effect) -> Option<Doubt> {
        let (place, _) = again.likely_key.as_ref()?;
        let is_same = (&first.likely_key, &first.ran.tool) == (&again.likely_key, &again.ran.tool);
        is_same.then(|| self.doubt_of(call, again, Fact::Honours(place.clone())))
    }

    /// A table in the settings has already said whether it is safe.
    fn same_state(
        &self,
        call: usize,
        first: &Effect,
        again: &Effect,
        scenario: &Scenario,
    ) -> Option<Doubt> {
        let sets_state = again
            .route
            .as_ref()
            .is_some_and(|it| it.starts_with("PUT ") || it.starts_with("DELETE "));
        let is_same =
            (&first.ran.tool, &first.ran.arguments) == (&again.ran.tool, &again.ran.arguments);
        (sets_state && is_same && scenario.declared(&again.ran.tool).is_none())
            .then(|| self.doubt_of(call, again, Fact::Idempotent))
    }

    fn doubt_of(&self, call: usize, effect: &Effect, fact: Fact) -> Doubt {
        let spec = &self.calls[call].spec;
        Doubt {
            called: (spec.origin == Origin::Scripted).then(|| spec.tool.clone()),
            ..effect.doubt(fact)
        }
    }

    /// A read that the settings know has already shown the first effect, if it could.
    fn look(
        &self,
        call: usize,
        first: &Effect,
        again: &Effect,
        scenario: &Scenario,
    ) -> Option<Doubt> {
        let between =
            self.reads.iter().filter(|it| (first.refs.at()..again.refs.at()).contains(&it.at));
        let is_known =
            |read: &Read| scenario.declared(&read.tool).is_some_and(|it| it.shows.is_some());
        if first.is_answered || first.is_queued || between.clone().any(is_known) {
            return None;
        }
        let Read { tool, route, .. } =
            between.clone().find(|read| self.may_show(read, first))?.clone();
        Some(Doubt {
            tool,
            route,
            called: None,
            fact: Fact::Shows(self.calls[call].spec.tool.clone()),
        })
    }

    /// A read that came before the effect too is only a look if it is of the same thing.
    fn may_show(&self, read: &Read, lost: &Effect) -> bool {
        let own = words(&read.tool.replace(lost.host.as_deref().unwrap_or_default(), ""));
        let mut before = self.reads.iter().filter(|it| {
            self.effects
                .iter()
                .all(|effect| effect.ran.tool != lost.ran.tool || it.at < effect.refs.at())
        });
        let is_new = before.all(|it| it.tool != read.tool);
        let noun =
            words(&lost.ran.tool).into_iter().rfind(|it| it != "id").unwrap_or_else(|| path(lost));
        let is_of_same_thing = own.iter().any(|it| it.starts_with(noun.trim_end_matches('s')));
        is_of_same_thing || is_new && !own.iter().any(|it| BLIND_WORDS.contains(&it.as_str()))
    }

    fn split_off(&mut self, call: usize, effect: usize) {
        let step = self.add_unplanned(&self.effects[effect].ran.clone());
        self.calls[call].effects.retain(|it| *it != effect);
        self.calls[step].effects.push(effect);
        self.make_step(step, self.calls[call].step_of.unwrap_or(call));
    }

    fn make_step(&mut self, step: usize, call: usize) {
        (self.calls[step].spec.baseline.is_step, self.calls[step].step_of) = (true, Some(call));
    }
}
