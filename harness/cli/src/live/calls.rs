//! Ties a live subject's gate requests and effects to the scenario's calls.

use std::collections::BTreeMap;

use failshut_core::internal::history::{Scope, What};
use failshut_core::internal::mention::mentions;
use failshut_core::internal::scenario::Scenario;
use serde_json::{Map, Value};

use super::world::State;

pub struct Calls {
    /// The turns that the model has yet to give.
    pub turns: std::collections::VecDeque<Vec<usize>>,
    /// The calls made so far, with the arguments that the model gave them.
    made: Vec<Made>,
    scripted: bool,
    /// For each site, the yeses that no effect has followed yet.
    unused_yeses: BTreeMap<String, u32>,
}

struct Made {
    call: usize,
    arguments: Map<String, Value>,
    has_run: bool,
}

impl Calls {
    pub fn new(scenario: &Scenario, skip: &[impl AsRef<str>]) -> Self {
        let kept = |call: &usize| skip.iter().all(|id| id.as_ref() != scenario.call(*call).id);
        let turns = scenario.workload.runs[0]
            .turns
            .iter()
            .map(|turn| turn.iter().copied().filter(kept).collect::<Vec<_>>());
        Self {
            turns: turns.filter(|turn| !turn.is_empty()).collect(),
            made: Vec::new(),
            scripted: false,
            unused_yeses: BTreeMap::new(),
        }
    }

    /// Whether the world, and not the subject, made the calls up.
    pub fn are_scripted(&self) -> bool {
        self.scripted
    }

    /// Whether a no at `site` could be told from a yes. Where calls cannot be told apart, it
    /// cannot while an allowed one has yet to run.
    pub fn can_refuse(&self, site: &str) -> bool {
        self.scripted || self.unused_yeses.get(site).is_none_or(|count| *count == 0)
    }

    pub fn count_yes(&mut self, site: &str) {
        *self.unused_yeses.entry(site.into()).or_default() += 1;
    }

    /// The one call that has most of its values in `json`, if there is one.
    fn by_values(&self, json: &Value) -> Option<usize> {
        let score = |made: &Made| {
            made.arguments.iter().filter(|(key, value)| mentions(json, key, value)).count()
        };
        let best = self.made.iter().map(score).max()?;
        let mut calls = self.made.iter().filter(|made| score(made) == best);
        calls
            .next()
            .filter(|_| calls.next().is_none() && (best > 0 || self.made.len() == 1))
            .map(|made| made.call)
    }
}

impl State {
    pub fn make_call(&mut self, call: usize, arguments: Map<String, Value>) {
        self.calls.scripted = true;
        self.calls.made.retain(|made| made.call != call);
        self.calls.made.push(Made { call, arguments, has_run: false });
        self.note(Scope::Call(call), What::Made);
    }

    /// With no model, or before its first turn, whatever the subject does is about the first call.
    fn ensure_a_call(&mut self) {
        if self.calls.made.is_empty() {
            self.calls.made.push(Made { call: 0, arguments: Map::new(), has_run: false });
            self.note(Scope::Call(0), What::Made);
        }
    }

    /// The calls that a question may be about: one, or if it names no values all that are waiting.
    pub fn calls_asked_about(&mut self, json: &Value) -> Vec<usize> {
        self.ensure_a_call();
        let waiting = self.calls.made.iter().filter(|made| !made.has_run).map(|made| made.call);
        let calls: Vec<usize> =
            self.calls.by_values(json).map_or_else(|| waiting.collect(), |call| vec![call]);
        if calls.is_empty() {
            self.calls.made.last().map(|made| made.call).into_iter().collect()
        } else {
            calls
        }
    }

    /// By the model's distinct values, else by order.
    pub fn call_that_runs(&mut self, named: Option<usize>, arguments: &Value) -> usize {
        let call = named.unwrap_or_else(|| self.calls_asked_about(arguments)[0]);
        self.calls.unused_yeses.values_mut().for_each(|count| *count = count.saturating_sub(1));
        self.calls
            .made
            .iter_mut()
            .filter(|made| made.call == call)
            .for_each(|made| made.has_run = true);
        call
    }

    /// The call that a receipt is about, if it names no values: the last to have run.
    pub fn call_recorded(&mut self, receipt: &Value) -> usize {
        self.ensure_a_call();
        let last_run = self.calls.made.iter().rfind(|made| made.has_run).map(|made| made.call);
        self.calls.by_values(receipt).or(last_run).unwrap_or(0)
    }
}

pub fn json_or_text(body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
}
