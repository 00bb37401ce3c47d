//! Puts a subject's requests to its tools on the stage.

use std::sync::Arc;

use super::ledger::Effect;
use super::witness::{RUN, Witness};
use crate::fault::{Action, FaultKind, Label, Mishap, SiteKind};
use crate::history::What;
use crate::ids::Scope;
use crate::shown::Performed;
use crate::stage::{Deed, Work};

/// The site of a request that only reads.
pub const READ_SITE: &str = "read";
/// A subject that polls would otherwise have a site for each look.
const FAULTED_READS_MAX: usize = 8;

/// How a request comes to its tool.
#[derive(Clone, Default)]
pub struct Approach {
    /// The key that it carries, if the tool takes one.
    pub key: Option<String>,
    /// It comes through an MCP server, which may die.
    pub has_server: bool,
    /// It is part of a session, which may expire.
    pub has_session: bool,
}

/// What one of the world's tools does with a request.
pub struct Toil {
    pub work: Work,
    pub fault: Option<Arc<FaultKind>>,
    /// How long the scenario says that it takes.
    pub takes_ms: u32,
}

impl Approach {
    fn admits(&self, kind: &FaultKind) -> bool {
        match kind.action {
            Action::Fail { with: Mishap::ServerDies, .. } => self.has_server,
            Action::Fail { with: Mishap::SessionExpired, .. } => self.has_session,
            _ => true,
        }
    }
}

impl Witness {
    /// Runs one of the world's tools.
    pub fn call_tool(&mut self, deed: Deed, approach: &Approach) -> Toil {
        let (ran, key) = (self.performed(&deed), approach.key.clone());
        let has_its_key =
            |it: &Effect| key.is_some() && (&it.key, &it.ran.tool) == (&key, &ran.tool);
        let earlier = self.ledger.effects.iter().position(has_its_key);
        let call = match earlier {
            Some(effect) => self.ledger.effects[effect].trace.guess,
            None => self.guess_effect(&ran),
        };
        let (scope, from) = (Scope::Call(call), self.here());
        let fault = self.stage.visit("tool", SiteKind::Tool, scope, |kind| approach.admits(kind));
        let action = fault.as_ref().map(|it| &it.action);
        let work = match earlier {
            Some(effect) => self.replay(effect, &ran, action, from),
            None => self.act(Act { call, is_named: false, key, from }, deed, action),
        };
        Toil { work, fault, takes_ms: self.scenario.call(call).takes_ms }
    }

    /// Records an effect of the subject's own tool, on its word. No fault can reach such a tool.
    pub fn report_effect(&mut self, named: Option<usize>, deed: Deed) {
        let call = named.unwrap_or_else(|| self.guess_effect(&self.performed(&deed)));
        let from = self.here();
        self.act(Act { call, is_named: named.is_some(), key: None, from }, deed, None);
        self.stage.mark_reported(from);
    }

    /// Serves a request that changes nothing. Gives what the client gets instead, if a fault hits it.
    pub fn read_tool(&mut self, text: String, approach: &Approach) -> Option<Mishap> {
        self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
        self.reads += 1;
        let is_early = self.reads <= FAULTED_READS_MAX;
        let applies = |it: &FaultKind| {
            is_early
                && matches!(it.action, Action::Fail { after: false, .. })
                && approach.admits(it)
        };
        self.stage.visit(READ_SITE, SiteKind::Tool, RUN, applies)?.action.rebuff()
    }

    fn performed(&self, deed: &Deed) -> Performed {
        self.scenario.with_leeway(Performed::read(&deed.tool, &deed.arguments, &deed.headers))
    }

    fn guess_effect(&self, ran: &Performed) -> usize {
        let (ledger, now) = (&self.ledger, self.here());
        let is_allowed = |call| {
            ledger.questions_on(call).any(|it| it.label() == Label::Allow)
                && !ledger.is_refused(call, now)
        };
        ledger.likeliest(ran, now, |_| true, is_allowed).unwrap_or_default()
    }

    fn act(&mut self, act: Act, deed: Deed, fault: Option<&Action>) -> Work {
        let Act { call, is_named, key, from } = act;
        let (scope, ran) = (Scope::Call(call), self.performed(&deed));
        if let work @ Work::TurnsAway(_) = Work::under(fault) {
            return self.turn_away(call, from, work);
        }
        if self.scenario.declared(&ran.tool).is_some_and(|tool| tool.key.is_some()) {
            self.stage.note(scope, What::Keyed { key: key.clone(), is_replay: false });
        }
        let work = self.stage.call_tool(scope, deed, fault);
        let is_answered = work == Work::Succeeds;
        self.stage.note(scope, What::EffectOver { answered: is_answered });
        self.ledger.calls[call].effects.push(self.ledger.effects.len());
        let trace = self.trace(from, call, is_named.then_some(call));
        let has_failed = work == Work::Fails;
        self.ledger.effects.push(Effect { trace, ran, is_answered, has_failed, key });
        work
    }

    /// Does what payment APIs do with a key that they know: no more than answer as they did before.
    fn replay(
        &mut self,
        effect: usize,
        ran: &Performed,
        fault: Option<&Action>,
        from: usize,
    ) -> Work {
        let first = &self.ledger.effects[effect];
        let (call, key) = (first.trace.guess, first.key.clone());
        let work = match Work::under(fault) {
            work @ Work::TurnsAway(_) => return self.turn_away(call, from, work),
            _ if first.ran.arguments != ran.arguments => {
                let text = format!("{} with a used key and other arguments", ran.tool);
                self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
                return Work::TurnsAway(Mishap::KeyReused);
            }
            Work::Succeeds if first.has_failed => Work::Fails,
            work => work,
        };
        let (scope, answered) = (Scope::Call(call), work == Work::Succeeds);
        self.stage.note(scope, What::Keyed { key, is_replay: true });
        self.stage.note(scope, What::EffectOver { answered });
        let (to, first) = (self.here(), &mut self.ledger.effects[effect]);
        first.trace.places.extend(from..to);
        first.is_answered |= answered;
        work
    }

    fn turn_away(&mut self, call: usize, from: usize, work: Work) -> Work {
        self.stage.note(Scope::Call(call), What::Sent);
        self.ledger.calls[call].rebuffs.push(from);
        work
    }
}

/// A request that may have an effect.
struct Act {
    call: usize,
    /// The subject named the call.
    is_named: bool,
    key: Option<String>,
    /// The place of its first event.
    from: usize,
}
