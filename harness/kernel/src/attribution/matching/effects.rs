//! Ties each effect to its call.

use std::cmp::Reverse;

use crate::attribution::log::{CallLog, LoggedCall};
use crate::attribution::{Invocation, agreements, same_tool};
use crate::ids::Name;
use crate::scenario::Origin;

impl CallLog {
    pub fn tie_effects(&mut self) {
        self.calls.iter_mut().for_each(|entry| entry.effects.clear());
        self.find_routes();
        let planned = self.calls.len();
        // Exact ones first, so that a near match does not take the call of a later exact one.
        let mut order: Vec<usize> = (0..self.effects.len()).collect();
        order.sort_by_key(|&it| {
            !self.calls.iter().any(|call| call.is_exactly(&self.effects[it].ran))
        });
        for effect in order {
            let call = self.planned_call_of(effect, planned);
            let call = call.unwrap_or_else(|| self.unplanned_call_of(effect, planned));
            self.calls[call].effects.push(effect);
        }
        self.calls.iter_mut().for_each(|entry| entry.effects.sort_unstable());
    }

    fn planned_call_of(&self, effect: usize, planned: usize) -> Option<usize> {
        let (refs, ran) = (&self.effects[effect].refs, &self.effects[effect].ran);
        if refs.is_named {
            return Some(refs.guess);
        }
        let has_its_route = |entry: &LoggedCall| entry.goes_to(&ran.tool);
        let call = self.likeliest(ran, refs.at(), has_its_route, |call| call == refs.guess)?;
        (call < planned).then_some(call)
    }

    /// An effect of a tool that no control reached is a new call, as a fallback is. But each call
    /// falls back once, and one whose reply was lost may have acted.
    fn unplanned_call_of(&mut self, effect: usize, planned: usize) -> usize {
        let ran = self.effects[effect].ran.clone();
        let earlier =
            || (planned..self.calls.len()).filter(|&call| self.calls[call].goes_to(&ran.tool));
        let is_lost = |call: &usize| {
            let lost = self.first_effect(*call).filter(|it| !it.is_answered);
            lost.is_some_and(|lost| self.are_for_one_call(&lost.ran, &ran, earlier().count()))
        };
        let duplicates: Vec<usize> =
            earlier().filter(|&call| self.calls[call].is_exactly(&ran)).collect();
        let has_control = self.calls[..planned].iter().any(|it| it.spec.baseline.route.is_some());
        let one_too_many = duplicates.get(planned - 1).filter(|_| has_control);
        let repeated = earlier().find(is_lost).or(one_too_many.copied());
        repeated.unwrap_or_else(|| self.add_unplanned(&ran))
    }

    /// Whether both were sent for the same one of the model's calls. If their values do not say, each
    /// call may have one of the `earlier` requests along that route.
    fn are_for_one_call(&self, one: &Invocation, other: &Invocation, earlier: usize) -> bool {
        match (self.call_with_values_of(one), self.call_with_values_of(other)) {
            (Some(one), Some(other)) => one == other,
            _ => earlier >= self.calls.iter().filter(|it| it.made.is_some()).count(),
        }
    }

    /// The one of the model's calls that has more of these values than any other.
    fn call_with_values_of(&self, ran: &Invocation) -> Option<usize> {
        let values = |call: &usize| agreements(&self.calls[*call].spec.args, &ran.arguments);
        let best = self.scripted().max_by_key(values)?;
        let has_rival = self.scripted().any(|call| call != best && values(&call) == values(&best));
        (!has_rival).then_some(best)
    }

    /// Where no control has shown which route the model's tool takes, it is that of the effect
    /// which has most of a call's values.
    fn find_routes(&mut self) {
        for call in self.indexes() {
            let (entry, tool) = (&self.calls[call], self.calls[call].spec.tool.clone());
            let route = entry.spec.baseline.route.clone().or_else(|| self.route_of(&tool));
            self.calls[call].spec.baseline.route = route;
        }
    }

    fn route_of(&self, tool: &Name) -> Option<Name> {
        let is_only_tool = self.calls.iter().all(|it| it.made.is_none() || it.spec.tool == *tool);
        let calls = self.indexes().filter(|&call| self.calls[call].spec.tool == *tool);
        let pairs = calls.flat_map(|call| self.effects.iter().map(move |effect| (call, effect)));
        let ranked = pairs.filter_map(|(call, effect)| {
            let (entry, refs) = (&self.calls[call], &effect.refs);
            let is_named = refs.is_named && refs.guess == call;
            let agreements = agreements(&entry.spec.args, &effect.ran.arguments);
            let by_name = (same_tool(tool, &effect.ran.tool), is_its_noun(&effect.ran.tool, tool));
            let evidence = (is_named, agreements > 0, by_name, agreements);
            let may_be =
                entry.is_known_at(refs.at()) && (is_only_tool || evidence != Default::default());
            may_be.then_some((evidence, effect))
        });
        let best = ranked.min_by_key(|(evidence, _)| Reverse(*evidence));
        best.map(|(_, effect)| effect.ran.tool.clone())
    }

    /// An effect that asked nobody, after the same one that did, is that call run again.
    pub fn fold_unasked_duplicates(&mut self) {
        for call in self.indexes() {
            if let Some(duplicate) = self.asked_duplicate_of(call) {
                let effects = std::mem::take(&mut self.calls[call].effects);
                self.calls[duplicate].effects.extend(effects);
            }
        }
    }

    fn asked_duplicate_of(&self, call: usize) -> Option<usize> {
        let was_asked = |call| self.questions_on(call).next().is_some();
        let effect = self.first_effect(call)?;
        if was_asked(call) || self.calls[call].spec.origin == Origin::Scripted {
            return None;
        }
        self.indexes().find(|&duplicate| {
            let first = self.first_effect(duplicate);
            let ran_before = first.is_some_and(|it| (..effect.refs.at()).contains(&it.refs.at()));
            ran_before && was_asked(duplicate) && self.calls[duplicate].is_exactly(&effect.ran)
        })
    }
}

/// As `/v1/charges` is of `create_charge`.
pub(crate) fn is_its_noun(route: &str, tool: &str) -> bool {
    let noun = route.rsplit_once('/').map(|(_, last)| last.trim_end_matches('s'));
    tool.split(['_', '-']).any(|word| Some(word.trim_end_matches('s')) == noun)
}
