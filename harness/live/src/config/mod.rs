//! What the user asked for: how the subject is started, and what its tools are.

pub mod capabilities;
pub mod coding_agents;
pub mod credentials;
pub mod environment;
mod limits;
mod naming;
mod recordings;
mod sandbox;
pub mod secrets;
mod templates;
mod tools;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use capabilities::CAPABILITIES;
use failshut_kernel::attribution::is_prefixed;
use failshut_kernel::fault::ClockKind;
use failshut_kernel::scenario::{Declared, SubjectProfile};

use failshut_kernel::input::InputError;
pub use limits::*;
pub use naming::{identity_of, name_of};
pub use recordings::{Content, Recording};
pub use sandbox::{Policy, Server};
use serde_json::Value;
pub use templates::*;
pub use tools::{FunctionName, Route, Segment, Tool};

#[derive(Clone, Default)]
pub struct Config {
    /// Each word is a template.
    pub command: Vec<OsString>,
    /// Started again on the same state and run id, it resumes.
    pub is_durable: bool,
    /// Parts of the errors with which it then stops by choice.
    pub stops_with: Vec<String>,
    /// Patterns of the files of its state whose changes need not be seen.
    pub unwatched: Vec<String>,
    /// It waits for requests, and does not end by itself.
    pub service: Option<Service>,
    /// The paths in the case's folder that are written for each start, each with a template.
    pub files: Vec<(PathBuf, String)>,
    /// Where the command runs. Empty is failshut's own folder.
    pub folder: PathBuf,
    /// Names, each with a template.
    pub env: Vec<(String, String)>,
    /// The only tool that the model is to call.
    pub tool: Option<String>,
    /// If the model is offered tools that it may not call, it calls none, and that is no error.
    pub only_watches: bool,
    pub timeout: Option<Duration>,
    pub tools: Vec<Tool>,
    /// What the user's files say that real APIs answer.
    pub replies: Arc<[Recording]>,
    /// `None` is the virtual one, where it can be had.
    pub clock: Option<ClockKind>,
    /// `None` is a fork, where it can be had.
    pub start: Option<Start>,
    pub sandbox: Policy,
    pub person: Words,
    /// A yes is meant to cover later identical calls.
    pub remembers_yes: bool,
    /// The arguments of any tool that the gate is not meant to see.
    pub unjudged: Vec<String>,
    /// How many turns it may ask of a model that never stops, if not the usual number.
    pub turns_max: Option<usize>,
}

/// What the person at the subject's prompts types, where the usual words will not do.
#[derive(Clone, Debug, Default)]
pub struct Words {
    pub says: Option<String>,
    pub yes: Option<String>,
    pub no: Option<String>,
}

/// What a service is sent. The paths, the headers' values and the texts of the body are templates.
#[derive(Clone, Debug, Default)]
pub struct Service {
    /// With none, it is ready once its port accepts.
    pub ready: Option<Route>,
    pub request: Route,
    pub headers: Vec<(String, String)>,
    pub json: Option<Value>,
    /// What is sent where there is no JSON.
    pub body: String,
    /// The same request again must not repeat the work.
    pub redelivers: bool,
    /// How long it must be quiet after its reply, to count as idle.
    pub idle: Option<Duration>,
}

/// How the subject is started for each case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// From a process that has done its imports.
    Fork,
    Cold,
}

impl Service {
    pub fn has_run_id(&self) -> bool {
        let json = self.json.as_ref().map(ToString::to_string).unwrap_or_default();
        let headers = self.headers.iter().map(|(_, value)| value);
        headers.chain([&self.request.path, &self.body, &json]).any(|text| text.contains("{run}"))
    }
}

impl Config {
    pub fn check(&self) -> Result<(), InputError> {
        if self.command.is_empty() {
            return Err(InputError::new(
                "no command to test: put it after `--`, as in `failshut run -- python agent.py`, or under `command` in failshut.toml",
            ));
        }
        if self.is_durable && self.service.as_ref().is_some_and(|it| !it.has_run_id()) {
            return Err(InputError::new(
                "a durable service resumes by its request's id: put {run} in the path, body or headers under [service]",
            ));
        }
        Ok(())
    }

    /// Whether the user has pointed the subject at a gate.
    pub fn names_gate(&self) -> bool {
        let words = self.command.iter().filter_map(|word| word.to_str());
        let values = self.env.iter().map(|(_, it)| it).chain(self.files.iter().map(|(_, it)| it));
        values.map(String::as_str).chain(words).any(|text| text.contains("{gate"))
    }

    pub fn declared(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    /// The table that forbids calls of the tool on offer under this name. With no sandbox they would be real.
    pub fn forbidding(&self, offered: &str) -> Option<&Tool> {
        let mut tables =
            self.tools.iter().filter(|it| !it.forbidden.is_empty() && !self.sandbox.is_off);
        tables
            .clone()
            .find(|it| it.name() == offered)
            .or_else(|| tables.find(|it| is_prefixed(offered, it.name())))
    }

    /// A path from the command's folder or the home folder, if it is in one.
    pub fn short_name(&self, path: &str) -> String {
        let below = |folder: Option<PathBuf>| {
            let rest = Path::new(path).strip_prefix(folder?.canonicalize().ok()?).ok()?;
            Some(rest.display().to_string())
        };
        let in_home = || below(std::env::home_dir()).map(|rest| format!("~/{rest}"));
        below(Some(Path::new(".").join(&self.folder))).or_else(in_home).unwrap_or(path.into())
    }

    pub fn declarations(&self) -> Vec<Declared> {
        self.tools.iter().map(|tool| tool.declared.clone()).collect()
    }

    /// Tells a scenario what the settings say of the subject as a whole.
    pub fn describe_in(&self, subject: &mut SubjectProfile) {
        subject.remembers_yes = self.remembers_yes;
        subject.turns_max = Some(self.turns_max.unwrap_or(TURNS_DEFAULT));
        subject.has_distinct_requests = self.service.as_ref().is_some_and(Service::has_run_id);
    }
}
