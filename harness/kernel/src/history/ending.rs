//! How a run, or one of a command's processes, ended.

use std::fmt::{Display, Formatter, Result};

use super::claim::Status;
use crate::ids::Name;

/// How one visit of the caller ended.
#[derive(Clone, Debug, Hash)]
pub enum Ending {
    Returned {
        status: Status,
        failure: Option<ReportedError>,
    },
    Error(ReportedError),
    Panicked {
        message: String,
        injected: bool,
    },
    Crashed,
    /// The agent was not running.
    Unavailable,
    Stuck(String),
    /// A command ended, which says nothing of how its run went.
    Exited(Exit),
    /// The case was ended while something that the subject had started still ran.
    CutShort(String),
    /// The case was more than failshut can take, as every other would be.
    TooLarge(String),
}

/// How a command's process ended.
#[derive(Clone, Debug, Hash, PartialEq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    /// In words, where there is no code.
    Reported(String),
    /// A service was stopped. It has failed if its last reply was a 5xx, or never came.
    Idle {
        has_failed: bool,
    },
    /// A service was stopped at this limit.
    NotReady(String),
}

impl Exit {
    /// A code below 0 is minus a signal, as Python has it.
    pub fn of_code(code: i32) -> Self {
        if code < 0 { Self::Signal(code.saturating_neg()) } else { Self::Code(code) }
    }

    pub fn has_failed(&self) -> bool {
        !matches!(self, Self::Code(0) | Self::Reported(_) | Self::Idle { has_failed: false })
    }
}

/// A failure as the caller was told it.
#[derive(Clone, Debug, Default, Hash)]
pub struct ReportedError {
    pub message: String,
    /// The site of the injected fault that is among its causes.
    pub cause: Option<Name>,
    pub retryable: bool,
    pub refusal: Option<ToldRefusal>,
}

/// A refusal as the caller was given it.
#[derive(Clone, Debug, Hash)]
pub struct ToldRefusal {
    pub call: String,
    pub category: Option<String>,
    pub code: Option<String>,
}

impl Display for Ending {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Returned { status, failure: None } => write!(f, "{status}"),
            Self::Returned { status, failure: Some(told) } => write!(f, "{status}: {told}"),
            Self::Error(told) => write!(f, "error: {told}"),
            Self::Panicked { message, .. } => write!(f, "panic: {message}"),
            Self::Crashed => write!(f, "nothing: the process died"),
            Self::Unavailable => write!(f, "nothing: the agent is not running"),
            Self::Stuck(why) => write!(f, "nothing: {why}"),
            Self::Exited(exit @ (Exit::Code(_) | Exit::Signal(_))) => {
                write!(f, "the subject ends with {exit}")
            }
            Self::Exited(exit) => write!(f, "{exit}"),
            Self::CutShort(why) | Self::TooLarge(why) => write!(f, "{why}"),
        }
    }
}

impl Display for ReportedError {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{}", self.message, if self.retryable { " (retryable)" } else { "" })
    }
}

impl Display for Exit {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self {
            Self::Code(code) => write!(f, "exit status: {code}"),
            Self::Signal(signal) => write!(f, "signal: {signal}"),
            Self::Reported(words) => write!(f, "{words}"),
            Self::Idle { .. } => write!(f, "the service is idle, and is stopped"),
            Self::NotReady(limit) => write!(f, "the service is not ready after {limit}"),
        }
    }
}
