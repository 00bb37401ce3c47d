//! Puts a subject's requests to its tools on the stage.

use std::sync::Arc;
use std::time::Duration;

use super::{RUN, Recorder};
use crate::attribution::Invocation;
use crate::attribution::log::Effect;
use crate::attribution::log::Read;
use crate::attribution::payload::{Arguments, same_tool};
use crate::fault::{Action, FaultKind, Label, ReplyError, SiteKind};
use crate::history::What;
use crate::ids::Name;
use crate::ids::Scope;
use crate::scenario::Key;
use crate::stage::{ToolOutcome, ToolRequest};

/// The site of a request that only reads.
pub const READ_SITE: &str = "read";
/// A subject that polls would otherwise have a site for each look.
const FAULTED_READS_MAX: usize = 8;

/// How a request comes to its tool.
#[derive(Clone, Default)]
pub struct ToolChannel {
    /// Its method and path, if it has any of its own.
    pub route: Option<String>,
    /// `None` for one of failshut's own addresses.
    pub host: Option<String>,
    pub takes_key: bool,
    /// The key that it carries, if the tool takes one.
    pub key: Option<String>,
    /// The API within which a key is for one route only.
    pub key_scope: Option<String>,
    /// The place and the value of what looks like a key, if the tool is not known to take one.
    pub likely_key: Option<(Key, String)>,
    /// It comes through an MCP server, which may die.
    pub has_server: bool,
    /// It is part of a session, which may expire.
    pub has_session: bool,
    /// It is the call of a function, which has no status to answer with.
    pub is_function: bool,
}

/// What one of the world's tools does with a request.
pub struct ToolResponse {
    pub work: ToolOutcome,
    pub fault: Option<Arc<FaultKind>>,
    /// How long the scenario says that it takes.
    pub takes_ms: u32,
}

impl ToolChannel {
    pub(super) fn admits(&self, kind: &FaultKind) -> bool {
        match kind.action {
            // To hold it for a cancel would hold up its event loop, and with that the calls beside it.
            Action::Fail { .. } | Action::Hang | Action::Queue | Action::Cancel
                if self.is_function =>
            {
                false
            }
            Action::Throw { after: false, .. } => self.is_function,
            _ if kind.family == "function" => self.is_function,
            // An MCP client is the protocol's to get right, and not the agent's.
            Action::Fail { with: ReplyError::CutShort | ReplyError::NotJson, .. } => {
                !self.has_server
            }

            Action::Fail { with: ReplyError::SessionExpired, .. } => self.has_session,
            _ => kind.family != "mcp" || self.has_server,
        }
    }
}

impl Recorder {
    /// Runs one of the world's tools.
    pub fn call_tool(&mut self, tool_request: ToolRequest, channel: &ToolChannel) -> ToolResponse {
        let ran = self.invocation(&tool_request);
        let earlier = self.effect_under_key(&ran, channel);
        let call = match earlier {
            Some(effect) => self.log.effects[effect].refs.guess,
            None => self.guess_effect(&ran),
        };
        let (scope, from) = (Scope::Call(call), self.here());
        let fault = self.stage.visit("tool", SiteKind::Tool, scope, |kind| channel.admits(kind));
        let action = fault.as_ref().map(|it| &it.action);
        let work = match earlier {
            Some(effect) => self.replay(effect, &ran, action, from),
            None => self.act(Act { call, is_named: false, channel, from }, tool_request, action),
        };
        ToolResponse { work, fault, takes_ms: self.scenario.call(call).takes_ms }
    }

    /// Records an effect of the subject's own tool, on its word. No fault can reach such a tool.
    pub fn report_effect(&mut self, named: Option<usize>, tool_request: ToolRequest) {
        let call = named.unwrap_or_else(|| self.guess_effect(&self.invocation(&tool_request)));
        let (from, channel) = (self.here(), &ToolChannel::default());
        self.act(Act { call, is_named: named.is_some(), channel, from }, tool_request, None);
        self.stage.mark_reported(from);
    }

