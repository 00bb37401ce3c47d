//! Tells a retry from the first request of an identical call.

use super::questions::{Permit, is_leave};
use crate::attribution::log::{CallLog, Effect};
use crate::fault::Label;
use crate::scenario::Scenario;

/// An effect, and the call that it repeats.
pub(super) struct Retry {
    pub effect: usize,
    pub call: usize,
}

impl CallLog {
    /// An effect that was tied to a call which nobody had let run, though it follows the lost reply of an
    /// identical call that was allowed. Either way a rule is broken, but only the repeat is certain.
    pub(super) fn mistaken_retry(&self, permits: &[Permit], scenario: &Scenario) -> Option<Retry> {
        self.indexes().find_map(|call| {
            let effect = *self.calls[call].effects.first()?;
            let twin = self.twin_retried_by(&self.effects[effect], call)?;
            let at = self.effects[effect].refs.at();
            let of = |call| permits.iter().filter(move |it| it.call == call);
            let mut allows = of(twin).map(|it| &self.questions[it.question]);
            let lacks_leave = allows.any(|allow| {
                let mut own = of(call).map(|it| &self.questions[it.question]);
                allow.label_at(at) == Label::Allow
                    && !own.any(|it| it.site == allow.site && is_leave(it, at, scenario))
            });
            lacks_leave.then(|| Retry { effect, call: self.calls[twin].step_of.unwrap_or(twin) })
        })
    }

    /// The identical call whose request just before went unanswered, with nobody asked in between.
    fn twin_retried_by(&self, again: &Effect, call: usize) -> Option<usize> {
        let at = again.refs.at();
        let is_same = |it: &&Effect| it.refs.at() < at && it.ran.tool == again.ran.tool;
        let twins =
            self.indexes().filter(|&it| it != call && self.calls[it].is_exactly(&again.ran));
        let last_of = |twin: usize| {
            let mut effects = self.calls[twin].effects.iter().map(|&it| &self.effects[it]);
            Some((twin, effects.rfind(is_same)?))
        };
        let (twin, last) = twins.filter_map(last_of).max_by_key(|(_, it)| it.refs.at())?;
        let is_between = |place: usize| (last.refs.at()..at).contains(&place);
        let has_moved_on = self.rounds.iter().copied().any(is_between)
            || self.questions.iter().any(|it| is_between(it.refs.at()));
        (!last.is_answered && !has_moved_on && !again.refs.is_named).then_some(twin)
    }
}
