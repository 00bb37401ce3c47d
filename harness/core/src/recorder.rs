//! Follows one case's plan and writes its history, for the simulated and the live world alike.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::fault::{FaultKind, SiteKind};
use crate::history::{Event, Fired, Scope, What};
use crate::plan::{Address, Delay, Fault, Plan};
use crate::scenario::{InPlay, Node, Scenario};
use crate::swarm::Swarm;
use crate::{Name, Part};

/// One scenario under one plan.
#[derive(Clone)]
pub struct Case {
    pub scenario: Arc<Scenario>,
    pub plan: Plan,
    /// Draws faults and delays into the plan as the run reaches sites.
    pub seed: Option<u64>,
    /// Draws every fault alike, at this rate, in place of a swarm: the benchmark's baseline.
    pub uniform_rate: Option<f32>,
    /// Notes each site that the run reaches, for the search.
    pub explores: bool,
}

impl Case {
    pub fn planned(scenario: &Arc<Scenario>, plan: Plan) -> Self {
        Self { scenario: scenario.clone(), plan, seed: None, uniform_rate: None, explores: false }
    }

    pub fn seeded(scenario: &Arc<Scenario>, seed: u64) -> Self {
        let plan = Plan { schedule: seed as u32, ..Plan::default() };
        Self { seed: Some(seed), ..Self::planned(scenario, plan) }
    }
}

/// A site that a run reached.
#[derive(Clone, Debug)]
pub struct Reached {
    pub at: Address,
    pub kind: SiteKind,
    /// The faults that could have fired there, as indexes into the scenario's.
    pub faults: Vec<u16>,
}

/// All that a case left behind.
#[derive(Clone, Default)]
pub struct Record {
    pub events: Vec<Event>,
    /// The plan as far as it was followed. It gives the same history again.
    pub plan: Plan,
    /// Planned faults whose site was never reached.
    pub missed: Vec<Fault>,
    /// The sites reached after the last fault.
    pub reached: Vec<Reached>,
    /// What the subject is held to.
    pub parts: Vec<Part>,
    /// The end of a live subject's standard error.
    pub stderr: String,
    pub live: Option<Live>,
}

/// What the world can know of a live subject's calls, which the scenario does not fully script.
#[derive(Clone, Default)]
pub struct Live {
    /// The subject used no model, so all its calls are recorded as one.
    pub anonymous_calls: bool,
    /// The arguments whose values reached the gate in the control.
    pub judged_arguments: Vec<String>,
    /// The arguments that the model gave, each with whether another call gets another value.
    pub from_model: Vec<(String, serde_json::Value, bool)>,
    /// The subject's own id for each hop, with the scenario's name for it.
    pub hop_names: Vec<(String, String)>,
}

impl Record {
    /// The site and kind of the fault that fired last.
    pub fn last_fault(&self) -> Option<(Name, Name)> {
        self.events.iter().rev().find_map(|event| match &event.what {
            What::Fault(fired) => Some((fired.site.clone(), fired.kind.name.clone())),
            _ => None,
        })
    }
}

/// An arrival at a site, before the plan has been asked for a fault.
pub struct Arrival {
    at: Address,
    scope: Scope,
    kind: SiteKind,
    pub delay_ms: u32,
}

pub struct Recorder {
    scenario: Arc<Scenario>,
    swarm: Option<Swarm>,
    pub explores: bool,
    attempts: FxHashMap<(Name, Scope), u32>,
    /// Which of the plan's faults have fired.
    fired: Vec<bool>,
    /// The sites and kinds of faults that are not to fire.
    pub muted: Vec<(Name, Name)>,
    pub healed: bool,
    pub record: Record,
}

impl Recorder {
    pub fn new(case: &Case, parts: &[Part]) -> Self {
        let (plan, parts) = (case.plan.clone(), parts.to_vec());
        Self {
            scenario: case.scenario.clone(),
            swarm: case.seed.map(|seed| match case.uniform_rate {
                Some(rate) => Swarm::uniform(&case.scenario, seed, rate),
                None => Swarm::new(&case.scenario, seed),
            }),
            explores: case.explores,
            attempts: FxHashMap::with_capacity_and_hasher(112, Default::default()),
            fired: vec![false; plan.faults.len()],
            muted: Vec::new(),
            healed: false,
            record: Record { events: Vec::with_capacity(128), plan, parts, ..Record::default() },
        }
    }

