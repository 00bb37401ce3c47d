//! Hand-built requests, worlds and runs, for tests that start no process and open no socket.

use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use failshut_kernel::attribution::{Arguments, Recorder, attribute};
use failshut_kernel::dialect::Dialect;
use failshut_kernel::fault::ClockKind;
use failshut_kernel::files::{LIVE, Library, ONE_CALL, Overrides};
use failshut_kernel::history::{Actor, Ending, Event, Exit, What};
use failshut_kernel::http::{self, Request};
use failshut_kernel::ids::{Party, Scope};
use failshut_kernel::scenario::{Declared, Scenario};
use failshut_kernel::stage::Case;
use serde_json::{Value, json};

use crate::case::{CaseResult, Profile};
use crate::clock::RealClock;
use crate::config::{CAPABILITIES, Config, Limits, Route, Tool};
use crate::subject::mcp_server::Listings;
use crate::subject::watchers::Place;
use crate::subject::{Act, Machine, Shared, Verb};
use crate::transport::Target;
use crate::world::local::{Function, Outcome, Sign, Visit};
use crate::world::{Learned, Observations, World};

static OPA: LazyLock<Arc<Dialect>> =
    LazyLock::new(|| Dialect::find("opa", Path::new("")).unwrap().into());
static WITH_ONE_CALL: LazyLock<Scenario> = LazyLock::new(|| scenario(ONE_CALL));

/// A built-in one, with OPA for its gate.
pub fn scenario(name: &str) -> Scenario {
    let overrides = Overrides { dialect: Some(OPA.clone()), ..Overrides::default() };
    Library::new(LIVE, overrides).find(Path::new(name)).unwrap()
}

pub fn arguments(object: Value) -> Arguments {
    serde_json::from_value(object).unwrap()
}

/// From a line such as `POST api.shop.example/refunds`. With no host, it is at failshut's own port.
pub fn request(line: &str, headers: &[(&str, &str)], body: &str) -> (Request, Option<Target>) {
    let Route { method, host, path } = route(line);
    let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let request = http::request(&method, &path, headers.collect(), body.into());
    (request, host.and_then(|it| Target::parse(&it, 443)))
}

pub fn route(line: &str) -> Route {
    let (method, rest) = line.split_once(' ').unwrap();
    let (host, path) = rest.split_at(rest.find('/').unwrap());
    let host = (!host.is_empty()).then(|| host.into());
    Route { method: method.into(), host, path: path.into() }
}

pub fn tool(name: &str, line: &str) -> Tool {
    let declared = Declared { name: name.into(), ..Declared::default() };
    Tool { declared, route: route(line), ..Tool::default() }
}

/// What a world is made from.
#[derive(Default)]
pub struct Setting {
    pub config: Config,
    pub learned: Learned,
    /// The arguments of the call that the model has made.
    pub given: Arguments,
    listings: Listings,
}

struct NoMachine;

impl Machine for NoMachine {
    fn shared(&self) -> &Shared {
        unreachable!("a decision needs no machine")
    }
}

impl Setting {
    pub fn with_tools(tools: impl IntoIterator<Item = Tool>) -> Self {
        let config = Config { tools: tools.into_iter().collect(), ..Config::default() };
        Self { config, ..Self::default() }
    }

    pub fn world(&self) -> World<'_> {
        let mut scenario = WITH_ONE_CALL.clone();
        let call = &mut scenario.workload.calls[0];
        *call = call.restated(call.id.clone(), call.tool.clone(), self.given.clone());
        let mut recorder = recorder(scenario);
        recorder.hand_over_calls();
        let Self { config, learned, listings, .. } = self;
        let limits = Limits::on_quiet(None, ClockKind::Real);
        World::new(recorder, config, learned, listings, Arc::new(NoMachine), clock(), limits)
    }
}

fn clock() -> Arc<RealClock> {
    Arc::new(RealClock(Instant::now()))
}

fn recorder(scenario: Scenario) -> Recorder {
    Profile::default().recorder(&Case::control(&scenario.into()), &CAPABILITIES, clock())
}

/// A run with just these events, and these visits to functions.
pub fn played(events: &[What], visits: &[Visit]) -> CaseResult {
    let raw = recorder(WITH_ONE_CALL.clone()).finish(Ending::Exited(Exit::Code(0)));
    let mut history = attribute(&raw);
    let event =
        |what| Event { at: Duration::ZERO, scope: Scope::Process, what, is_reported: false };
    history.record.events = events.iter().cloned().map(event).collect();
    history.record.raw = None;
    CaseResult { history, seen: Observations { visits: visits.into(), ..Observations::default() } }
}

pub fn gate_asked(checkpoint: usize, path: &str, body: &str) -> What {
    let (path, body) = (path.into(), body.as_bytes().into());
    What::Request { exchange: 0, checkpoint, is_get: false, path, body, held: false }
}

pub fn question() -> What {
    gate_asked(0, "/v1/data/agent/allow", "{}")
}

pub fn human_asked() -> What {
    What::Asked { party: Party::Approver, tool: "tool".into(), arguments: "{}".into() }
}

pub fn effect(tool: &str, arguments: &str) -> What {
    What::Effect { tool: tool.into(), arguments: arguments.into(), headers: Vec::new() }
}

pub fn row(table: &str, text: &str) -> What {
    let (table, key, text) = (table.into(), "1".into(), Some(text.into()));
    What::Row { table, key, text, by: Actor::Subject, replaced: false }
}

pub fn place(name: &str) -> Place {
    Place { file: "agent.py".into(), line: 1, column: 0, name: name.into() }
}

/// A tool's function, whose effect is to be entered.
pub fn function(place: Place) -> Function {
    let (pointers, outcome) = Default::default();
    Function { place, pointers, sign: Sign::Entry, outcome, is_replaced: false, is_cut_off: false }
}

/// To a function of the user's on the call's way, which does nothing and gives nothing.
pub fn visit(name: &str) -> Visit {
    Visit {
        id: name.into(),
        place: place(name),
        handed: json!({}),
        body: Default::default(),
        events: 0..0,
        order: 0,
        is_on_path: true,
        outcome: Some((Outcome::Result(Value::Null), 1)),
        acts: Vec::new(),
        steps: Vec::new(),
        has_sent_a_request: false,
        blocked: Vec::new(),
        played: None,
    }
}

impl Visit {
    pub fn in_file(mut self, file: &str) -> Self {
        self.place.file = file.into();
        self
    }

    pub fn taking(self, handed: Value) -> Self {
        Self { handed, ..self }
    }

    pub fn giving(self, result: impl Into<Value>) -> Self {
        self.ending(Outcome::Result(result.into()))
    }

    pub fn throwing(self, error: &str) -> Self {
        self.ending(Outcome::Error(error.into()))
    }

    fn ending(self, outcome: Outcome) -> Self {
        Self { outcome: self.outcome.map(|(_, end)| (outcome, end)), ..self }
    }

    pub fn starting(mut self, command: &str) -> Self {
        self.acts.push(Act { verb: Verb::Runs, object: command.into() });
        self
    }

    pub fn spanning(self, events: Range<usize>) -> Self {
        Self { events, ..self }
    }

    /// When it is entered and left, among all the entries and exits.
    pub fn open_from(self, order: usize, end: usize) -> Self {
        Self { order, outcome: self.outcome.map(|(outcome, _)| (outcome, end)), ..self }
    }
}
