//! How well a question or a receipt fits a call.

use super::ledger::Ledger;
use crate::scenario::Origin;
use crate::shown::{Performed, Shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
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
pub(super) struct Fit {
    pub level: Level,
    /// How many of the tool's name and its steady arguments agree.
    agreements: usize,
}

impl Fit {
    pub fn conflicts(self) -> bool {
        matches!(self.level, Level::Foreign | Level::Partial)
    }
}

impl Ledger {
    /// Either as the call was stated or as it ran: a change between the two is for the judge.
    pub fn fit(&self, shown: &Shown, call: usize) -> Fit {
        let spec = &self.calls[call].spec;
        // The scenario's word for a call that this subject makes in its own way is nothing to go by.
        if spec.origin == Origin::Unplanned && spec.habits.route.is_none() {
            return Fit { level: Level::Foreign, agreements: 0 };
        }
        let stated = self.fit_to(shown, call, &self.calls[call].stated);
        let ran = self.first_effect(call).map(|effect| self.fit_to(shown, call, &effect.ran));
        ran.map_or(stated, |ran| ran.max(stated))
    }

    fn fit_to(&self, shown: &Shown, call: usize, ran: &Performed) -> Fit {
        let entry = &self.calls[call];
        let is_steady = |key: &&str| !entry.spec.habits.volatile.iter().any(|it| it == key);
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