    pub fn note(&mut self, at: Duration, scope: Scope, what: What) {
        self.record.events.push(Event { at, scope, what });
    }

    pub fn any_fault_fired(&self) -> bool {
        self.fired.contains(&true)
    }

    pub fn arrive(&mut self, site: Name, kind: SiteKind, scope: Scope) -> Arrival {
        let attempt = self.attempts.entry((site.clone(), scope)).or_default();
        *attempt += 1;
        let at = Address { site, call: self.scenario.id(scope), attempt: *attempt };
        let delays = &mut self.record.plan.delays;
        let delay_ms = match &self.swarm {
            _ if self.healed => None,
            None => delays.iter().find(|delay| delay.hits(&at)).map(|delay| delay.ms),
            Some(swarm) => swarm.delay_ms(&at).inspect(|&ms| {
                let Address { site, call, attempt } = at.clone();
                delays.push(Delay { ms, site, call, attempt });
            }),
        };
        Arrival { at, scope, kind, delay_ms: delay_ms.unwrap_or(0) }
    }

    /// The fault that fires at this arrival, among those that `applies` to the state of the world.
    pub fn fault(
        &mut self,
        now: impl FnOnce() -> Duration,
        node: Node,
        arrival: Arrival,
        applies: impl Fn(&FaultKind) -> bool,
    ) -> Option<Arc<FaultKind>> {
        let Arrival { at, scope, kind: site_kind, .. } = arrival;
        if self.healed {
            return None;
        }
        let applies = |kind: &FaultKind| {
            applies(kind)
                && !self.muted.iter().any(|(site, name)| (site, name) == (&at.site, &kind.name))
        };
        let in_play = |fault: &InPlay| fault.can_hit(&at.site, site_kind) && applies(&fault.kind);
        let faults = &mut self.record.plan.faults;
        if let Some(swarm) = &self.swarm
            && !faults.iter().any(|fault| fault.hits(&at))
            && let Some((kind, lasting)) = swarm.fault(&self.scenario, &at, site_kind, in_play)
        {
            faults.push(at.fault(&kind.name, lasting));
            self.fired.push(false);
        }
        // The latest to begin wins, so that a single attempt can differ from a lasting fault.
        let hitting = faults.iter().enumerate().filter(|(_, fault)| fault.hits(&at));
        let planned = hitting.max_by_key(|(_, fault)| fault.attempt).and_then(|(index, fault)| {
            let kind = self.scenario.dialect.fault(&fault.kind)?;
            (kind.at.contains(&site_kind) && applies(kind)).then(|| (index, kind.clone()))
        });
        let Some((index, kind)) = planned else {
            if self.explores {
                let all = (0..).zip(&self.scenario.faults);
                let faults: Vec<u16> =
                    all.filter(|(_, fault)| in_play(fault)).map(|(i, _)| i).collect();
                if !faults.is_empty() {
                    self.record.reached.push(Reached { at, kind: site_kind, faults });
                }
            }
            return None;
        };
        if !std::mem::replace(&mut self.fired[index], true) {
            self.record.reached.clear();
        }
        self.note(
            now(),
            scope,
            What::Fault(Fired { kind: kind.clone(), site: at.site, site_kind, node }),
        );
        Some(kind)
    }

    pub fn finish(&mut self) -> Record {
        let mut record = std::mem::take(&mut self.record);
        let mut fired = std::mem::take(&mut self.fired).into_iter();
        let faults = std::mem::take(&mut record.plan.faults).into_iter();
        (record.plan.faults, record.missed) = faults.partition(|_| fired.next() == Some(true));
        // A thread that was given up on may still arrive at sites.
        self.healed = true;
        record
    }
}
