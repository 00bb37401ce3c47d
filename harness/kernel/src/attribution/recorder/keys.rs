//! Does what payment APIs do with a key that they know: no more than answer as they did before.

use std::time::Duration;

use super::Recorder;
use super::tools::ToolChannel;
use crate::attribution::log::Effect;
use crate::attribution::payload::Invocation;
use crate::fault::{Action, ReplyError};
use crate::history::What;
use crate::ids::Scope;
use crate::stage::ToolOutcome;

const KEY_LASTS: Duration = Duration::from_hours(24);

impl Recorder {
    /// The earlier effect whose key this request has.
    pub(super) fn effect_under_key(
        &self,
        ran: &Invocation,
        channel: &ToolChannel,
    ) -> Option<usize> {
        let shares_keys = |it: &Effect| {
            it.ran.tool == ran.tool || it.key_scope.is_some() && it.key_scope == channel.key_scope
        };
        let has_key = |it: &Effect| it.key.is_some() && it.key == channel.key && shares_keys(it);
        self.log.effects.iter().rposition(|it| has_key(it) && !self.has_lapsed(it))
    }

    /// The day that the world lets pass between two lives is not the subject's doing.
    fn has_lapsed(&self, first: &Effect) -> bool {
        let since = &self.stage.events()[first.refs.at()..];
        let began =
            since.iter().rfind(|it| matches!(it.what, What::Life { .. })).unwrap_or(&since[0]);
        self.stage.now().saturating_sub(began.at) > KEY_LASTS
    }

    pub(super) fn replay(
        &mut self,
        effect: usize,
        ran: &Invocation,
        fault: Option<&Action>,
        from: usize,
    ) -> ToolOutcome {
        let first = &self.log.effects[effect];
        let (call, key, has_failed) = (first.refs.guess, first.key.clone(), first.has_failed);
        let work = match ToolOutcome::under(fault) {
            work @ ToolOutcome::TurnsAway(_) => return self.turn_away(call, from, work),
            ToolOutcome::Succeeds if has_failed => ToolOutcome::Fails,
            work => work,
        };
        if let Some(error) = self.conflict(effect, ran) {
            let text = format!("{}, which is told that {}", ran.tool, error.message());
            self.stage.note(Scope::Process, What::Aside { peer: "tool", text });
            return ToolOutcome::TurnsAway(error);
        }
        let (scope, answered) = (Scope::Call(call), work == ToolOutcome::Succeeds);
        self.stage.note(scope, What::Keyed { key, is_replay: true });
        self.stage.note(scope, What::EffectOver { answered });
        let (to, first) = (self.here(), &mut self.log.effects[effect]);
        first.refs.places.extend(from..to);
        first.is_answered |= answered;
        work
    }

    /// A request that waits in a queue lands once another has met it there.
    fn conflict(&mut self, effect: usize, ran: &Invocation) -> Option<ReplyError> {
        let first = &mut self.log.effects[effect];
        if (&first.ran.tool, &first.ran.arguments) != (&ran.tool, &ran.arguments) {
            return Some(ReplyError::KeyReused);
        }
        let is_under_way =
            std::mem::take(&mut first.is_queued) || self.stage.now() < first.busy_until;
        is_under_way.then_some(ReplyError::KeyInUse)
    }
}
