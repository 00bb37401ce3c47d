//! What a tool does when it is called.

use std::sync::Arc;

use super::Stage;
use crate::fault::{Action, Blow, Mishap};
use crate::history::What;
use crate::ids::{Name, Scope};

/// What the subject asks of a tool.
pub struct Deed {
    pub tool: Name,
    pub arguments: Arc<str>,
    pub headers: Vec<String>,
}

/// What comes of it, once the tool has taken its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// It has not acted, and wants to be run again later.
    Suspends,
    Succeeds,
    /// It has acted, and reports a failure.
    Fails,
    /// It has acted, and its reply never comes.
    IsLost,
    /// It has acted, and keeps its client waiting.
    Hangs,
    /// It has acted, and the client gets this in place of its reply.
    IsHidden(Mishap),
    /// It has not acted.
    TurnsAway(Mishap),
}

impl Work {
    pub fn under(fault: Option<&Action>) -> Self {
        if let Some(mishap) = fault.and_then(Action::rebuff) {
            return Self::TurnsAway(mishap);
        }
        match fault {
            Some(Action::Silent | Action::Blow(Blow::Kill { .. })) => Self::IsLost,
            Some(Action::Hang) => Self::Hangs,
            Some(&Action::Fail { with, .. }) => Self::IsHidden(with),
            Some(Action::Throw { .. }) => Self::Fails,
            _ => Self::Succeeds,
        }
    }
}

impl Stage {
    /// Records the effect, if the tool acts.
    pub fn call_tool(&mut self, scope: Scope, deed: Deed, fault: Option<&Action>) -> Work {
        let work = Work::under(fault);
        if let Work::TurnsAway(_) = work {
            return work;
        }
        if let Scope::Call(call) = scope
            && self.suspensions[call] < self.scenario.call(call).suspends
        {
            self.suspensions[call] += 1;
            return Work::Suspends;
        }
        let Deed { tool, arguments, headers } = deed;
        self.note(scope, What::Effect { tool, arguments, headers });
        work
    }

    /// Makes the calls that a relay's reply hands on, and gives them.
    pub fn hand_on(&mut self, scope: Scope) -> Vec<usize> {
        let Scope::Call(relay) = scope else { return Vec::new() };
        let children = self.kept(&self.scenario.call(relay).children);
        children.iter().for_each(|&call| self.note(Scope::Call(call), What::Made));
        children
    }
}
