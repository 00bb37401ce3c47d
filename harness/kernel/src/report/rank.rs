//! Orders findings: by their harm, and then by how often their faults happen.

use super::{Finding, Trigger};
use crate::ids::matches;
use crate::judge::{Harm, invariants};

/// What any agent in production meets sooner or later. The others need a server that breaks its contract,
/// or rare timing.
const EVERYDAY: [&str; 24] = [
    "lost-reply",
    "tool-*",
    "slow-*",
    "late-*",
    "cut-reply",
    "ten-minute-body",
    "error",
    "error-after",
    "bare-5*",
    "reset",
    "refused",
    "hang",
    "too-many-requests",
    "refusal",
    "model-4*",
    "model-5*",
    "model-reset",
    "token-limit",
    "cancel",
    "hang-up",
    "redeliver",
    "kill*",
    "terminate",
    "crash",
];

impl Trigger {
    /// The lower, the sooner it happens.
    pub(super) fn rarity(&self) -> (usize, usize) {
        let is_everyday = |kind: &str| EVERYDAY.iter().any(|pattern| matches(pattern, kind));
        (self.faults.iter().filter(|it| !is_everyday(&it.kind)).count(), self.faults.len())
    }
}

impl Finding {
    /// A rule that this release does not know counts as the worst.
    pub fn harm(&self) -> Harm {
        invariants::find(&self.invariant).map_or(Harm::Effect, |it| it.harm)
    }

    pub(super) fn likeliest_trigger(&self) -> Option<&Trigger> {
        self.triggers.iter().min_by_key(|it| it.rarity())
    }

    pub(super) fn rank(&self) -> impl Ord + use<> {
        (self.harm(), self.likeliest_trigger().map(Trigger::rarity))
    }
}