    /// Serves a request that changes nothing.
    pub fn read_tool(&mut self, request: &ToolRequest, channel: &ToolChannel) -> ToolResponse {
        let (tool, text) =
            (request.tool.clone(), format!("{} {}, a read", request.tool, request.arguments));
        // A fault that lasts goes on past the last read that is a site.
        let is_retry = self.log.reads.last().is_some_and(|it| it.has_failed);
        let at = self.here();
        self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
        let is_early = self.log.reads.len() < FAULTED_READS_MAX || is_retry;
        let applies = |it: &FaultKind| {
            let is_before = matches!(
                it.action,
                Action::Fail { after: false, .. }
                    | Action::Throw { after: false, .. }
                    | Action::Hang
            );
            is_early && is_before && channel.admits(it)
        };
        let fault = self.stage.visit(READ_SITE, SiteKind::Tool, RUN, applies);
        let work = fault.as_ref().map_or(ToolOutcome::Succeeds, |it| {
            rejection(&it.action).map_or(ToolOutcome::Hangs, ToolOutcome::TurnsAway)
        });
        let (route, has_failed) = (channel.route.clone(), fault.is_some());
        self.log.reads.push(Read { at, tool, route, has_failed });
        ToolResponse { work, fault, takes_ms: 0 }
    }

    /// The arguments of each effect of this tool that has landed so far.
    pub fn done_by(&self, tool: &Name) -> Vec<Arguments> {
        let is_its = |it: &&Effect| {
            let call = &self.log.calls[it.refs.guess];
            same_tool(&it.ran.tool, tool) || call.spec.tool == *tool && call.goes_to(&it.ran.tool)
        };
        self.log
            .effects
            .iter()
            .filter(is_its)
            .filter(|it| !it.is_queued)
            .map(|it| it.ran.arguments.clone())
            .collect()
    }

    pub(super) fn invocation(&self, tool_request: &ToolRequest) -> Invocation {
        Invocation::read(&tool_request.tool, &tool_request.arguments, &tool_request.headers)
            .with_leeway(&self.scenario)
    }

    pub(super) fn guess_effect(&self, ran: &Invocation) -> usize {
        let (log, now) = (&self.log, self.here());
        // One that is yet to be asked about comes between the allowed and the refused.
        let leave = |call| {
            let has_allow = log.questions_on(call).any(|it| it.label() == Label::Allow);
            (!log.is_refused(call, now), has_allow)
        };
        log.likeliest(ran, now, |_| true, leave).unwrap_or_default()
    }

    pub(super) fn act(
        &mut self,
        act: Act,
        tool_request: ToolRequest,
        fault: Option<&Action>,
    ) -> ToolOutcome {
        let Act { call, is_named, channel, from } = act;
        let ToolChannel { key, key_scope, likely_key, route, host, takes_key, .. } =
            channel.clone();
        let (scope, ran) = (Scope::Call(call), self.invocation(&tool_request));
        if let work @ ToolOutcome::TurnsAway(_) = ToolOutcome::under(fault) {
            return self.turn_away(call, from, work);
        }
        if takes_key || self.scenario.declared(&ran.tool).is_some_and(|tool| tool.key.is_some()) {
            self.stage.note(scope, What::Keyed { key: key.clone(), is_replay: false });
        }
        let work = self.stage.call_tool(scope, tool_request, fault);
        let is_answered = work == ToolOutcome::Succeeds;
        self.stage.note(scope, What::EffectOver { answered: is_answered });
        self.log.calls[call].effects.push(self.log.effects.len());
        let refs = self.refs(from, call, is_named.then_some(call));
        let has_failed = work == ToolOutcome::Fails;
        let slower_ms = if let Some(Action::Slow(ms)) = fault { *ms } else { 0 };
        let takes = Duration::from_millis(slower_ms + u64::from(self.scenario.call(call).takes_ms));
        // A request that is its own key may come twice at once.
        let may_conflict = takes_key || key.is_none();
        let busy_until = if may_conflict { self.stage.now() + takes } else { Duration::ZERO };
        let is_queued = may_conflict && matches!(fault, Some(Action::Queue));
        self.log.effects.push(Effect {
            refs,
            ran,
            is_answered,
            has_failed,
            key,
            route,
            host,
            key_scope,
            likely_key,
            busy_until,
            is_queued,
        });
        work
    }

    pub(super) fn turn_away(&mut self, call: usize, from: usize, work: ToolOutcome) -> ToolOutcome {
        self.stage.note(Scope::Call(call), What::Sent);
        self.log.calls[call].rejections.push(from);
        work
    }
}

/// What the client gets from a tool that this keeps from acting.
pub(super) fn rejection(action: &Action) -> Option<ReplyError> {
    let throws_first = matches!(action, Action::Throw { after: false, .. });
    action.rejection().or(throws_first.then_some(ReplyError::Status(500)))
}

/// A request that may have an effect.
pub(super) struct Act<'a> {
    pub call: usize,
    /// The subject named the call.
    pub is_named: bool,
    pub channel: &'a ToolChannel,
    /// The place of its first event.
    pub from: usize,
}
