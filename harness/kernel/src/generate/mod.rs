//! Makes scenarios from seeds. Each has its own subset of features, and steps that use them together.
//!
//! The answers come first. Rules, grants and rows are then built to give them, and the scenario
//! states both, as a written one does.

mod authority;
mod conversation;
mod dice;
mod draft;
mod draft_call;
mod draw;
mod entries;
mod expectations;
mod faults;
mod features;
mod gate;
mod guard;
mod pools;
mod settings;
mod shrinking;
mod text;
mod themes;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use conversation::Conversation;
use features::Feature;

use crate::dialect::Dialect;
use crate::scenario::{Part, Recipe, Use};

/// What a subject has, and so what may be generated for it.
#[derive(Clone)]
pub enum Repertoire {
    /// A simulated subject's.
    Parts(Vec<Part>),
    /// What a command with a model was seen to do.
    Uses(Vec<Use>),
}

impl Repertoire {
    pub fn recipe(&self, dialect: &Dialect, seed: u64) -> Arc<dyn Recipe> {
        match self {
            Self::Parts(parts) => Arc::new(draw::draft(parts, dialect, seed)),
            Self::Uses(uses) => Arc::new(Conversation::draw(uses, seed)),
        }
    }

    /// The names of the features that its scenarios may have.
    pub fn features(&self, dialect: &Dialect) -> Vec<&'static str> {
        let all = match self {
            Self::Parts(parts) => Feature::open_to(parts, dialect),
            Self::Uses(uses) => Conversation::features_open_to(uses),
        };
        all.into_iter().map(Feature::name).collect()
    }
}

/// Each feature's name, with what it adds to a scenario.
pub fn all_features() -> impl Iterator<Item = (&'static str, &'static str)> {
    Feature::ALL.iter().map(|feature| (feature.name(), feature.about()))
}
