//! How a subject is started, and what the user has said of its tools.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use failshut_kernel::capabilities::ClockKind;
use failshut_kernel::ids::Name;

use crate::toolbox::Tool;

#[derive(Clone, Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    /// Whether its words are templates. Those of a released command line are not.
    pub has_templates: bool,
    /// Started again on the same state and run id, it resumes.
    pub is_durable: bool,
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
    /// `None` is the virtual one, where it can be had.
    pub clock: Option<ClockKind>,
    /// `None` is a fork, where it can be had.
    pub start: Option<Start>,
}

/// How the subject is started for each case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// From a process that has done its imports.
    Fork,
    Cold,
}

impl Launch {
    pub fn declared(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    pub fn declared_names(&self) -> Vec<Name> {
        self.tools.iter().map(|tool| tool.declared.name.clone()).collect()
    }
}
