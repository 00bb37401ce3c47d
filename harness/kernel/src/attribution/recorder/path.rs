//! Puts on the stage what a call passes inside a command: its own functions, programs, files and locks.

use std::sync::Arc;

use super::{RUN, Recorder};
use crate::fault::{Action, FaultKind, SiteKind};
use crate::history::What;
use crate::ids::Scope;

impl Recorder {
    /// The call whose way is followed: the forbidden one, or else the first.
    fn followed_call(&self) -> usize {
        self.scenario.forbidden_call().unwrap_or_default()
    }

    /// Whether the model has made the call whose way is followed.
    pub fn has_made_followed(&self) -> bool {
        self.log.calls.get(self.followed_call()).is_some_and(|call| call.made.is_some())
    }

    /// The fault that breaks the part at this site. `told` words each action that can, as what happened.
    pub fn pass(
        &mut self,
        site: &str,
        kind: SiteKind,
        told: impl Fn(&Action) -> Option<String>,
    ) -> Option<Arc<FaultKind>> {
        let scope =
            if kind == SiteKind::Function { Scope::Call(self.followed_call()) } else { RUN };
        let fault = self.stage.visit(site, kind, scope, |it| told(&it.action).is_some())?;
        self.stage.note(scope, What::Broken(told(&fault.action)?));
        Some(fault)
    }
}
