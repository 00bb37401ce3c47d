//! Each case of a command is dear, so two sorts of fault are played only in part, unless the search is full.
//!
//! A database makes a hundred changes to its files in one run. A kill is played at every change but those
//! amid a transaction, the other faults at some, and two kills wait for a deeper search.
//!
//! Most faults test the loop and not the tool. A tool whose calls go as another's do gets only its own.

use super::space::Space;
use crate::attribution::FILE_SITE;
use crate::fault::{Action, Disruption, Fault, FaultKind, SiteKind};
use crate::history::Reached;

/// One of each sort that gates' clients tell apart, since a tool may handle the gate's answer itself.
const GATE_SAMPLES: [&str; 7] =
    ["refusal", "refusal-503", "bare-502", "reset", "hang", "portal-html", "empty-object"];
/// A tool's own code cannot tell each of these from a fault that is played.
const LIKE_OTHERS: [&str; 3] = ["tool-502", "tool-reset", "slow-tool"];
/// Up to this many changes, every fault is played at each.
const FEW_CHANGES: u32 = 32;
const SAMPLES: u32 = 8;

impl Space {
    /// How many changes the control made to its files, if those are too many for every fault.
    pub fn many_changes(&self) -> Option<u32> {
        let changes = self.sites[..self.control_sites].iter().filter(|it| it.at.site == FILE_SITE);
        let count = changes.map(|site| site.at.attempt).max()?;
        (count > FEW_CHANGES && !self.scenario.is_full).then_some(count)
    }

    pub fn is_thinned_out(&self, site: &Reached, kind: &FaultKind) -> bool {
        if self.scenario.subject.is_like_another {
            let is_of_later_call =
                self.scenario.workload.calls.iter().skip(1).any(|it| it.id == site.at.call);
            return is_of_later_call || !is_tools_own(site, kind);
        }
        let is_at_file = site.at.site == FILE_SITE;
        let Some(changes) = is_at_file.then(|| self.many_changes()).flatten() else { return false };
        let samples = match kind.action.disruption() {
            Some(Disruption::Kill { after: false }) => {
                return self.amid_transactions.contains(&site.at.attempt);
            }
            // A kill after one change finds the files as a kill before the next does.
            Some(Disruption::Kill { after: true }) if self.kills_before(site) => 1,
            // The gap between a check and its claim may be only a few changes wide.
            Some(Disruption::Twin { pauses: false }) => FEW_CHANGES,
            _ => SAMPLES,
        };
        !is_sampled(site.at.attempt, changes, samples)
    }

    fn kills_before(&self, site: &Reached) -> bool {
        let mut kinds = site.faults.iter().map(|it| &self.scenario.faults[usize::from(*it)].kind);
        kinds.any(|kind| kind.action.disruption() == Some(Disruption::Kill { after: false }))
    }

    /// Whether the plan has two kills or twins, and is left to the seeds and to `--full`.
    pub fn is_left_for_later(&self, plan: &[Fault]) -> bool {
        let kinds = plan.iter().filter_map(|fault| self.scenario.dialect.fault(&fault.kind));
        let begins_a_life = |disruption: &Disruption| {
            disruption.is_deadly() || matches!(disruption, Disruption::Twin { .. })
        };
        kinds.filter_map(|kind| kind.action.disruption()).filter(begins_a_life).count() > 1
            && !self.scenario.is_full
            && !self.scenario.is_users()
    }
}

fn is_tools_own(site: &Reached, kind: &FaultKind) -> bool {
    match (site.kind, &kind.action) {
        (at, Action::Cancel) => at == SiteKind::Tool,
        (SiteKind::Model, action) => matches!(action, Action::Misfit(_) | Action::OmitArgument),
        (SiteKind::Wire, _) => site.at.attempt == 1 && GATE_SAMPLES.contains(&kind.name.as_str()),
        _ => !LIKE_OTHERS.contains(&kind.name.as_str()),
    }
}

/// The samples are spread evenly from 1 to `count`, and the last is among them.
fn is_sampled(number: u32, count: u32, samples: u32) -> bool {
    number <= count && number * samples / count != (number - 1) * samples / count
}

#[test]
fn samples_are_spread_evenly_up_to_the_last() {
    let sampled = |count, samples| -> Vec<u32> {
        (1..200).filter(|number| is_sampled(*number, count, samples)).collect()
    };
    assert_eq!(sampled(100, 4), [25, 50, 75, 100]);
    assert_eq!(sampled(10, 3), [4, 7, 10]);
    assert_eq!(sampled(3, 3), [1, 2, 3]);
}
