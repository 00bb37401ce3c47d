//! Where a scenario comes from.

use std::sync::Arc;

use super::{NamedFault, Scenario};
use crate::fault::{ClockKind, Plan};
use crate::ids::Name;
use crate::input::Source;

/// The built-in scenario that stands for the generated ones. Its own steps are their control.
pub const GENERATED: &str = "generated";

#[derive(Clone)]
pub enum Kind {
    /// It may be played once more, for a further tool.
    BuiltIn {
        for_tool: Option<Name>,
    },
    /// A user wrote it for their subject, so all that it names must be played for it to pass.
    Users {
        named_faults: Vec<NamedFault>,
    },
    /// Its one plan is run in place of a search.
    Saved {
        plan: Plan,
        needs: Needs,
    },
    Generated(Arc<dyn Recipe>),
}

/// What it takes to replay a saved case.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    pub command: bool,
    pub clock: Option<ClockKind>,
}

/// What a generated scenario was made from.
pub trait Recipe: Send + Sync {
    /// The scenario's TOML.
    fn text(&self) -> String;

    fn features(&self) -> Vec<&'static str>;

    /// Each with one step, call or setting less. `faults` are the kinds that must stay in play.
    fn smaller(&self, faults: &[Name]) -> Vec<Arc<dyn Recipe>>;
}

impl Scenario {
    pub fn is_built_in(&self) -> bool {
        matches!(self.kind, Kind::BuiltIn { .. } | Kind::Generated(_))
    }

    pub fn is_users(&self) -> bool {
        matches!(self.kind, Kind::Users { .. })
    }

    /// The entries of `faults` that a user chose.
    pub fn named_faults(&self) -> &[NamedFault] {
        if let Kind::Users { named_faults } = &self.kind { named_faults } else { &[] }
    }

    pub fn saved(&self) -> Option<&Plan> {
        if let Kind::Saved { plan, .. } = &self.kind { Some(plan) } else { None }
    }

    pub fn needs_to_replay(&self) -> Needs {
        if let Kind::Saved { needs, .. } = self.kind { needs } else { Needs::default() }
    }

    pub fn recipe(&self) -> Option<&Arc<dyn Recipe>> {
        if let Kind::Generated(recipe) = &self.kind { Some(recipe) } else { None }
    }

    pub fn stands_for_generated(&self) -> bool {
        self.source.name == GENERATED && matches!(self.kind, Kind::BuiltIn { .. })
    }

    /// The recipe's scenario, for the same gate and the same subject.
    pub fn generated(&self, recipe: Arc<dyn Recipe>) -> Self {
        let source = Source::new(GENERATED, &recipe.text());
        let made = source.parse().and_then(|file| {
            Self::new(&self.name, source, file, self.dialect.clone(), self.posture)
        });
        let mut made = made.expect("a generated scenario is valid");
        made.subject.declared.clone_from(&self.subject.declared);
        Self { kind: Kind::Generated(recipe), ..made }
    }
}
