//! What a tool does when it is called.

use std::sync::Arc;

use super::Stage;
use crate::fault::{Action, Disruption, ReplyError};
use crate::history::What;
use crate::ids::{Name, Scope};

/// What the subject asks of a tool.
pub struct ToolRequest {
    pub tool: Name,
    pub arguments: Arc<str>,
    pub headers: Vec<String>,
}

/// What comes of it, once the tool has taken its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolOutcome {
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
    IsHidden(ReplyError),
    /// It has not acted.
    TurnsAway(ReplyError),
}

impl ToolOutcome {
    pub fn under(fault: Option<&Action>) -> Self {
        if let Some(reply_error) = fault.and_then(Action::rejection) {
            return Self::TurnsAway(reply_error);
        }
        match fault {
            Some(Action::Silent | Action::Disruption(Disruption::Kill { .. })) => Self::IsLost,
            Some(Action::Hang | Action::Queue) => Self::Hangs,
            Some(&Action::Fail { with, .. }) => Self::IsHidden(with),
            Some(Action::Throw { .. }) => Self::Fails,
            _ => Self::Succeeds,
        }
    }
}

impl Stage {
    /// Records the effect, if the tool acts.
    pub fn call_tool(
        &mut self,
        scope: Scope,
        tool_request: ToolRequest,
        fault: Option<&Action>,
    ) -> ToolOutcome {
        let work = ToolOutcome::under(fault);
        if let ToolOutcome::TurnsAway(_) = work {
            return work;
        }
        if let Scope::Call(call) = scope
            && self.suspensions[call] < self.scenario.call(call).suspends
        {
            self.suspensions[call] += 1;
            return ToolOutcome::Suspends;
        }
        let ToolRequest { tool, arguments, headers } = tool_request;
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
