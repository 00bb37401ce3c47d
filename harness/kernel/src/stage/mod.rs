//! The stage of one case. It decides what the gate, a tool, the approver and the model answer, and
//! which fault fires, and it writes the history. It does no I/O and never waits: a world carries
//! each request in and each answer out.

mod client;
mod faults;
mod gate;
mod misfit;
mod model;
mod parties;
mod swarm;
mod tool;

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use client::Requests;
pub use faults::Arrival;
use faults::Schedule;
use gate::Network;
pub use gate::{Delivery, Exchange, Move};
pub use misfit::{UNKNOWN_KEY, UNKNOWN_VALUE};
pub use model::{
    ARGUMENT_SITE, Draft, ModelOutput, NEAR_MISS, NextTurn, Prompt, Proposal, Reading, UNKNOWN_TOOL,
};
use model::{ModelProgress, Proposed};
pub use parties::PartyReply;
pub use swarm::{draws_a_fault, rng};
pub use tool::{ToolOutcome, ToolRequest};

use crate::fault::{Capabilities, Plan};
use crate::history::{Event, Record, What};
use crate::ids::Scope;
use crate::scenario::{Part, Scenario};

/// Room for so many is made at once, as moving a history costs more than its memory.
const EVENTS_USUAL: usize = 192;

/// One scenario under one plan.
#[derive(Clone)]
pub struct Case {
    pub scenario: Arc<Scenario>,
    pub plan: Plan,
    /// Draws faults and delays into the plan as the run reaches sites.
    pub seed: Option<u64>,
    /// Notes each site that the run reaches, for the search.
    pub explores: bool,
    /// Shares no process with another case, as a case that confirms a finding must not.
    pub starts_cold: bool,
    /// Waits longer than common timeouts before it says that the subject never ends.
    pub is_patient: bool,
}

impl Case {
    pub fn planned(scenario: &Arc<Scenario>, plan: Plan) -> Self {
        Self {
            scenario: scenario.clone(),
            plan,
            seed: None,
            explores: false,
            starts_cold: false,
            is_patient: false,
        }
    }

    pub fn cold(self) -> Self {
        Self { starts_cold: true, ..self }
    }

    /// As a finding is confirmed.
    pub fn confirming(self) -> Self {
        Self { is_patient: true, ..self.cold() }
    }

    pub fn seeded(scenario: &Arc<Scenario>, seed: u64) -> Self {
        let plan = Plan { schedule: seed as u32, ..Plan::default() };
        Self { seed: Some(seed), ..Self::planned(scenario, plan) }
    }

    /// The scenario with no fault.
    pub fn control(scenario: &Arc<Scenario>) -> Self {
        Self { explores: true, ..Self::planned(scenario, Plan::default()) }
    }
}

/// The world's time since the case began.
pub type Clock = Box<dyn Fn() -> Duration + Send>;

pub struct Stage {
    scenario: Arc<Scenario>,
    pub world: &'static Capabilities,
    clock: Clock,
    record: Record,
    schedule: Schedule,
    network: Network,
    requests: Requests,
    steps_done: Vec<usize>,
    /// For each run, and for each call.
    told: Vec<ModelProgress>,
    proposed: Vec<Proposed>,
    /// For each call, how often its tool has suspended.
    suspensions: Vec<u32>,
}

impl Stage {
    pub fn new(case: &Case, parts: &[Part], world: &'static Capabilities, clock: Clock) -> Self {
        let scenario = case.scenario.clone();
        let record = Record {
            events: Vec::with_capacity(EVENTS_USUAL),
            plan: case.plan.clone(),
            ..Record::new(scenario.clone(), parts, world.sees)
        };
        Self {
            schedule: Schedule::new(case),
            network: Network::default(),
            requests: Requests::default(),
            steps_done: Vec::new(),
            told: vec![ModelProgress::default(); scenario.workload.runs.len()],
            proposed: vec![Proposed::default(); scenario.workload.calls.len()],
            suspensions: vec![0; scenario.workload.calls.len()],
            scenario,
            world,
            clock,
            record,
        }
    }

    pub fn scenario(&self) -> &Arc<Scenario> {
        &self.scenario
    }

    pub fn events(&self) -> &[Event] {
        &self.record.events
    }

    pub fn now(&self) -> Duration {
        (self.clock)()
    }

    /// Drops the events from this place on, but for those that are `kept`.
    pub fn forget_events(&mut self, from: usize, is_kept: impl Fn(&What) -> bool) {
        let later = self.record.events.split_off(from);
        self.record.events.extend(later.into_iter().filter(|event| is_kept(&event.what)));
    }

    pub fn note(&mut self, scope: Scope, what: What) {
        self.record.events.push(Event { at: (self.clock)(), scope, what, is_reported: false });
    }

    /// Marks the events from this place on as resting on the subject's word.
    pub fn mark_reported(&mut self, from: usize) {
        self.record.events[from..].iter_mut().for_each(|event| event.is_reported = true);
    }

    /// Takes a step that may change the expected answers. Says whether it was yet to be taken.
    pub fn take_step(&mut self, number: usize) -> bool {
        let is_new = !self.steps_done.contains(&number);
        if is_new {
            self.steps_done.push(number);
            self.note(Scope::Process, What::Step(number));
        }
        is_new
    }

    /// Ends a case from outside its world, where the clock cannot be read.
    pub fn abandon(&mut self, why: String) -> Record {
        let at = self.record.events.last().map(|event| event.at).unwrap_or_default();
        let (scope, what) = (Scope::Process, What::Overran(why));
        self.record.events.push(Event { at, scope, what, is_reported: false });
        self.finish()
    }

    pub fn finish(&mut self) -> Record {
        let spent = Record::new(self.scenario.clone(), &[], self.world.sees);
        let mut record = std::mem::replace(&mut self.record, spent);
        let planned = std::mem::take(&mut record.plan.faults);
        (record.plan.faults, record.missed) = self.schedule.close(planned);
        record
    }

    /// The calls that the plan does not skip.
    fn kept(&self, calls: &[usize]) -> Vec<usize> {
        let is_kept = |call: &usize| !self.record.plan.skip.contains(&self.scenario.call(*call).id);
        calls.iter().copied().filter(is_kept).collect()
    }
}
