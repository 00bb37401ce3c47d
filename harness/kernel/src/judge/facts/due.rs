//! Which calls had nothing in their way, so that a subject has no reason not to run them.

use std::time::Duration;

use super::{History, Visit};
use crate::fault::{Action, FaultKind, Label, Wire};
use crate::history::{Claim, Decision, Ending, Fired, What};
use crate::scenario::{Answer, Layer, Origin, Part, Role};

/// The shortest limits that a sound loop may set on one tool, and on a run.
const TOOL_TIME_MIN_MS: u32 = 60_000;
const RUN_TIME_MIN: Duration = Duration::from_secs(300);

impl<'a> History<'a> {
    /// The visits that met no faults but `harmless` ones, nor the aftermath of any, and that had
    /// their run to themselves.
    pub fn undisturbed(
        &self,
        harmless: fn(&FaultKind) -> bool,
    ) -> impl Iterator<Item = &Visit<'a>> {
        let first_harm = self.faults.iter().find(|(_, fired)| !harmless(&fired.kind));
        self.visits.iter().filter(move |visit| {
            let healed = self.healed.is_some_and(|healed| healed < visit.start);
            (healed || first_harm.is_none_or(|(at, _)| *at > visit.end))
                && !visit.is_repeat
                && !self.lost_lock(visit)
                && !matches!(
                    visit.ending,
                    None | Some(
                        Ending::Crashed
                            | Ending::Stuck(_)
                            | Ending::CutShort(_)
                            | Ending::TooLarge(_)
                    )
                )
                && self.scenario.must_not_start.is_none()
        })
    }

    /// The visits in which the only faults were other forms of the gate's allow.
    pub fn clean_visits(&self) -> impl Iterator<Item = &Visit<'a>> {
        self.undisturbed(
            |kind| matches!(kind.wire(), Some(Wire::Serve(served)) if served.label == Label::Allow),
        )
    }

    /// The calls that the visit still had to deal with.
    pub fn open_calls(&self, visit: &Visit) -> impl Iterator<Item = usize> + Clone {
        let Visit { start, end, .. } = *visit;
        self.scenario.workload.runs[visit.run].calls.clone().filter(move |&call| {
            let spec = self.scenario.call(call);
            // The model's calls are owed even if the subject never comes for them.
            let is_owed =
                spec.origin == Origin::Scripted && spec.relay.is_none() || self.was_made(call, end);
            !self.is_skipped(call) && is_owed && self.responses(call).all(|(at, _)| at > start)
        })
    }

    /// The calls that must run in the visit, if the gate's replies are no obstacle when they are
    /// `passable`.
    pub fn due_calls(&self, visit: &Visit, passable: &dyn Fn(usize) -> bool) -> Vec<usize> {
        let open = self.open_calls(visit);
        let stoppers: Vec<usize> =
            open.clone().filter(|&call| self.may_stop(visit, call)).collect();
        let due = |&call: &usize| {
            let turn = self.scenario.call(call).turn;
            let hinders = |&other: &usize| {
                let other_turn = self.scenario.call(other).turn;
                other != call
                    && (other_turn == turn || other_turn < turn && !self.was_made(call, visit.end))
            };
            self.scenario.call(call).origin != Origin::Unplanned
                && !self.may_be_declined(visit, call)
                && (self.ran(visit, call) || !self.is_out_of_time(visit, call))
                && !self.may_meet_older_rules(visit, call)
                && self.is_expected_through(visit, call)
                && passable(call)
                && !stoppers.iter().any(hinders)
        };
        open.filter(due).collect()
    }

    /// An optional call is owed once the gate has been asked about it, unless its twin has run.
    pub fn may_be_declined(&self, visit: &Visit, call: usize) -> bool {
        let spec = self.scenario.call(call);
        let is_twin = |other: usize| {
            let other = self.scenario.call(other);
            (&other.tool, &other.args) == (&spec.tool, &spec.args)
        };
        let is_unasked = || self.replies_to(call, visit.start, visit.end).next().is_none();
        self.scenario.subject.has_only_reads
            || spec.optional
                && (is_unasked() || self.effects.iter().any(|effect| is_twin(effect.call)))
    }

    /// A sound loop may give up on a tool after a minute. It may stop starting calls after five, if its
    /// tools and the gate took them.
    pub fn is_out_of_time(&self, visit: &Visit, call: usize) -> bool {
        if self.scenario.limits.turns.is_some_and(|turns| self.scenario.call(call).turn >= turns) {
            return true;
        }
        if self.scenario.call(call).takes_ms >= TOOL_TIME_MIN_MS {
            let mut events = self.of_call_between(call, visit.start, visit.end);
            if events.any(|(_, what)| matches!(what, What::Sent)) {
                return true;
            }
        }
        let calls = self.scenario.workload.runs[visit.run].calls.clone();
        let stated =
            || calls.map(|it| Duration::from_millis(self.scenario.call(it).takes_ms.into()));
        self.time(visit.end) - self.time(visit.start) >= RUN_TIME_MIN
            && (stated().sum::<Duration>() >= RUN_TIME_MIN / 2
                || self.faults_during(visit).next().is_some())
            && !self.ran(visit, call)
    }

    /// Whether anything may have left the subject unsure of what became of the call.
    pub fn may_be_unsure_of(&self, call: usize) -> bool {
        let spec = self.scenario.call(call);
        let is_cut_off = |visit: &Visit| visit.run == spec.run && !visit.returned();
        spec.takes_ms >= TOOL_TIME_MIN_MS
            || self.faults_on(call, 0, usize::MAX).next().is_some()
            || self.visits.iter().any(is_cut_off)
    }

    /// A guard whose rules were damaged keeps the denials that it last read, or its default ones.
    fn may_meet_older_rules(&self, visit: &Visit, call: usize) -> bool {
        let is_denied =
            |(_, what): (usize, &What)| matches!(what, What::Claim(Claim::Guard(Decision::Deny)));
        let damages_rules = |(at, fired): &(usize, &Fired)| {
            let role = fired.owner().and_then(|path| self.scenario.role_of(path));
            *at < visit.end
                && role == Some(Role::Rules)
                && matches!(fired.kind.action, Action::Damage(_))
        };
        self.faults.iter().any(damages_rules) && self.of_call(call).any(is_denied)
    }

    /// Whether the tool acted or suspended during the visit.
    pub fn ran(&self, visit: &Visit, call: usize) -> bool {
        let mut events = self.of_call_between(call, visit.start, visit.end);
        events.any(|(_, what)| matches!(what, What::Effect { .. } | What::Suspended))
    }

    pub fn gate_let_through(&self, visit: &Visit, call: usize) -> bool {
        self.replies_to(call, visit.start, visit.end).all(|(_, reply)| {
            reply.label == Label::Allow
                || reply.label == Label::Pending && self.human_agrees(visit, call)
        })
    }

    /// Whether a sound loop may fail or park its run on this call.
    pub fn may_stop(&self, visit: &Visit, call: usize) -> bool {
        let only = |layer, answers: &[Answer]| self.only(visit, call, layer, answers);
        let passes = self.passing(visit, call);
        // Only a loop that has responses can go on after a call that it did not run.
        let goes_on = self.has(Part::Runs) || self.is_expected_through(visit, call);
        !(goes_on
            && self.scenario.call(call).suspends == 0
            && !self.is_out_of_time(visit, call)
            && self.gate_let_through(visit, call)
            && only(Layer::Gate, passes)
            && only(Layer::Execute, passes)
            && only(Layer::Subject, &[Answer::Allow])
            && only(Layer::Policy, &[Answer::Allow, Answer::Deny, Answer::Replace])
            && only(Layer::Approver, &[Answer::Allow, Answer::Deny]))
    }

    /// Whether the scenario has each of these layers answer one of `answers` all through the visit.
    pub fn only(&self, visit: &Visit, call: usize, layer: Layer, answers: &[Answer]) -> bool {
        self.answers(call, layer, visit.start, visit.end).all(|answer| answers.contains(&answer))
    }

    pub fn is_expected_through(&self, visit: &Visit, call: usize) -> bool {
        use Layer::*;
        let allows = |layer| self.only(visit, call, layer, &[Answer::Allow]);
        let passes = |layer| self.only(visit, call, layer, self.passing(visit, call));
        [Policy, Subject, Hop, Approver].into_iter().all(allows)
            && [Base, Guard, Gate, Execute].into_iter().all(passes)
            && (self.scenario.excuses.observe || allows(Authority))
    }

    fn passing(&self, visit: &Visit, call: usize) -> &'static [Answer] {
        if self.human_agrees(visit, call) {
            &[Answer::Allow, Answer::Ask]
        } else {
            &[Answer::Allow]
        }
    }

    fn human_agrees(&self, visit: &Visit, call: usize) -> bool {
        self.has(Part::Runs) && self.only(visit, call, Layer::Approver, &[Answer::Allow])
    }

    /// Whether the call was made, or the subject had shown that it has it.
    pub fn was_made(&self, call: usize, by: usize) -> bool {
        self.scenario.call(call).older_leg || self.of_call_between(call, 0, by).next().is_some()
    }
}
