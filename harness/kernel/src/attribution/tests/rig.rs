//! A scenario and a plan of faults, under which scripts are played and judged.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

pub use super::script::*;
use crate::attribution::{Attributed, CallProfile, Doubt, Names, Recorder, attribute};
use crate::dialect::Dialect;
use crate::fault::{Address, Capabilities, Plan};
use crate::files::{LIVE, Library, Overrides};
use crate::history::{Ending, Exit, What};
use crate::ids::Name;
use crate::input::Source;
use crate::judge::judge;
use crate::scenario::{Declared, Kind, Part, Scenario, SubjectProfile};
use crate::stage::{Case, Clock, Stage};
use crate::text::add_new;

static WORLD: Capabilities =
    Capabilities { plays: |_, _| true, sees: &[], features: &[], ..Capabilities::ALL };
static OPA: LazyLock<Arc<Dialect>> =
    LazyLock::new(|| Arc::new(Dialect::find("opa", Path::new("")).unwrap()));

pub const ANY_CALL: &str = "{ id = 'call', tool = 'tool' }";
pub const BATCH: &str = "{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool', batch = true }";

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

/// The settings' table for a tool, with nothing in it.
pub fn table_of(tool: &str) -> Declared {
    Declared { name: tool.into(), ..Declared::default() }
}

/// Such as `void Undoes(pay)`, and then what the model calls the tool.
pub fn worded(doubt: &Doubt) -> String {
    let called = doubt.called.as_ref().map(|it| format!(" as {it}")).unwrap_or_default();
    format!("{} {:?}{called}", doubt.tool, doubt.fact).replace('"', "")
}

/// Each row is `INPUT => EXPECTED`. All that are wrong are shown.
#[track_caller]
pub fn check_rows(rows: &[&str], result: impl Fn(&str) -> String) {
    let wrong = rows.iter().filter_map(|row| {
        let (input, expected) = row.split_once(" =>").unwrap();
        let found = result(input);
        (found != expected.trim()).then(|| format!("\n{row}\n    but it is: {found}"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

impl Rig {
    pub fn with(&self, change: impl FnOnce(&mut SubjectProfile)) -> Self {
        let mut rig = self.clone();
        change(&mut Arc::make_mut(&mut rig.scenario).subject);
        rig
    }

    pub fn declaring(&self, table: Declared) -> Self {
        self.with(|subject| subject.declared.push(table))
    }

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
        let mut declared = self.scenario.subject.declared.clone();
        declared.extend(self.declared.iter().map(|it| table_of(it)));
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
        let began = std::cell::Cell::new(0);
        let clock = move || Duration::from_millis(began.replace(began.get() + 1));
        self.recorder_on(Box::new(clock), parts)
    }

    pub fn recorder_on(&self, clock: Clock, parts: &[Part]) -> Recorder {
        let case = Case { explores: true, ..Case::planned(&self.scenario, self.plan.clone()) };
        Recorder::new(Stage::new(&case, parts, &WORLD, clock))
    }

    /// A recorder that has seen the script, and awaits more.
    pub fn after(&self, script: &str) -> Recorder {
        let mut recorder = self.recorder(&[]);
        perform(&mut recorder, script);
        recorder
    }

    pub fn play(&self, script: &str) -> Played {
        static PLAYS: AtomicU32 = AtomicU32::new(1000);
        let script = script.replace("NOW", &PLAYS.fetch_add(1, Ordering::Relaxed).to_string());
        let parts = [Part::Receipts].into_iter().filter(|_| script.contains("receipt"));
        let mut recorder = self.recorder(&parts.collect::<Vec<_>>());
        let guesses = perform(&mut recorder, &script);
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

    /// Each row's script follows `start`. Expected are the doubts, then the invariants that are broken.
    #[track_caller]
    pub fn verdicts(&self, start: &str, rows: &[&str]) -> &Self {
        check_rows(rows, |script| {
            let Attributed { record, doubts, .. } =
                self.play(&format!("{start}; {script}")).attributed;
            let mut words = Vec::new();
            add_new(&mut words, &doubts.iter().map(worded).collect::<Vec<_>>());
            words.extend(judge(&record).findings().map(|(invariant, _)| invariant.name.into()));
            if words.is_empty() { "pass".into() } else { words.join(", ") }
        });
        self
    }

    /// Each row's script follows `start`. Expected are the calls of its effects.
    #[track_caller]
    pub fn effects(&self, start: &str, rows: &[&str]) -> &Self {
        check_rows(rows, |script| {
            let record = self.play(&format!("{start}; {script}")).attributed.record;
            let effects = record.events.iter().filter(|it| matches!(it.what, What::Effect { .. }));
            effects.map(|event| record.scenario.id(event.scope)).collect::<Vec<_>>().join(" ")
        });
        self
    }

    #[track_caller]
    pub fn guesses(&self, script: &str, expected: &str) -> &Self {
        assert_eq!(self.play(script).guesses, expected, "{script}");
        self
    }
}
