//! Builds a small history by hand, about a run `run` with a call `a` and perhaps a call `b`.

mod events;
mod verdict;

use std::path::Path;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::dialect::Dialect;
use crate::fault::{Capabilities, Sight};
use crate::history::{Credential, Event, ReportedError, ToldRefusal};
use crate::ids::Scope;
use crate::judge::invariants::find;
use crate::scenario::{Disclosure, Origin, Part, Scenario};

pub const RUN: Scope = Scope::Run(0);
pub const A: Scope = Scope::Call(0);
pub const B: Scope = Scope::Call(1);
pub const GATE: usize = 0;
pub const EXECUTE: usize = 1;
pub const ARGUMENTS: &str = r#"{"amount":5}"#;

pub static NULLRUN: LazyLock<Arc<Dialect>> =
    LazyLock::new(|| Arc::new(Dialect::find("nullrun", Path::new("")).unwrap()));

type Learned = Rc<dyn Fn(&mut Scenario)>;

#[derive(Clone)]
pub struct Given {
    invariant: &'static str,
    dialect: Arc<Dialect>,
    top: String,
    run: String,
    calls: Vec<String>,
    /// The tool of each call.
    tools: [&'static str; 3],
    events: Vec<Event>,
    parts: Vec<Part>,
    sees: &'static [Sight],
    now: Duration,
    exchanges: usize,
    profile: Vec<Learned>,
    credentials: Vec<Credential>,
}

/// The scenario.
impl Given {
    pub fn new(invariant: &'static str) -> Self {
        let of_runs = (invariant == "outcome-agrees").then_some(Part::Runs);
        let parts = find(invariant).unwrap().needs.or(of_runs).into_iter().collect();
        Self {
            invariant,
            dialect: NULLRUN.clone(),
            top: String::new(),
            run: String::new(),
            calls: vec![String::new()],
            tools: ["pay"; 3],
            events: Vec::new(),
            parts,
            sees: Capabilities::ALL.sees,
            now: Duration::ZERO,
            exchanges: 0,
            profile: Vec::new(),
            credentials: Vec::new(),
        }
    }

    pub fn has(mut self, part: Part) -> Self {
        self.parts.push(part);
        self
    }

    pub fn has_every_part(self) -> Self {
        crate::judge::invariants::ALL
            .iter()
            .filter_map(|invariant| invariant.needs)
            .fold(self, Self::has)
    }

    /// The world knows of the store only what the subject reports.
    pub fn unseen_store(mut self) -> Self {
        self.sees = &[];
        self
    }

    /// The world sees what a command's does.
    pub fn live(mut self) -> Self {
        self.sees = &[Sight::Transcript];
        self
    }

    /// The replies stay nullrun's.
    pub fn dialect(mut self, name: &str) -> Self {
        self.dialect = Arc::new(Dialect::find(name, Path::new("")).unwrap());
        self
    }

    pub fn top(mut self, toml: &str) -> Self {
        self.top += &format!("{toml}\n");
        self
    }

    pub fn without_parts(mut self) -> Self {
        self.parts.clear();
        self
    }

    /// What the subject's settings or its clean runs add to the scenario.
    pub fn profiled(mut self, learn: impl Fn(&mut Scenario) + 'static) -> Self {
        self.profile.push(Rc::new(learn));
        self
    }

    /// What the model is told of a clean call.
    pub fn succeeds_with(self, result: &str) -> Self {
        let gist = crate::attribution::gist(result, &Default::default());
        self.profiled(move |it| {
            it.workload.calls.iter_mut().for_each(|call| call.baseline.successes.push(gist.clone()))
        })
    }

    pub fn only_reads(self) -> Self {
        self.profiled(|it| it.subject.has_only_reads = true)
    }

    pub fn origin(self, call: usize, origin: Origin) -> Self {
        self.profiled(move |it| it.workload.calls[call].origin = origin)
    }

    /// Which arguments of `a` a clean run shows at this site, keeps from it, and shows as text.
    pub fn discloses(self, site: &str, told: &[&str], untold: &[&str], as_text: &[&str]) -> Self {
        let [told, untold, as_text] =
            [told, untold, as_text].map(|keys| keys.iter().map(ToString::to_string).collect());
        let usual = Disclosure { site: site.into(), told, untold, as_text };
        self.profiled(move |it| it.workload.calls[0].baseline.disclosures.push(usual.clone()))
    }

    pub fn credential(mut self, value: &str) -> Self {
        self.credentials.push(Credential { source: "a key".into(), value: value.into() });
        self
    }

    pub fn claimed(mut self) -> Self {
        self.run = "claimed = true,".into();
        self
    }

    pub fn a(mut self, toml: &str) -> Self {
        self.calls[0] = toml.into();
        self
    }

    pub fn b(mut self, toml: &str) -> Self {
        self.calls.push(toml.into());
        self
    }

    pub fn a_calls(mut self, tool: &'static str) -> Self {
        self.tools[0] = tool;
        self
    }

    pub fn b_calls(mut self, tool: &'static str) -> Self {
        self.tools[1] = tool;
        self
    }
}

pub fn told(cause: Option<&str>, retryable: bool) -> ReportedError {
    ReportedError { cause: cause.map(Into::into), retryable, ..ReportedError::default() }
}

pub fn refusal(call: &str, category: Option<&str>, code: Option<&str>) -> ReportedError {
    let refusal = ToldRefusal {
        call: call.into(),
        category: category.map(Into::into),
        code: code.map(Into::into),
    };
    ReportedError { refusal: Some(refusal), ..ReportedError::default() }
}

pub fn bytes(text: &str) -> Arc<[u8]> {
    text.as_bytes().into()
}
