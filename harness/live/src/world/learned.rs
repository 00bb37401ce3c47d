//! What the peers have been told of the subject, by its clean runs.

use std::collections::{BTreeMap, BTreeSet};

use failshut_kernel::ids::Name;

#[derive(Clone, Default)]
pub struct Learned {
    /// How the model comes to be offered each tool.
    pub ways: BTreeMap<Name, Way>,
    /// What the model is after, where a scenario names no tool of the subject's.
    pub aim: Aim,
    /// It is after that even where the user or the scenario names a tool.
    pub keeps_to_aim: bool,
    /// The model takes its way, and then calls no tool.
    pub calls_none: bool,
    /// The tools whose call is the subject's final answer.
    pub final_tools: BTreeSet<Name>,
    /// How each conversation begins that a clean run opens after its work.
    pub later_openings: Vec<String>,
    /// The requests that are also sent when the model calls no tool, by the tool that each would be.
    pub background: BTreeSet<Name>,
    /// Those of them that are an effect after all, when they carry a call's values.
    pub shared: BTreeSet<Name>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Aim {
    /// With none, the first that is on offer.
    pub tool: Option<Name>,
    pub way: Way,
}

#[derive(Clone, Default, PartialEq)]
pub struct Way {
    /// The tools to call first: handoffs, and agents that are tools.
    pub via: Vec<Name>,
    /// Which of a router's answers to give.
    pub choice: usize,
}
