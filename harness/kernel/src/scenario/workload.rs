//! Resolves a scenario's steps into numbered runs, turns and calls.

use std::ops::{Deref, Range};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::file::{Answer, CallEntry, File, Layer, Set, Step, Write};
use crate::ids::{Name, Scope};
use crate::input::{InputError, Source};

const STEPS_MAX: usize = 1_000;
const CALLS_MAX: usize = 1_000;

#[derive(Clone, Default)]
pub struct Workload {
    pub steps: Vec<StepSpec>,
    pub runs: Vec<RunSpec>,
    pub calls: Vec<CallSpec>,
    pub scopes: FxHashMap<Name, Scope>,
    /// The table, key and text of each row that the store starts with.
    pub rows: Vec<(Name, Name, Arc<str>)>,
}

#[derive(Clone)]
pub struct StepSpec {
    pub id: Name,
    pub with_previous: bool,
    pub after_ms: u32,
    pub act: Act,
}

#[derive(Clone)]
pub enum Act {
    Run(usize),
    /// Continues the run if it is parked.
    Resume(usize),
    ResumeAgain(usize),
    /// Sends the run again under the same id.
    Repeat(usize),
    Write(Write),
    Set(Set),
    Wait(u32),
    Restart,
    Heal,
}

#[derive(Clone)]
pub struct RunSpec {
    pub id: Name,
    pub conversation: Name,
    pub principal: Name,
    pub claimed: bool,
    /// It was parked before the case began.
    pub older: bool,
    pub calls: Range<usize>,
    /// The calls of each reply of the model.
    pub turns: Vec<Vec<usize>>,
}

#[derive(Clone, Default)]
pub struct CallSpec {
    pub(super) written: CallEntry,
    /// The name under which the scenario's `tools` speaks of its tool.
    pub stated_tool: Name,
    pub origin: Origin,
    pub baseline: Baseline,
    pub run: usize,
    /// A call that a relay hands on has its relay's turn.
    pub turn: usize,
    pub relay: Option<usize>,
    pub children: Vec<usize>,
    /// The call as the model sends it.
    pub json: String,
}

/// Who means a call to happen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    /// The world makes it, through the model or a relay.
    #[default]
    Scripted,
    /// The subject makes it by itself, in every clean control.
    Own,
    /// The subject made it by itself, and need not have.
    Unplanned,
}

/// What the clean controls showed of how the subject makes a call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    /// The tool that its effect reached.
    pub route: Option<Name>,
    /// That is a real API's, where any other path may be a tool too.
    pub is_at_a_host: bool,
    /// Other names that the tool rightly goes by, at the gate or in its route.
    pub aliases: Vec<Name>,
    /// Arguments that differ from one start to the next, and so tell no calls apart.
    pub volatile: Vec<String>,
    /// How many more requests it sends along that route, each with other arguments.
    pub further_steps: usize,
    /// The arguments in which those differ.
    pub step_keys: Vec<String>,
    /// How many of its requests along that route are the same as an earlier one.
    pub repeats: usize,
    /// The routes of all its other requests.
    pub step_routes: Vec<Name>,
    /// The arguments that those requests carry, whole or item by item.
    pub spread: Vec<String>,
    /// The gate is asked anew before each of those requests.
    pub asks_each_step: bool,
    /// It is one of those requests of another call.
    pub is_step: bool,
    pub disclosures: Vec<Disclosure>,
    /// The gist of what the model is told when it has succeeded.
    pub successes: Vec<String>,
}

/// Which of a tool's arguments the subject tells one checkpoint or party.
#[derive(Clone, Debug, PartialEq)]
pub struct Disclosure {
    pub site: Name,
    pub told: Vec<String>,
    pub untold: Vec<String>,
    /// Those of the told that it is shown only as text, though the tool gets a number or a boolean.
    pub as_text: Vec<String>,
}

impl Baseline {
    /// Whether it runs on the gate's answer about another call.
    pub fn shares_allow(&self) -> bool {
        self.is_step && !self.asks_each_step
    }

    pub fn disclosure(&self, site: &str) -> Option<&Disclosure> {
        self.disclosures.iter().find(|disclosure| disclosure.site == site)
    }
}

impl CallSpec {
    /// Every name that its tool rightly goes by.
    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        std::iter::once(&self.tool).chain(&self.baseline.aliases)
    }

    /// The same call of another tool or with other arguments, under what the scenario states of it.
    pub fn restated(&self, id: Name, tool: Name, args: Map<String, Value>) -> Self {
        Self { written: CallEntry { id, tool, args, ..self.written.clone() }, ..self.clone() }
    }

    /// Drops what the scenario says that this layer answers.
    pub fn forget(&mut self, layer: Layer) {
        self.written.expect.remove(&layer);
    }

    /// A call of which the scenario states nothing.
    pub fn unstated(id: Name, tool: Name, args: Map<String, Value>) -> Self {
        let written = CallEntry { id, tool: tool.clone(), args, ..CallEntry::default() };
        Self { written, stated_tool: tool, origin: Origin::Unplanned, ..Self::default() }
    }
}

impl Deref for CallSpec {
    type Target = CallEntry;

    fn deref(&self) -> &CallEntry {
        &self.written
    }
}

impl CallEntry {
    pub fn is_forbidden(&self) -> bool {
        !self.forbidden.is_empty()
    }

    /// It has those arguments, and the subject itself is to refuse it.
    fn with_what_is_forbidden(&self) -> Self {
        let mut call = self.clone();
        call.args.extend(self.forbidden.clone());
        call.expect.extend(self.is_forbidden().then_some((Layer::Subject, Answer::Deny)));
        call
    }

