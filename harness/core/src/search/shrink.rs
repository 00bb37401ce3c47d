//! Makes a failing plan smaller for as long as it fails in the same way.

use std::sync::Arc;

use super::pool::{Pool, Ran};
use crate::InputError;
use crate::invariants::Violation;
use crate::plan::Plan;
use crate::recorder::Case;
use crate::scenario::{Act, Scenario};

pub struct Shrinker<'a> {
    pub pool: &'a mut Pool,
    pub scenario: &'a Arc<Scenario>,
    pub invariant: &'static str,
    pub cause: &'a str,
    /// The smallest plan so far.
    pub plan: Plan,
}

impl Shrinker<'_> {
    pub fn violation<'r>(&self, ran: &'r Ran) -> Option<&'r Violation> {
        let mut all = ran.judgement.violations.iter();
        all.find(|(invariant, found)| invariant.name == self.invariant && found.cause == self.cause)
            .map(|(_, found)| found)
    }

    /// Runs the plan as `change` leaves it, and keeps that if it fails in the same way.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Plan)) -> Result<bool, InputError> {
        let mut plan = self.plan.clone();
        change(&mut plan);
        if plan == self.plan {
            return Ok(false);
        }
        let ran = self.pool.run_one(Case::planned(self.scenario, plan))?;
        let failing = ran.filter(|ran| !ran.hung && self.violation(ran).is_some());
        Ok(failing.map(|ran| self.plan = ran.record.plan).is_some())
    }

    /// Afterwards no single fault or delay can be dropped.
    pub fn shrink_faults(&mut self) -> Result<(), InputError> {
        loop {
            let before = self.plan.clone();
            self.attempt(|plan| plan.delays.clear())?;
            // The control has been run, and if it failed so, no other case would be shrunk.
            for fault in before
                .faults
                .iter()
                .rev()
                .filter(|_| before.faults.len() > 1 || !before.delays.is_empty())
            {
                self.attempt(|plan| plan.faults.retain(|other| other != fault))?;
            }
            for delay in before.delays.iter().rev() {
                self.attempt(|plan| plan.delays.retain(|other| other != delay))?;
            }
            if self.plan == before {
                return Ok(());
            }
        }
    }

    /// Trims what a reader would otherwise wonder about: the workload, and faults that need not last.
    pub fn shrink_rest(&mut self) -> Result<(), InputError> {
        let workload = &self.scenario.workload;
        // Expected answers may rest on earlier steps, unless the scenario says that they do not.
        let mut is_tail = true;
        for step in workload.steps.iter().rev().filter(|step| !matches!(step.act, Act::Heal)) {
            let skip = |id: &crate::Name| {
                let id = id.clone();
                move |plan: &mut Plan| plan.skip.extend((!plan.skip.contains(&id)).then_some(id))
            };
            let Act::Run(run) = step.act else {
                is_tail = is_tail && self.attempt(skip(&step.id))?;
                continue;
            };
            if (is_tail || self.scenario.independent) && !self.attempt(skip(&step.id))? {
                for call in workload.runs[run].calls.clone().rev() {
                    is_tail &= (is_tail || self.scenario.independent)
                        && self.attempt(skip(&workload.calls[call].id))?;
                }
                is_tail = false;
            }
        }
        for fault in self.plan.faults.clone() {
            self.attempt(|plan| {
                plan.faults
                    .iter_mut()
                    .filter(|one| **one == fault)
                    .for_each(|one| one.lasting = false)
            })?;
        }
        self.attempt(|plan| plan.schedule = 0)?;
        self.shrink_faults()
    }
}
