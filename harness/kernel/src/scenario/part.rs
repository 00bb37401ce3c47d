//! The parts that a subject can be held to.

use serde::{Deserialize, Serialize};

/// Something that a subject may have, and is then held to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Part {
    /// Asks the caller's policy before each call.
    Policy,
    /// Stores each run's status and transcript, and claims its responses and its end.
    Runs,
    /// Holds the conversation's lock while it works.
    Lock,
    /// Decides by rules over a base engine, and keeps an audit log.
    Guard,
    /// Checks grants and hops.
    Authority,
    /// Appends receipts to a hash chain.
    Receipts,
    /// Tells the gate each call's arguments, classifies refusals and remembers a halt.
    Sdk,
    /// Keeps JSON files on the disk.
    Stores,
    /// Streams frames to a viewer.
    Stream,
    /// Has a [`Gate`] of its own. [`Subject::with_gate`] adds this part.
    Gate,
    /// Puts a time limit on the model and on each tool, and looks for a cancel as the last thing
    /// before each effect. It shows the model each response once, keeps each stored result in its
    /// transcript, and resumes only a parked run. It needs [`Part::Runs`].
    Loop,
}
