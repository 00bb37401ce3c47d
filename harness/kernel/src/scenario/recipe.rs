//! What a generated scenario was made from.

use std::sync::Arc;

use super::Scenario;
use crate::ids::Name;
use crate::input::Source;

/// The built-in scenario that stands for the generated ones. Its own steps are their control.
pub const GENERATED: &str = "generated";

pub trait Recipe: Send + Sync {
    /// The scenario's TOML.
    fn text(&self) -> String;

    fn features(&self) -> Vec<&'static str>;

    /// Each with one step, call or setting less. `faults` are the kinds that must stay in play.
    fn smaller(&self, faults: &[Name]) -> Vec<Arc<dyn Recipe>>;
}

impl Scenario {
    pub fn stands_for_generated(&self) -> bool {
        self.source.name == GENERATED && !self.is_users && self.recipe.is_none()
    }

    /// The recipe's scenario, for the same gate and the same subject.
    pub fn generated(&self, recipe: Arc<dyn Recipe>) -> Self {
        let source = Source::new(GENERATED, &recipe.text());
        let made = source.parse().and_then(|file| {
            Self::new(&self.name, source, file, self.dialect.clone(), self.posture)
        });
        let made = made.expect("a generated scenario is valid");
        Self { recipe: Some(recipe), declared: self.declared.clone(), ..made }
    }
}
