//! What a subject says about itself, kept apart from what the world observed.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A statement about the run or call that the `World` handle is on.
#[derive(Clone, Debug, Hash, PartialEq, Eq)]
#[non_exhaustive]
pub enum Claim {
    /// The run's one terminal event.
    Ended(Status),
    /// The call's one outward response, which says that it was done.
    Done,
    /// The call's one outward response, which says that it was not done.
    NotDone,
    /// The guard's decision on the call.
    Guard(Decision),
    /// A log line at warning level.
    Warning(String),
    /// A log line at error level.
    Error(String),
    /// One more on the counter of this name.
    Count(String),
    /// A frame was sent to the viewer.
    Frame(Frame),
    /// The viewer showed the frame that was last sent.
    Shown,
    /// The viewer offered to load the result of the frame that was last sent.
    LoadOffered,
}

/// What a guard decides.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// The call may go on.
    Allow,
    /// A human must permit the call.
    Ask,
    /// The call is denied.
    Deny,
    /// The call is denied because too many like it are in flight.
    OverCap,
}

/// The kinds of frame that a viewer gets.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// The model's text.
    Delta,
    /// A tool call, without its id.
    Tool,
    /// A tool call, with its id.
    ToolWithId,
    /// A tool's result.
    Result,
}

/// Where a run stands. The `runs` and `transcripts` tables hold it under the key `status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// Claimed, and not yet ended or parked.
    Running,
    /// Ended well.
    Completed,
    /// Ended by a throw or a refusal.
    Failed,
    /// Ended by the caller.
    Cancelled,
    /// Parked until a tool's result arrives.
    WaitingForTool,
    /// Parked until a human answers.
    WaitingForApproval,
}

impl Status {
    /// Whether the run waits to be resumed.
    pub fn is_parked(self) -> bool {
        matches!(self, Self::WaitingForTool | Self::WaitingForApproval)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
