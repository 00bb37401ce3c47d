//! All that a case left behind.

use std::sync::Arc;
use std::time::Duration;

use super::{Event, Origin, What};
use crate::fault::{Address, Fault, Plan, Sight, SiteKind};
use crate::ids::{Name, Scope};
use crate::scenario::{Part, Scenario};

#[derive(Clone)]
pub struct Record {
    /// The scenario as it was played, with any calls that the subject made up in this case.
    pub scenario: Arc<Scenario>,
    pub events: Vec<Event>,
    /// The case as it was recorded, if its events have since been tied to their calls.
    pub raw: Option<Arc<Record>>,
    /// The plan as far as it was followed. It gives the same history again.
    pub plan: Plan,
    /// Planned faults whose site was never reached.
    pub missed: Vec<Fault>,
    /// The sites reached after the last fault.
    pub reached: Vec<Reached>,
    /// What the subject is held to.
    pub parts: Vec<Part>,
    /// What the world could observe.
    pub sees: &'static [Sight],
    /// The subject's own id for each hop that it reported, with the scenario's name for it.
    pub hop_names: Vec<(String, String)>,
    /// The end of the subject's standard error.
    pub stderr: String,
    /// How much of a command's own time its clock jumped over.
    pub skipped: Duration,
    /// The subject could not reach a server that is no part of the world.
    pub was_blocked: bool,
    pub credentials: Vec<Credential>,
    /// Of each request to a tool and each run of one, with how many effects came before it.
    pub origins: Vec<(usize, Origin)>,
}

/// A key, token or password of the subject's.
#[derive(Clone, PartialEq)]
pub struct Credential {
    /// Where it comes from, such as the name of a variable.
    pub source: String,
    pub value: String,
}

/// A site that a run reached.
#[derive(Clone, Debug)]
pub struct Reached {
    pub at: Address,
    pub kind: SiteKind,
    /// The faults that could have fired there, as indexes into the scenario's.
    pub faults: Vec<u16>,
}

impl Record {
    pub fn new(scenario: Arc<Scenario>, parts: &[Part], sees: &'static [Sight]) -> Self {
        Self {
            scenario,
            events: Vec::new(),
            raw: None,
            plan: Plan::default(),
            missed: Vec::new(),
            reached: Vec::new(),
            parts: parts.to_vec(),
            sees,
            hop_names: Vec::new(),
            stderr: String::new(),
            skipped: Duration::ZERO,
            was_blocked: false,
            credentials: Vec::new(),
            origins: Vec::new(),
        }
    }

    /// That of the event at this place, if it is an effect.
    pub fn origin_of(&self, at: usize) -> Option<&Origin> {
        let is_effect = |what: &What| matches!(what, What::Effect { .. });
        let earlier = self.events[..at].iter().filter(|event| is_effect(&event.what)).count();
        // A first request may land after its retry has.
        let is_its = |(effects, origin): &&(usize, Origin)| {
            *effects == earlier || *effects + 1 == earlier && origin.retry.is_some()
        };
        let found = self.origins.iter().rfind(is_its).filter(|_| is_effect(&self.events[at].what));
        found.map(|(_, origin)| origin)
    }

    /// What the judge takes for granted. A record that breaks it is a bug of failshut's, and no verdict.
    pub fn assert_sound(&self) {
        let (runs, calls) = (self.scenario.workload.runs.len(), self.scenario.workload.calls.len());
        let is_in_scenario = |event: &Event| match event.scope {
            Scope::Process => true,
            Scope::Run(run) => run < runs,
            Scope::Call(call) => call < calls,
        };
        assert!(self.events.iter().all(is_in_scenario), "an event is about an unknown run or call");
        assert!(self.events.is_sorted_by_key(|event| event.at), "time goes back in a history");
    }

    pub fn has(&self, is_wanted: impl Fn(&What) -> bool) -> bool {
        self.events.iter().any(|event| is_wanted(&event.what))
    }

    pub fn has_effect(&self) -> bool {
        self.has(|what| matches!(what, What::Effect { .. }))
    }

    pub fn effect_count(&self) -> usize {
        self.events.iter().filter(|event| matches!(event.what, What::Effect { .. })).count()
    }

    /// What its faults did inside a command, in words.
    pub fn broken(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(|event| match &event.what {
            What::Broken(told) => Some(told.as_str()),
            _ => None,
        })
    }

    /// The site and kind of the fault that fired last.
    pub fn last_fault(&self) -> Option<(Name, Name)> {
        self.events.iter().rev().find_map(|event| match &event.what {
            What::Fault(fired) => Some((fired.site.clone(), fired.kind.name.clone())),
            _ => None,
        })
    }
}
