//! What the peers have been told of the subject, by its clean runs.

use std::collections::{BTreeMap, BTreeSet};

use failshut_kernel::attribution::Arguments;
use failshut_kernel::ids::Name;
use failshut_kernel::text::add_new;

use super::call_path::CallPath;
use super::local::{Function, Sign};
use crate::subject::console::Input;
use crate::subject::watchers::{Place, Search, Watch};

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
    /// The function behind each tool that has one and sends no effect.
    pub functions: BTreeMap<Name, Function>,
    /// For a tool with none, the pattern of the act that is its effect.
    pub acts: BTreeMap<Name, String>,
    /// The function that this run is to look for.
    pub search: Option<Search>,
    /// Each tool whose function has been looked for, with the dialect that the gate then spoke.
    pub searched: BTreeMap<Name, String>,
    /// The fields that the subject reads of a made-up reply, by the tool that gives it.
    pub reply_fields: BTreeMap<Name, Arguments>,
    /// The tools that are given bolder values, as only then is anyone asked.
    pub bold: BTreeSet<Name>,
    pub input: Input,
    /// One prompt is for all the calls that it shows.
    pub asks_at_once: bool,
    /// Every human says no, whatever the scenario has.
    pub declines: bool,
    /// The arguments of a clean call of each tool that has an effect.
    pub arguments: BTreeMap<Name, Arguments>,
    /// The most requests that a clean run has sent, once one has ended.
    pub usual_requests: Option<u64>,
    /// This run is to show a guard, so the way of any call ends with its result.
    pub traces_guard: bool,
    /// By the name of the scenario that breaks it.
    pub paths: BTreeMap<Name, CallPath>,
}

impl Learned {
    pub fn watch(&self, scenario: &str) -> Watch {
        let mut places: Vec<Place> = self.functions.values().map(|it| it.place.clone()).collect();
        let own = self.paths.get(scenario).into_iter().flat_map(|it| &it.functions);
        add_new(&mut places, &own.map(|it| it.place.clone()).collect::<Vec<_>>());
        places.retain(|_| self.search.is_none());
        let follows_hooks = self.traces_path()
            || self.paths.get(scenario).is_some_and(|it| !it.functions.is_empty());
        Watch { places, search: self.search.clone(), follows_hooks, tells_stacks: false }
    }

    /// Whether this run is to show all that a call passes.
    pub fn traces_path(&self) -> bool {
        self.search.as_ref().is_some_and(|it| it.is_for_all)
    }

    pub fn watches_acts(&self) -> bool {
        let needs_them = |it: &Function| matches!(it.sign, Sign::Unknown | Sign::Inside(_));
        self.search.is_some() || !self.acts.is_empty() || self.functions.values().any(needs_them)
    }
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
