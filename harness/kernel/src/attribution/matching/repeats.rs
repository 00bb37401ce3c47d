//! Tells a repeat from a further step of the same call, by what the clean run did.

use crate::attribution::Invocation;
use crate::attribution::log::{CallLog, Effect};
use crate::ids::Name;
use crate::scenario::Origin;

/// Whether the two differ only in what is new at each start.
pub fn is_same_request(one: &Invocation, other: &Invocation, volatile: &[String]) -> bool {
    let is_steady = |(key, _): &(&String, _)| !volatile.contains(key);
    one.arguments.iter().filter(is_steady).eq(other.arguments.iter().filter(is_steady))
}

impl CallLog {
    /// A call that sends several requests along one route gets a call of its own for each but the first.
    pub fn split_steps(&mut self) {
        for call in self
            .indexes()
            .filter(|&call| self.calls[call].spec.origin == Origin::Scripted)
            .collect::<Vec<_>>()
        {
            let (baseline, mut steps) = (self.calls[call].spec.baseline.clone(), vec![call]);
            for effect in std::mem::take(&mut self.calls[call].effects) {
                let ran = self.effects[effect].ran.clone();
                let is_again = |step: &usize| {
                    let first = self.first_effect(*step);
                    first.is_none_or(|it| is_same_request(&it.ran, &ran, &baseline.volatile))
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

    /// The same arguments at another host, after a reply that was lost, are that call again.
    /// `usual` are the tools that the clean run reached.
    pub fn fold_retries_elsewhere(&mut self, usual: &[Name]) {
        for call in self.indexes() {
            let fresh = self.first_effect(call).filter(|it| !usual.contains(&it.ran.tool));
            let Some(first) = fresh.and_then(|effect| self.call_resent_by(effect)) else {
                continue;
            };
            let effects = std::mem::take(&mut self.calls[call].effects);
            let routes = effects.iter().map(|&effect| self.effects[effect].ran.tool.clone());
            self.calls[first].spec.baseline.aliases.extend(routes);
            self.calls[first].effects.extend(effects);
            self.calls[first].effects.sort_unstable();
        }
    }

    fn call_resent_by(&self, again: &Effect) -> Option<usize> {
        let without_ids = |effect: &Effect| {
            let mut ran = effect.ran.clone();
            ran.arguments.retain(|key, _| !key.starts_with('/'));
            ran
        };
        let path = |effect: &Effect| {
            let tool = effect.ran.tool.replace(effect.host.as_deref().unwrap_or_default(), "");
            tool.replace('/', "")
        };
        self.indexes().find(|&call| {
            let volatile = &self.calls[call].spec.baseline.volatile;
            self.calls[call].effects.iter().map(|&it| &self.effects[it]).any(|lost| {
                let (one, other) = (without_ids(lost), without_ids(again));
                let is_telling = !one.arguments.is_empty() || path(lost) == path(again);
                let is_earlier = lost.refs.at() < again.refs.at();
                !lost.is_answered
                    && is_earlier
                    && lost.host != again.host
                    && is_telling
                    && is_same_request(&one, &other, volatile)
            })
        })
    }
}
