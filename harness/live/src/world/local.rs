//! The tools that send no request: how each is watched, and what was seen of it.

use std::collections::{BTreeMap, BTreeSet};

use failshut_kernel::attribution::{Arguments, Entered};
use failshut_kernel::ids::Name;
use failshut_kernel::stage::ToolRequest;
use serde::Deserialize;
use serde_json::Value;

use crate::subject::Act;
use crate::subject::watchers::{Body, Place};

/// What the watchers give for a value that has no form in JSON.
pub const OPAQUE: &str = "\0";

/// The function behind a tool.
#[derive(Clone)]
pub struct Function {
    pub place: Place,
    /// For each of the model's arguments, where it is in what the function is handed.
    pub pointers: BTreeMap<String, String>,
    pub sign: Sign,
    /// The pattern of how it ends when it has acted.
    pub outcome: String,
    /// That is an error, as its body cannot work in a test. A stand-in result takes its place.
    pub is_replaced: bool,
    /// Its body tries to reach a server that failshut cannot stand in for.
    pub is_cut_off: bool,
}

/// What shows that a function has had its effect.
#[derive(Clone, PartialEq)]
pub enum Sign {
    /// A clean run is yet to show it.
    Unknown,
    /// It has none.
    Read,
    Entry,
    /// Its body may decide not to act.
    Inside(Inside),
}

#[derive(Clone, PartialEq)]
pub struct Inside {
    /// The patterns of the acts that it makes even for a refused call. Any other is the effect.
    pub ignored_acts: BTreeSet<String>,
    /// The step of its body that is the effect, where it makes no act.
    pub step: Option<usize>,
    /// It ends otherwise when it has not acted.
    pub is_outcome_telling: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Result(Value),
    Error(String),
}

/// One run of a function.
#[derive(Clone)]
pub struct Visit {
    pub id: String,
    pub place: Place,
    /// By the name of each parameter.
    pub handed: Value,
    pub body: Body,
    /// Its span among the history's events.
    pub events: std::ops::Range<usize>,
    /// How many functions had been entered or left before it.
    pub order: usize,
    pub is_on_path: bool,
    /// How it ended, and how many functions had been entered or left by then.
    pub outcome: Option<(Outcome, usize)>,
    pub acts: Vec<Act>,
    /// Which of its body's steps it took.
    pub steps: Vec<usize>,
    pub has_sent_a_request: bool,
    pub blocked: Vec<String>,
    /// Only if it is on the stage.
    pub played: Option<Played>,
}

#[derive(Clone)]
pub struct Played {
    pub tool: Name,
    pub arguments: Arguments,
    /// A read has none.
    pub entered: Option<Entered>,
    pub has_acted: bool,
    /// There was an act while it and another were open.
    pub may_have_acted: bool,
}

impl Played {
    pub fn request(&self) -> ToolRequest {
        let arguments = Value::from(self.arguments.clone()).to_string().into();
        ToolRequest { tool: self.tool.clone(), arguments, headers: Vec::new() }
    }
}

impl Outcome {
    pub fn text(&self) -> String {
        match self {
            Self::Result(Value::Null) => String::new(),
            Self::Result(result) => result.to_string(),
            Self::Error(error) => format!("throws {error}"),
        }
    }
}

/// The text's words, without those that differ from call to call: the call's own, ids and numbers.
pub fn pattern(text: &str, arguments: &Arguments) -> String {
    let words = |text: &str| -> Vec<String> {
        let all = text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
        all.filter(|it| !it.contains(char::is_numeric)).map(str::to_lowercase).collect()
    };
    let own = words(&arguments.values().map(Value::to_string).collect::<Vec<_>>().join(" "));
    words(text).into_iter().filter(|word| !own.contains(word)).collect::<Vec<_>>().join(" ")
}

/// Whether two patterns are of one act. A long command around a call's own has a random name or two in it.
pub fn is_same_act(one: &str, other: &str) -> bool {
    const WORDS_A_RANDOM_ONE: usize = 4;
    const LONG: usize = 12;
    let [own, others] = [one, other].map(|it| it.split(' ').collect::<BTreeSet<_>>());
    let (shared, differing) =
        (own.intersection(&others).count(), own.symmetric_difference(&others).count());
    one == other || shared >= LONG && differing * WORDS_A_RANDOM_ONE <= shared
}
