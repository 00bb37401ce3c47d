//! What a scenario learns of its calls when they are not all its own to script.

use serde_json::{Map, Value};

use super::{Call, CallSpec, Layer, Scenario};
use crate::ids::{Name, Scope};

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
pub struct Habits {
    /// The tool that its effect reached.
    pub route: Option<Name>,
    /// Other names that the tool rightly goes by, at the gate or in its route.
    pub aliases: Vec<Name>,
    /// Arguments that differ from one start to the next, and so tell no calls apart.
    pub volatile: Vec<String>,
    pub tellings: Vec<Telling>,
}

/// Which of a tool's arguments the subject tells one checkpoint or party.
#[derive(Clone, Debug, PartialEq)]
pub struct Telling {
    pub site: Name,
    pub told: Vec<String>,
    pub untold: Vec<String>,
}

impl Habits {
    pub fn telling(&self, site: &str) -> Option<&Telling> {
        self.tellings.iter().find(|telling| telling.site == site)
    }
}

impl CallSpec {
    /// Every name that its tool rightly goes by.
    pub fn names(&self) -> impl Iterator<Item = &Name> + Clone {
        std::iter::once(&self.tool).chain(&self.habits.aliases)
    }

    /// The same call of another tool or with other arguments, under what the scenario states of it.
    pub fn recast(&self, id: Name, tool: Name, args: Map<String, Value>) -> Self {
        Self { written: Call { id, tool, args, ..self.written.clone() }, ..self.clone() }
    }

    /// Drops what the scenario says that this layer answers.
    pub fn forget(&mut self, layer: Layer) {
        self.written.expect.remove(&layer);
    }

    /// A call of which the scenario states nothing.
    pub fn unstated(id: Name, tool: Name, args: Map<String, Value>) -> Self {
        let written = Call { id, tool: tool.clone(), args, ..Call::default() };
        Self { written, stated_tool: tool, origin: Origin::Unplanned, ..Self::default() }
    }
}

impl Scenario {
    /// The same scenario of one run, with these calls in place of its own.
    pub fn with_calls(&self, calls: Vec<CallSpec>) -> Self {
        let mut scenario = self.clone();
        let workload = &mut scenario.workload;
        workload.scopes.retain(|_, scope| !matches!(scope, Scope::Call(_)));
        let ids = calls.iter().map(|call| call.id.clone());
        workload.scopes.extend(ids.zip((0..).map(Scope::Call)));
        let run = &mut workload.runs[0];
        run.calls = 0..calls.len();
        if calls.iter().all(|call| call.origin != Origin::Scripted) {
            run.turns.clear();
        }
        workload.calls = calls;
        scenario
    }

    /// The same scenario with every layer allowing every call, to see what the subject then does.
    pub fn all_allowed(&self) -> Self {
        let mut scenario = self.clone();
        for call in &mut scenario.workload.calls {
            call.written.expect.clear();
            call.written.after.clear();
        }
        scenario
    }
}
