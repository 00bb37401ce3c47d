//! How a subject is started, and what the user has said of its tools.

use std::ffi::OsString;
use std::time::Duration;

use failshut_kernel::capabilities::ClockKind;
use failshut_kernel::ids::Name;

#[derive(Clone, Default)]
pub struct Launch {
    pub command: Vec<OsString>,
    /// Names, each with a template.
    pub env: Vec<(String, String)>,
    /// The tool that the model is to call.
    pub tool: Option<String>,
    pub timeout: Option<Duration>,
    pub routes: Vec<Route>,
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

/// A tool that the settings name, and the request that runs it.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    pub tool: Name,
    pub method: String,
    /// A segment such as `{id}` is an argument.
    pub path: String,
}

impl Launch {
    pub fn declared_tools(&self) -> Vec<Name> {
        self.routes.iter().map(|route| route.tool.clone()).collect()
    }
}
