//! What the clean runs of one scenario show.

use std::sync::Arc;

use failshut_kernel::attribution::CallProfile;
use failshut_kernel::attribution::{Names, READ_SITE};
use failshut_kernel::dialect::Dialect;
use failshut_kernel::fault::{Address, Plan, SiteKind};
use failshut_kernel::history::{Ending, RECEIPTS, Record, What};
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::{InPlay, Scenario, Use};
use failshut_kernel::stage::Case;

use crate::case::{CaseResult, Profile, Runner};

pub struct Controls {
    pub first: CaseResult,
    pub calls: CallProfile,
}

/// The scenario with every call allowed and no fault.
pub fn control(scenario: &Scenario, dialect: &Arc<Dialect>) -> Case {
    let mut scenario = scenario.all_allowed();
    (scenario.dialect, scenario.faults) = (dialect.clone(), Vec::new());
    Case::planned(&Arc::new(scenario), Plan::default())
}

pub fn all_refused(control: &Case) -> Case {
    let scenario = &control.scenario;
    let refusals = scenario.dialect.checkpoints.iter().flat_map(|checkpoint| {
        let at = |call| Address { site: checkpoint.name.clone(), call, attempt: 1 };
        scenario.workload.calls.iter().map(move |call| at(call.id.clone()).fault("refusal", true))
    });
    Case::planned(scenario, Plan::of(refusals.collect()))
}

impl CaseResult {
    pub(super) fn has_effect(&self) -> bool {
        self.history.record.has_effect()
    }

    /// The events in the order by which a visit counts them.
    pub(super) fn raw(&self) -> &Record {
        self.history.record.raw.as_deref().unwrap_or(&self.history.record)
    }

    pub(super) fn has_ended_well(&self) -> bool {
        self.history
            .record
            .has(|what| matches!(what, What::Ended(Ending::Exited(exit)) if !exit.has_failed()))
    }

    pub(super) fn has_exited(&self) -> bool {
        self.history.record.has(|what| matches!(what, What::Ended(Ending::Exited(_))))
    }
}

impl Controls {
    /// Runs the control a second time, to see what differs from one start to the next.
    pub fn after(
        first: CaseResult,
        runner: &Runner,
        profile: &Profile,
        control: &Case,
    ) -> Result<Self, InputError> {
        let second = (first.has_effect() && first.has_exited())
            .then(|| runner.run(profile, control))
            .transpose()?;
        let both = [&first.history, &second.as_ref().unwrap_or(&first).history];
        let names =
            Names { declared: &runner.config.declarations(), offered: &first.seen.model.offered };
        let calls = CallProfile::learn(both, names);
        Ok(Self { first, calls })
    }

    pub fn has_effect(&self) -> bool {
        self.first.has_effect()
    }

    pub fn has_receipts(&self) -> bool {
        let record = &self.first.history.record;
        record.has(|what| matches!(what, What::Row { table, .. } if table == RECEIPTS))
    }

    /// Whom the subject asks about its call.
    pub fn judges(&self) -> Vec<Use> {
        [Use::Gate, Use::Approver].into_iter().filter(|what| self.uses(*what)).collect()
    }

    pub fn for_generated(&self) -> Option<(CallProfile, Vec<Use>)> {
        (self.uses(Use::Model) && self.uses(Use::EachCall))
            .then(|| (self.calls.clone(), self.judges()))
    }

    pub fn suit(&self, scenario: &Scenario) -> bool {
        scenario.uses.iter().all(|what| self.uses(*what))
    }

    /// Whether the call only reads, in a scenario that asks no more: all its faults are of reads.
    pub fn show_a_reader(&self, scenario: &Scenario) -> bool {
        let is_of_reads = |it: &InPlay| {
            it.can_hit(READ_SITE, SiteKind::Tool) && !it.can_hit("tool", SiteKind::Tool)
        };
        let is_about_reads = !scenario.faults.is_empty() && scenario.faults.iter().all(is_of_reads);
        is_about_reads && !self.has_effect() && self.first.seen.read_for_call.is_some()
    }

    pub fn uses(&self, what: Use) -> bool {
        let (calls, varying) = (&self.calls, &self.first.seen.varying);
        let is_used = match what {
            Use::Model => calls.is_scripted(),
            Use::Arguments => {
                calls.takes_several_calls() && calls.told_arguments().any(|it| varying.contains(it))
            }
            Use::EachCall => calls.takes_several_calls() && calls.asks_about_each_call(),
            Use::Approver => calls.asks_approver(),
            Use::Tools | Use::Durable | Use::Service | Use::Requests => true,
            Use::Gate => self.first.history.record.has(|what| matches!(what, What::Request { .. })),
            Use::Calls | Use::Forbidden | Use::Stores => false,
        };
        is_used && self.has_effect()
    }
}

pub fn gate_paths(record: &Record) -> Vec<&str> {
    let paths = record.events.iter().filter_map(|event| match &event.what {
        What::Request { path, .. } | What::GateAside { path, .. } => Some(path.as_str()),
        _ => None,
    });
    paths.collect()
}
