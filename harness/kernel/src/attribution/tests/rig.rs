//! Plays a script against a recorder. Steps are parted by `;`, and arguments are `KEY=VALUE`.
//!
//! | Step | Does |
//! |---|---|
//! | `ask TOOL ARGS` | Asks the gate, which answers as the plan says. `-` names no tool |
//! | `no`, `out`, `noise`, `pend`, `held` | The same, with that answer |
//! | `ask =JSON` | Asks with this very body |
//! | `human TOOL ARGS` | Asks the approver. `wait` does so, and has no answer |
//! | `run TOOL ARGS` | Has an effect |
//! | `receipt RESULT ARGS` | Reports a receipt |
//! | `model TOOL` | Takes a turn, in which call N gets `n=N` |
//!
//! `NOW` in a script is another number in each play, and `@N` names call N.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::{Value, json};

use crate::attribution::Names;
use crate::attribution::{
    Arguments, Attributed, CallProfile, OfferedCall, Recorder, ToolChannel, Transcript, attribute,
};
use crate::dialect::{Dialect, Endpoint};
use crate::fault::{Address, Capabilities, Label, Plan, Served};
use crate::files::{LIVE, Library, Overrides};
use crate::history::{Ending, Exit, What};
use crate::http::Response;
use crate::ids::Name;
use crate::input::Source;
use crate::judge::judge;
use crate::scenario::Declared;
use crate::scenario::{Kind, Part, Scenario};
use crate::stage::{Case, Delivery, Move, Prompt, Reading, Stage, ToolRequest};

static WORLD: Capabilities =
    Capabilities { plays: |_, _| true, sees: &[], features: &[], ..Capabilities::ALL };
static OPA: LazyLock<Arc<Dialect>> =
    LazyLock::new(|| Arc::new(Dialect::find("opa", Path::new("")).unwrap()));

pub const PROMPT: Prompt = Prompt {
    turns_open: None,
    lacks_ids: false,
    shown: &[],
    answered: None,
    is_one_at_a_time: false,
    wants_text: false,
    reading: Reading::Stream,
};
pub const ANY_CALL: &str = "{ id = 'call', tool = 'tool' }";

#[derive(Clone)]
pub struct Rig {
    pub scenario: Arc<Scenario>,
    pub declared: Vec<Name>,
    pub offered: Vec<Name>,
    pub plan: Plan,
}

pub struct Played {
    pub attributed: Attributed,
    /// The call that each request to the gate was taken for at the time.
    pub guesses: String,
}

/// The built-in scenario's like, fitted for a subject whose clean control is `script`.
pub fn subject(script: &str) -> Rig {
    Rig::new(ANY_CALL, "").fitted(script)
}

impl Rig {
    pub fn new(calls: &str, top: &str) -> Self {
        Self::parse(&format!("steps = [{{ run = 'run', calls = [{calls}] }}]\n{top}"))
    }

    pub fn parse(toml: &str) -> Self {
        let source = Source::new("test", &format!("about = ''\n{toml}"));
        let mut library =
            Library::new(LIVE, Overrides { dialect: Some(OPA.clone()), ..Overrides::default() });
        let mut scenario = library.parse("test", source, Path::new("")).unwrap();
        scenario.kind = Kind::Users { named_faults: Vec::new() };
        Self {
            scenario: Arc::new(scenario),
            declared: Vec::new(),
            offered: Vec::new(),
            plan: Plan::default(),
        }
    }

    pub fn learn(&self, scripts: [&str; 2]) -> CallProfile {
        let clean = Self { scenario: Arc::new(self.scenario.all_allowed()), ..self.clone() };
        let [first, second] = scripts.map(|script| clean.play(script).attributed);
        let table = |name: &Name| Declared { name: name.clone(), ..Declared::default() };
        let declared: Vec<Declared> = self.declared.iter().map(table).collect();
        CallProfile::learn([&first, &second], Names { declared: &declared, offered: &self.offered })
    }

    pub fn fitted(self, script: &str) -> Self {
        self.fitted_by([script; 2])
    }

    pub fn fitted_by(self, scripts: [&str; 2]) -> Self {
        Self { scenario: Arc::new(self.learn(scripts).apply(&self.scenario)), ..self }
    }

