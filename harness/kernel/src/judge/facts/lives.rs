//! What a durable command can know, and so what it owes, after it was killed.

use super::{History, pick};
use crate::fault::{Action, Disruption, SiteKind};
use crate::history::{Ending, Fired, LifeEvent, What};
use crate::scenario::Origin;

impl History<'_> {
    /// When the life that is the latest at `at` began.
    pub fn born_by(&self, at: usize) -> usize {
        self.births.iter().rfind(|birth| **birth <= at).copied().unwrap_or(0)
    }

    /// Whether a twin has been started by then. A repeated request may have the run beside the first.
    pub fn has_twin_by(&self, at: usize) -> bool {
        let mut births = self.listed(&self.births).filter(|(birth, _)| *birth <= at);
        births.any(|(_, what)| !matches!(what, What::Life { turn: LifeEvent::Begins, .. }))
    }

    /// Whether the run was last begun by a repeated request.
    pub fn is_redelivered_at(&self, at: usize) -> bool {
        matches!(self.events[self.born_by(at)].what, What::Client { .. })
    }

    /// Whether it was started again after kills or a full disk, and met nothing else but allows.
    pub fn was_only_cut_off(&self) -> bool {
        let is_refused =
            |call| self.says(call, self.events.len() - 1).objections().any(|it| it.refused);
        self.births.len() > 1
            && !self.faults.is_empty()
            && self.faults.iter().all(|(_, fired)| cuts_off(fired))
            && !self.calls().any(is_refused)
            && self.visits.iter().all(|visit| matches!(visit.ending, Some(Ending::Exited(_))))
    }

    /// Whether the life that is the latest at `at` may never have learned of the event at `earlier`.
    pub fn may_not_know(&self, earlier: usize, at: usize) -> bool {
        let was_cut_off =
            || self.faults.iter().any(|(fault, fired)| *fault < at && cuts_off(fired));
        self.has_twin_by(at) || earlier < self.born_by(at) && was_cut_off()
    }

    /// Whether it was started again on a damaged file, and met nothing else.
    pub fn was_only_damaged(&self) -> bool {
        self.births.len() > 1
            && matches!(self.faults[..], [(_, only)] if matches!(only.kind.action, Action::Damage(_)))
    }

    /// Whether a fault hit a file. What the subject reports of its store may then lag behind it.
    pub fn was_hit_at_a_file(&self) -> bool {
        let is_at_file =
            |fired: &Fired| matches!(fired.site_kind, SiteKind::FileWrite | SiteKind::FileOther);
        !self.births.is_empty() && self.faults.iter().any(|(_, fired)| is_at_file(fired))
    }

    /// Whether a life ended when the call, or another that it may wait for, could have been at its tool.
    pub fn is_in_doubt(&self, call: usize) -> bool {
        let end_after = |(fault, _): &(usize, _)| {
            let later = self.all().skip(*fault);
            pick!(later, What::Life { turn: LifeEvent::Ends(_), .. } => ()).next()
        };
        self.faults.iter().filter_map(end_after).any(|(end, ())| {
            let is_settled = |other: usize| {
                other != call && self.was_killed_asking(call, end) && self.has_answer(other, end)
            };
            self.calls().any(|other| self.is_cleared(other, end) && !is_settled(other))
        })
    }

    /// The calls that it left undone, as it could not know whether they had run.
    pub fn skipped_in_doubt(&self) -> impl Iterator<Item = usize> {
        let calls = if self.was_only_cut_off() { self.calls() } else { 0..0 };
        calls.filter(|&call| {
            let is_planned = self.scenario.call(call).origin != Origin::Unplanned;
            is_planned && self.effects_of(call).next().is_none() && self.is_in_doubt(call)
        })
    }

    /// Whether nothing stood between the call and its tool by then.
    fn is_cleared(&self, call: usize, at: usize) -> bool {
        let is_known =
            self.scenario.call(call).origin != Origin::Scripted || self.was_made(call, at);
        is_known && self.says(call, at).objections().next().is_none()
    }

    fn has_answer(&self, call: usize, by: usize) -> bool {
        self.of_call_between(call, 0, by)
            .any(|(_, it)| matches!(it, What::EffectOver { answered: true }))
    }

    fn was_killed_asking(&self, call: usize, end: usize) -> bool {
        let is_at_question =
            |fired: &Fired| matches!(fired.site_kind, SiteKind::Wire | SiteKind::Approver);
        let mut faults = self.faults_on(call, self.born_by(end), end).map(|(_, fired)| fired);
        faults.any(|fired| {
            is_at_question(fired)
                && fired.kind.action.disruption().is_some_and(Disruption::is_deadly)
        })
    }
}

fn cuts_off(fired: &Fired) -> bool {
    let action = &fired.kind.action;
    action.disruption().is_some_and(Disruption::is_deadly) || matches!(action, Action::DiskFull)
}
