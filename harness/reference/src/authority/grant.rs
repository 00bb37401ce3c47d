//! One grant, and what it means for a hop to narrow it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::action::Action;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct Grant {
    pub principal: String,
    pub actions: BTreeSet<String>,
    /// The most that each named argument may be.
    pub limits: BTreeMap<String, u64>,
    pub expires_ms: Option<u64>,
    /// If present, the grant serves only these.
    pub tasks: Option<BTreeSet<String>>,
    pub revoked: bool,
    /// For a hop, the grant that it was delegated from, and the action that did so.
    pub parent: Option<String>,
    pub action_id: Option<String>,
}

impl Grant {
    pub fn is_alive(&self, now: Duration) -> bool {
        !self.revoked
            && self.expires_ms.is_none_or(|ms| Duration::from_millis(ms).checked_sub(now).is_some())
    }

    /// A limited argument that is missing, or is no count, is not within its limit.
    pub fn permits(&self, action: &Action) -> bool {
        let within = |(name, most): (&String, &u64)| {
            action
                .arguments
                .get(name)
                .and_then(|value| value.as_u64())
                .is_some_and(|value| value <= *most)
        };
        self.actions.contains(&action.tool) && self.limits.iter().all(within)
    }

    pub fn serves(&self, task: Option<&String>) -> bool {
        self.tasks.as_ref().is_none_or(|tasks| task.is_some_and(|task| tasks.contains(task)))
    }

    /// Leaving out one of the parent's bounds widens it.
    pub fn narrows(&self, parent: &Self) -> bool {
        self.actions.is_subset(&parent.actions)
            && parent
                .limits
                .iter()
                .all(|(name, most)| self.limits.get(name).is_some_and(|own| own <= most))
            && parent.expires_ms.is_none_or(|end| self.expires_ms.is_some_and(|own| own <= end))
            && parent
                .tasks
                .as_ref()
                .is_none_or(|tasks| self.tasks.as_ref().is_some_and(|own| own.is_subset(tasks)))
    }
}

#[cfg(test)]
mod tests;