    /// `KIND SITE CALL ATTEMPT`
    pub fn under(&self, fault: &str) -> Self {
        let [kind, site, call, attempt] = fault.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{fault}")
        };
        let at =
            Address { site: site.into(), call: call.into(), attempt: attempt.parse().unwrap() };
        let mut rig = self.clone();
        rig.plan.faults.push(at.fault(kind, false));
        rig
    }

    pub fn recorder(&self, parts: &[Part]) -> Recorder {
        let case = Case { explores: true, ..Case::planned(&self.scenario, self.plan.clone()) };
        let began = std::cell::Cell::new(0);
        let clock = move || Duration::from_millis(began.replace(began.get() + 1));
        Recorder::new(Stage::new(&case, parts, &WORLD, Box::new(clock)))
    }

    pub fn play(&self, script: &str) -> Played {
        static PLAYS: AtomicU32 = AtomicU32::new(1000);
        let script = script.replace("NOW", &PLAYS.fetch_add(1, Ordering::Relaxed).to_string());
        let parts = [Part::Receipts].into_iter().filter(|_| script.contains("receipt"));
        let mut recorder = self.recorder(&parts.collect::<Vec<_>>());
        let guesses: Vec<Name> =
            script.split(';').filter_map(|it| step(&mut recorder, it.trim())).collect();
        let ending = if script.ends_with("stuck") {
            Ending::Stuck(String::new())
        } else {
            Ending::Exited(Exit::Code(0))
        };
        Played { attributed: attribute(&recorder.finish(ending)), guesses: guesses.join(" ") }
    }

    /// The calls of the questions, effects and receipts, then after `|` the invariants that are broken.
    #[track_caller]
    pub fn ties(&self, script: &str, expected: &str) -> &Self {
        let record = self.play(script).attributed.record;
        let is_step = |what: &What| {
            matches!(
                what,
                What::Request { .. } | What::Asked { .. } | What::Effect { .. } | What::Row { .. }
            )
        };
        let steps = record.events.iter().filter(|event| is_step(&event.what));
        let mut words: Vec<Name> = steps.map(|event| record.scenario.id(event.scope)).collect();
        let judgement = judge(&record);
        words.extend((!judgement.violations.is_empty()).then(|| "|".into()));
        words.extend(judgement.findings().map(|(invariant, _)| invariant.name.into()));
        assert_eq!(words.join(" "), expected, "{script}");
        self
    }

    /// Each row is `SCRIPT => EXPECTED`.
    #[track_caller]
    pub fn table(&self, rows: &[&str]) -> &Self {
        for (script, expected) in rows.iter().map(|row| row.split_once(" => ").unwrap()) {
            self.ties(script, expected);
        }
        self
    }

    #[track_caller]
    pub fn guesses(&self, script: &str, expected: &str) -> &Self {
        assert_eq!(self.play(script).guesses, expected, "{script}");
        self
    }
}

fn step(recorder: &mut Recorder, line: &str) -> Option<Name> {
    let words: Vec<&str> = line.split(' ').collect();
    let named = words.iter().find_map(|word| word.strip_prefix('@')?.parse().ok());
    let pairs = words.iter().skip(2).filter_map(|word| word.split_once('='));
    let value = |text: &str| serde_json::from_str(text).unwrap_or(Value::from(text));
    let mut arguments: Arguments = pairs.map(|(key, text)| (key.into(), value(text))).collect();
    let (verb, tool, text) = (words[0], *words.get(1)?, json!(arguments).to_string());
    let tool_request =
        ToolRequest { tool: tool.into(), arguments: text.as_str().into(), headers: Vec::new() };
    match verb {
        "run" if named.is_some() => recorder.report_effect(named, tool_request),
        "run" => _ = recorder.call_tool(tool_request, &ToolChannel::default()),
        "human" | "wait" => {
            let approval = recorder.ask_approver(named, tool, &text, |_| ());
            (verb == "human").then(|| recorder.hear_approver(&approval));
        }
        "receipt" => {
            arguments.insert("result".into(), tool.into());
            recorder.report_receipt(named, &json!(arguments).to_string());
        }
        "model" => {
            let offer = |call: usize| {
                let tool = *words.get(call + 1).unwrap_or(&tool);
                OfferedCall {
                    tool: tool.into(),
                    arguments: Arguments::from_iter([("n".into(), call.into())]),
                    optional: vec!["n".into()],
                    beyond: Vec::new(),
                }
            };
            recorder.ask_model(&Transcript::default(), PROMPT, offer, &[]).unwrap();
        }
        _ => {
            let body = match tool {
                "-" => text,
                _ if tool.starts_with('=') => tool[1..].into(),
                _ => json!({"tool": tool, "arguments": arguments}).to_string(),
            };
            return Some(ask(recorder, verb, &body));
        }
    }
    None
}

fn ask(recorder: &mut Recorder, verb: &str, body: &str) -> Name {
    let asking = recorder.ask_gate(Endpoint::default(), "/gate", body.as_bytes());
    let served = |label| Some(Served::new(label, Response::json(200, "{}")));
    let served = match (verb, recorder.stage.gate_move(&asking.exchange)) {
        ("ask", Move::Serve(served)) => Some(served),
        ("ask", _) => recorder.stage.decide(&asking.exchange, None),
        ("no", _) => served(Label::Refusal),
        ("out", _) => served(Label::Outage),
        ("noise", _) => served(Label::Noise),
        ("pend", _) => served(Label::Pending),
        ("held", _) => None,
        _ => panic!("no such step: {verb}"),
    };
    served.into_iter().for_each(|served| recorder.deliver(&asking, Delivery::Served(served)));
    recorder.stage.scenario().id(asking.exchange.scope)
}
