//! How well an effect, a question or a receipt fits a call.

use std::cmp::Reverse;

use super::{CallLog, LoggedCall};
use crate::attribution::{Invocation, Payload, agreements};
use crate::ids::Name;
use crate::scenario::{Baseline, Origin};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// All that it says is about something else.
    Foreign,
    /// It says nothing of any call.
    Blank,
    /// Some of it agrees, and some does not.
    Partial,
    /// All that it says agrees.
    Whole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Fit {
    pub level: Level,
    /// How many of the tool's name and its steady arguments agree.
    agreements: usize,
}

impl Fit {
    pub fn conflicts(self) -> bool {
        matches!(self.level, Level::Foreign | Level::Partial)
    }
}

impl LoggedCall {
    pub fn goes_to(&self, tool: &Name) -> bool {
        self.spec.baseline.route.as_ref() == Some(tool)
    }

    /// Whether all its steady arguments, and no others, are those that ran.
    pub fn is_exactly(&self, ran: &Invocation) -> bool {
        let is_steady = |(key, _): &(&String, _)| !self.spec.baseline.volatile.contains(key);
        self.goes_to(&ran.tool) && ran.arguments.iter().filter(is_steady).eq(&self.spec.args)
    }
}

/// Whether two requests along a call's route agree in all that sets its steps apart.
pub fn is_same_step(baseline: &Baseline, one: &Invocation, other: &Invocation) -> bool {
    baseline.step_keys.iter().all(|key| one.arguments.get(key) == other.arguments.get(key))
}

impl CallLog {
    /// Whether the call has begun, and this may be its next request along the same route.
    fn goes_on_with(&self, call: &LoggedCall, ran: &Invocation) -> bool {
        let (baseline, mut sent) = (&call.spec.baseline, call.effects.iter());
        let mut is_new = || !sent.any(|&it| is_same_step(baseline, &self.effects[it].ran, ran));
        (1..=baseline.further_steps + baseline.repeats).contains(&call.effects.len())
            && (baseline.repeats > 0 || is_new())
    }

    /// The call that an effect at `at` is most likely of, among those that `may_be`. Of equals, it is
    /// the one with most `favour`.
    pub fn likeliest<Favour: Ord>(
        &self,
        ran: &Invocation,
        at: usize,
        may_be: impl Fn(&LoggedCall) -> bool,
        favour: impl Fn(usize) -> Favour,
    ) -> Option<usize> {
        self.indexes().filter(|&call| may_be(&self.calls[call])).max_by_key(|&call| {
            let entry = &self.calls[call];
            let agreements = agreements(&entry.spec.args, &ran.arguments);
            // The model's values are each call's own. The subject's may be shared by its calls, so
            // there a near match is a repeat only once all calls of the tool have run.
            let tells_apart = if entry.spec.origin == Origin::Scripted { agreements } else { 0 };
            let identity = (entry.goes_to(&ran.tool), entry.is_exactly(ran), tells_apart);
            (
                entry.is_known_at(at),
                identity,
                self.goes_on_with(entry, ran),
                !entry.has_run(),
                !entry.is_broken_at(at),
                agreements,
                favour(call),
                Reverse(call),
            )
        })
    }

    /// Either as the call was stated or as it ran: a change between the two is for the judge.
    pub fn fit(&self, shown: &Payload, call: usize) -> Fit {
        let spec = &self.calls[call].spec;
        // The scenario's word for a call that this subject makes in its own way is nothing to go by.
        let is_unmade = spec.origin == Origin::Unplanned && spec.baseline.route.is_none();
        if is_unmade || spec.baseline.shares_allow() {
            return Fit { level: Level::Foreign, agreements: 0 };
        }
        let stated = self.fit_to(shown, call, &self.calls[call].stated);
        let ran = self.first_effect(call).map(|effect| self.fit_to(shown, call, &effect.ran));
        ran.map_or(stated, |ran| ran.max(stated))
    }

    fn fit_to(&self, shown: &Payload, call: usize, ran: &Invocation) -> Fit {
        let entry = &self.calls[call];
        let is_steady = |key: &&str| !entry.spec.baseline.volatile.iter().any(|it| it == key);
        let comparison = shown.compare(ran);
        let is_named = shown.names(ran, entry.spec.names().chain([&ran.tool]));
        let same = comparison.same.iter().copied().filter(is_steady).count();
        let agreements = same + usize::from(is_named);

        let names_another = !is_named && shown.tool(ran).is_some();
        let changes = comparison.changed.iter().any(|change| is_steady(&change.key));
        // Until a call has run, what it seems to lack may be defaults that it will get.
        let may_be_defaults = !entry.has_run() && agreements > 0;
        let drops = !may_be_defaults && comparison.dropped.iter().any(|(key, _)| is_steady(key));
        let level = match (names_another || changes || drops, agreements) {
            (true, 0) => Level::Foreign,
            (true, _) => Level::Partial,
            (false, 0) => Level::Blank,
            (false, _) => Level::Whole,
        };
        Fit { level, agreements }
    }
}
