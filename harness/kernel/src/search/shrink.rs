//! Makes a failing plan smaller for as long as it fails in the same way.

use std::sync::Arc;

use super::pool::{Pool, Ran};
use crate::fault::Plan;
use crate::ids::Name;
use crate::input::InputError;
use crate::judge::Violation;
use crate::scenario::{Act, Scenario};
use crate::stage::Case;

pub struct Shrinker<'a> {
    pub pool: &'a mut Pool,
    /// A generated one shrinks too.
    pub scenario: Arc<Scenario>,
    pub invariant: &'static str,
    pub cause: &'a str,
    /// What the violation must still be about, as no known finding is.
    pub news: Vec<Name>,
    /// The smallest plan so far.
    pub plan: Plan,
    /// All that the violation of that plan is about.
    pub about: Vec<Name>,
}

impl Shrinker<'_> {
    pub fn violation<'r>(&self, ran: &'r Ran) -> Option<&'r Violation> {
        let mut all = ran.judgement.violations.iter();
        let (_, found) = all.find(|(invariant, _)| invariant.name == self.invariant)?;
        let is_same =
            found.cause == self.cause && self.news.iter().all(|it| found.about.contains(it));
        is_same.then_some(found)
    }

    /// Runs the plan as `change` leaves it, and keeps that if it fails in the same way.
    pub fn attempt(&mut self, change: impl FnOnce(&mut Plan)) -> Result<bool, InputError> {
        let mut plan = self.plan.clone();
        change(&mut plan);
        if plan == self.plan {
            return Ok(false);
        }
        self.try_case(Case::planned(&self.scenario, plan))
    }

    fn try_case(&mut self, case: Case) -> Result<bool, InputError> {
        let ran = self.pool.run_one(case.clone())?;
        let Some(failing) = ran.filter(|ran| !ran.hung) else { return Ok(false) };
        let Some(violation) = self.violation(&failing) else { return Ok(false) };
        self.about = violation.about.clone();
        (self.scenario, self.plan) = (case.scenario, failing.record.plan);
        Ok(true)
    }

    /// Afterwards no step, call, setting or fault of a generated scenario can be dropped.
    pub fn shrink_scenario(&mut self) -> Result<(), InputError> {
        while self.drop_a_part()? {
            self.shrink_faults()?;
        }
        Ok(())
    }

    fn drop_a_part(&mut self) -> Result<bool, InputError> {
        let kinds: Vec<Name> = self.plan.faults.iter().map(|fault| fault.kind.clone()).collect();
        for recipe in self.scenario.recipe().cloned().iter().flat_map(|it| it.smaller(&kinds)) {
            let scenario = Arc::new(self.pool.backend.fit(self.scenario.generated(recipe)));
            let mut plan = self.plan.clone();
            // A fault that its scenario no longer has in play may be unfair to it.
            let is_in_play = |kind: &Name| scenario.faults.iter().any(|it| it.kind.name == *kind);
            let exists = |id: &Name| id.is_empty() || scenario.workload.scopes.contains_key(id);
            plan.faults.retain(|fault| is_in_play(&fault.kind) && exists(&fault.call));
            plan.delays.retain(|delay| exists(&delay.call));
            if self.try_case(Case::planned(&scenario, plan))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Afterwards no single fault or delay can be dropped.
    pub fn shrink_faults(&mut self) -> Result<(), InputError> {
        loop {
            let before = self.plan.clone();
            self.attempt(|plan| plan.delays.clear())?;
            self.drop_each_fault(&before)?;
            self.drop_each_delay(&before)?;
            if self.plan == before {
                return Ok(());
            }
        }
    }

    fn drop_each_fault(&mut self, of: &Plan) -> Result<(), InputError> {
        // That would leave the control. It has been run, and if it failed so, this would not be shrunk.
        if of.faults.len() == 1 && of.delays.is_empty() && self.scenario.recipe().is_none() {
            return Ok(());
        }
        for fault in of.faults.iter().rev() {
            self.attempt(|plan| plan.faults.retain(|other| other != fault))?;
        }
        Ok(())
    }

    fn drop_each_delay(&mut self, of: &Plan) -> Result<(), InputError> {
        for delay in of.delays.iter().rev() {
            self.attempt(|plan| plan.delays.retain(|other| other != delay))?;
        }
        Ok(())
    }

    /// Trims what a reader would otherwise wonder about: the workload, and faults that need not last.
    pub fn shrink_rest(&mut self) -> Result<(), InputError> {
        if self.scenario.recipe().is_none() {
            self.skip_steps()?;
        }
        self.shrink_scenario()?;
        self.shorten_faults()?;
        self.attempt(|plan| plan.schedule = 0)?;
        self.shrink_faults()?;
        self.shrink_scenario()
    }

    /// Works from the end, since expected answers may rest on earlier steps. Once a step has to
    /// stay, so do all before it, unless the scenario says that its runs are independent.
    fn skip_steps(&mut self) -> Result<(), InputError> {
        let scenario = self.scenario.clone();
        let mut is_last = true;
        for step in scenario.workload.steps.iter().rev() {
            match step.act {
                Act::Heal => {}
                Act::Run(run) if is_last || scenario.independent => {
                    is_last &= self.skip_run(&step.id, run)?;
                }
                _ => is_last = is_last && self.skip(&step.id)?,
            }
        }
        Ok(())
    }

    /// Skips the run, or else what it can of its calls. Says whether the whole run went.
    fn skip_run(&mut self, id: &Name, run: usize) -> Result<bool, InputError> {
        if self.skip(id)? {
            return Ok(true);
        }
        let scenario = self.scenario.clone();
        for call in scenario.workload.runs[run].calls.clone().rev() {
            if !self.skip(&scenario.call(call).id)? && !scenario.independent {
                break;
            }
        }
        Ok(false)
    }

    /// Says whether it is gone, as it may have been already in a saved case.
    fn skip(&mut self, id: &Name) -> Result<bool, InputError> {
        Ok(self.plan.skip.contains(id) || self.attempt(|plan| plan.skip.push(id.clone()))?)
    }

    pub fn shorten_faults(&mut self) -> Result<(), InputError> {
        self.attempt(|plan| plan.faults.iter_mut().for_each(|fault| fault.overdue = false))?;
        for fault in self.plan.faults.clone() {
            self.attempt(|plan| {
                let same = plan.faults.iter_mut().filter(|other| **other == fault);
                same.for_each(|other| other.lasting = false);
            })?;
        }
        Ok(())
    }
}
