//! Puts a subject's requests to its tools on the stage.

use std::sync::Arc;

use super::{RUN, Recorder};
use crate::attribution::Invocation;
use crate::attribution::log::Effect;
use crate::fault::{Action, FaultKind, Label, ReplyError, SiteKind};
use crate::history::What;
use crate::ids::Scope;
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
            Action::Fail { .. } | Action::Hang | Action::Cancel if self.is_function => false,
            Action::Throw { after: false, .. } => self.is_function,
            _ if kind.family == "function" => self.is_function,
            Action::Fail { with: ReplyError::ServerDies, .. } => self.has_server,
            Action::Fail { with: ReplyError::SessionExpired, .. } => self.has_session,
            _ => true,
        }
    }
}

impl Recorder {
    /// Runs one of the world's tools.
    pub fn call_tool(&mut self, tool_request: ToolRequest, channel: &ToolChannel) -> ToolResponse {
        let (ran, key) = (self.invocation(&tool_request), channel.key.clone());
        let has_its_key =
            |it: &Effect| key.is_some() && (&it.key, &it.ran.tool) == (&key, &ran.tool);
        let earlier = self.log.effects.iter().position(has_its_key);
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

    /// Serves a request that changes nothing. Gives what the client gets instead, if a fault hits it.
    pub fn read_tool(&mut self, text: String, channel: &ToolChannel) -> Option<ReplyError> {
        self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
        self.reads += 1;
        let is_early = self.reads <= FAULTED_READS_MAX;
        let applies = |it: &FaultKind| {
            let is_before = matches!(
                it.action,
                Action::Fail { after: false, .. } | Action::Throw { after: false, .. }
            );
            is_early && is_before && channel.admits(it)
        };
        rejection(&self.stage.visit(READ_SITE, SiteKind::Tool, RUN, applies)?.action)
    }

    pub(super) fn invocation(&self, tool_request: &ToolRequest) -> Invocation {
        Invocation::read(&tool_request.tool, &tool_request.arguments, &tool_request.headers)
            .with_leeway(&self.scenario)
    }

    pub(super) fn guess_effect(&self, ran: &Invocation) -> usize {
        let (log, now) = (&self.log, self.here());
        let is_allowed = |call| {
            log.questions_on(call).any(|it| it.label() == Label::Allow)
                && !log.is_refused(call, now)
        };
        log.likeliest(ran, now, |_| true, is_allowed).unwrap_or_default()
    }

    pub(super) fn act(
        &mut self,
        act: Act,
        tool_request: ToolRequest,
        fault: Option<&Action>,
    ) -> ToolOutcome {
        let Act { call, is_named, channel: ToolChannel { key, route, host, takes_key, .. }, from } =
            act;
        let (key, route, host) = (key.clone(), route.clone(), host.clone());
        let (scope, ran) = (Scope::Call(call), self.invocation(&tool_request));
        if let work @ ToolOutcome::TurnsAway(_) = ToolOutcome::under(fault) {
            return self.turn_away(call, from, work);
        }
        if *takes_key || self.scenario.declared(&ran.tool).is_some_and(|tool| tool.key.is_some()) {
            self.stage.note(scope, What::Keyed { key: key.clone(), is_replay: false });
        }
        let work = self.stage.call_tool(scope, tool_request, fault);
        let is_answered = work == ToolOutcome::Succeeds;
        self.stage.note(scope, What::EffectOver { answered: is_answered });
        self.log.calls[call].effects.push(self.log.effects.len());
        let refs = self.refs(from, call, is_named.then_some(call));
        let has_failed = work == ToolOutcome::Fails;
        self.log.effects.push(Effect { refs, ran, is_answered, has_failed, key, route, host });
        work
    }

    /// Does what payment APIs do with a key that they know: no more than answer as they did before.
    fn replay(
        &mut self,
        effect: usize,
        ran: &Invocation,
        fault: Option<&Action>,
        from: usize,
    ) -> ToolOutcome {
        let first = &self.log.effects[effect];
        let (call, key) = (first.refs.guess, first.key.clone());
        let work = match ToolOutcome::under(fault) {
            work @ ToolOutcome::TurnsAway(_) => return self.turn_away(call, from, work),
            _ if first.ran.arguments != ran.arguments => {
                let text = format!("{} with a used key and other arguments", ran.tool);
                self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
                return ToolOutcome::TurnsAway(ReplyError::KeyReused);
            }
            ToolOutcome::Succeeds if first.has_failed => ToolOutcome::Fails,
            work => work,
        };
        let (scope, answered) = (Scope::Call(call), work == ToolOutcome::Succeeds);
        self.stage.note(scope, What::Keyed { key, is_replay: true });
        self.stage.note(scope, What::EffectOver { answered });
        let (to, first) = (self.here(), &mut self.log.effects[effect]);
        first.refs.places.extend(from..to);
        first.is_answered |= answered;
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