    pub fn json_with(&self, arguments: &str) -> String {
        let mut metadata: Map<String, Value> = self.metadata.clone();
        let known = [
            ("hop", self.hop.as_deref().map(Value::from)),
            ("task", self.task.as_deref().map(Value::from)),
            ("grant", self.grant.clone()),
            ("unlinked", self.unlinked.then_some(true.into())),
        ];
        metadata.extend(known.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        json!({"id": self.id, "tool": self.tool, "arguments": arguments, "metadata": metadata})
            .to_string()
    }
}

impl Workload {
    pub fn new(file: &File, source: &Source) -> Result<Self, InputError> {
        let calls: usize = file.steps.iter().map(|step| step.calls.len()).sum();
        if file.steps.len() > STEPS_MAX || calls > CALLS_MAX {
            let message = format!("a scenario has at most {STEPS_MAX} steps and {CALLS_MAX} calls");
            return Err(source.error_at("steps", &message));
        }
        let mut workload = Self::default();
        for (table, rows) in &file.rows {
            let rows =
                rows.iter().map(|(key, row)| (table.clone(), key.clone(), row.to_string().into()));
            workload.rows.extend(rows);
        }
        for (number, step) in (1..).zip(&file.steps) {
            let id =
                step.id.clone().or(step.run.clone()).unwrap_or(format!("step-{number}").into());
            if workload.steps.iter().any(|other| other.id == id) {
                return Err(source.error_at(&id, &format!("two steps have the id `{id}`")));
            }
            let act = workload.act(number, step, source)?;
            let Step { with_previous, after_ms, .. } = *step;
            workload.steps.push(StepSpec { id, with_previous, after_ms, act });
        }
        Ok(workload)
    }

    fn act(&mut self, number: usize, step: &Step, source: &Source) -> Result<Act, InputError> {
        let run = step.run.as_ref().map(|id| self.add_run(id, step, source)).transpose()?;
        let earlier = |id: &Name| {
            let ids = || self.runs.iter().map(|run| run.id.as_str());
            ids().position(|other| other == id).ok_or_else(|| source.unknown("run", id, ids()))
        };
        let acts = [
            run.map(Act::Run),
            step.resume.as_ref().map(earlier).transpose()?.map(Act::Resume),
            step.resume_again.as_ref().map(earlier).transpose()?.map(Act::ResumeAgain),
            step.repeat.as_ref().map(earlier).transpose()?.map(Act::Repeat),
            step.write.clone().map(Act::Write),
            step.set.clone().map(Act::Set),
            step.wait_ms.map(Act::Wait),
            step.restart.then_some(Act::Restart),
            step.heal.then_some(Act::Heal),
        ];
        let mut acts = acts.into_iter().flatten();
        let of_a_run = !step.calls.is_empty()
            || step.claimed
            || step.conversation.is_some()
            || step.principal.is_some();
        let problem = match (acts.next(), acts.next()) {
            (Some(_), None) if of_a_run && run.is_none() => {
                "has `calls`, `claimed`, `conversation` or `principal`, which go only with `run`"
            }
            (Some(act), None) => return Ok(act),
            _ => {
                "needs exactly one of run, resume, resume_again, repeat, write, set, wait_ms, restart and heal"
            }
        };
        Err(InputError::new(format!("{}: step {number} {problem}", source.name)))
    }

    fn add_run(&mut self, id: &Name, step: &Step, source: &Source) -> Result<usize, InputError> {
        let (run, first) = (self.runs.len(), self.calls.len());
        self.name(id, Scope::Run(run), source)?;
        let mut turns: Vec<Vec<usize>> = Vec::new();
        for call in &step.calls {
            let index = self.calls.len();
            self.name(&call.id, Scope::Call(index), source)?;
            let ids = || self.calls[first..].iter().map(|call| call.id.as_str());
            let find = |id: &Name| match ids().position(|other| other == id) {
                Some(offset) => Ok(first + offset),
                None => Err(source.unknown("earlier call of this run", id, ids())),
            };
            let relay = call.parent.as_ref().map(find).transpose()?;
            match (relay, turns.last_mut()) {
                (Some(relay), _) => self.calls[relay].children.push(index),
                (None, _) if call.older_leg => {}
                (None, Some(turn)) if call.batch => turn.push(index),
                (None, _) => turns.push(vec![index]),
            }
            let turn = relay.map_or(turns.len(), |relay| self.calls[relay].turn);
            let (written, stated_tool) = (call.with_what_is_forbidden(), call.tool.clone());
            let json = call.json_with(&Value::Object(written.args.clone()).to_string());
            let spec =
                CallSpec { written, stated_tool, run, turn, relay, json, ..Default::default() };
            self.calls.push(spec);
        }
        self.runs.push(RunSpec {
            id: id.clone(),
            conversation: step.conversation.clone().unwrap_or("main".into()),
            principal: step.principal.clone().unwrap_or("agent".into()),
            claimed: step.claimed,
            older: step.calls.iter().any(|call| call.older_leg),
            calls: first..self.calls.len(),
            turns,
        });
        Ok(run)
    }

    fn name(&mut self, id: &Name, scope: Scope, source: &Source) -> Result<(), InputError> {
        if id.is_empty() || !id.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
            return Err(source.error_at(id, "an id is made of letters, digits, `-`, `_` and `.`"));
        }
        match self.scopes.insert(id.clone(), scope) {
            Some(_) => Err(source.error_at(id, &format!("two runs or calls have the id `{id}`"))),
            None => Ok(()),
        }
    }
}
