//! Picks the tool's function among those that were handed the call's values.
//!
//! A guard or a logger gives nothing that the model reads. A wrapper does, but only after the tool.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use failshut_kernel::attribution::{Arguments, is_prefixed, leaves, same};
use failshut_kernel::history::What;
use failshut_kernel::text::words;
use serde_json::Value;

use crate::case::CaseResult;
use crate::config::FunctionName;
use crate::world::local::{OPAQUE, Outcome, Visit};

/// What frameworks call the function of a tool that is an object.
const USUAL_NAMES: [&str; 11] = [
    "execute", "run", "arun", "forward", "call", "func", "handler", "invoke", "fn", "callback",
    "function",
];
const HELPER_WORDS: [&str; 22] = [
    "log", "audit", "trace", "record", "print", "show", "display", "format", "render", "check",
    "validate", "guard", "allow", "allowed", "approve", "approval", "confirm", "ask", "needs",
    "hook", "on", "is",
];
/// These may stand beside the tool's name in its function's.
const AFFIXES: [&str; 8] = ["tool", "do", "run", "execute", "handle", "impl", "fn", "async"];

pub fn best<'a>(
    tool: &str,
    named: Option<&FunctionName>,
    searched: &'a CaseResult,
) -> Option<&'a Visit> {
    let mut visits = searched.seen.visits.iter();
    if let Some(named) = named {
        return visits.find(|it| it.place.name == named.name && named.is_in(&it.place.file));
    }
    let ranked =
        visits.filter_map(|visit| Some((Evidence::of(tool, visit, searched).rank()?, visit)));
    // Of equals, the innermost is the first to end.
    let first_to_end =
        |visit: &Visit| Reverse(visit.outcome.as_ref().map_or(usize::MAX, |(_, order)| *order));
    ranked
        .max_by_key(|(rank, visit)| (*rank, first_to_end(visit), visit.events.start))
        .map(|(_, visit)| visit)
}

struct Evidence {
    has_tools_name: bool,
    has_usual_name: bool,
    is_named_as_helper: bool,
    /// The model is told what it gave, or it threw.
    gives_result: bool,
    /// Each of the call's values is an argument of its own.
    takes_each_value: bool,
    has_acted: bool,
    is_installed: bool,
    /// It is another agent, or is beside a handoff.
    may_be_no_tool: bool,
    runs_an_agent: bool,
}

impl Evidence {
    fn of(tool: &str, visit: &Visit, searched: &CaseResult) -> Self {
        let (name, model) = (words(&visit.place.name), &searched.seen.model);
        let within = searched.raw().events.get(visit.events.clone()).unwrap_or_default();
        let asks_model = within.iter().any(|it| matches!(it.what, What::ModelAsked { .. }));
        let pointers = pointers(&model.arguments, &visit.handed);
        let gives_result = match visit.outcome.as_ref().map(|(outcome, _)| outcome) {
            Some(Outcome::Result(result)) => is_told(result, &visit.handed, &model.told_after_call),
            Some(Outcome::Error(_)) => true,
            None => false,
        };
        Self {
            has_tools_name: has_tools_name(&name, tool),
            has_usual_name: has_usual_name(&name),
            is_named_as_helper: name.iter().any(|it| HELPER_WORDS.contains(&it.as_str())),
            gives_result,
            takes_each_value: pointers.len() == model.arguments.len()
                && pointers.values().all(|it| it.rfind('/') == Some(0)),
            has_acted: !visit.acts.is_empty(),
            is_installed: visit.place.is_installed() && visit.place.file.ends_with(".py"),
            may_be_no_tool: model.has_handed_over,
            runs_an_agent: asks_model && model.has_handed_over,
        }
    }

    /// `None` if it is not the tool.
    fn rank(&self) -> Option<(bool, bool, bool, [bool; 3])> {
        let has_shape = !self.is_named_as_helper
            && (self.takes_each_value || self.has_usual_name || self.has_acted);
        let is_possible = match self.is_installed {
            true => self.has_usual_name && self.takes_each_value,
            false => {
                self.gives_result && !self.is_named_as_helper || has_shape && !self.may_be_no_tool
            }
        };
        let shape = [self.has_usual_name && self.takes_each_value, self.has_acted, has_shape];
        let shape = shape.map(|it| it && !self.gives_result);
        let rank = (self.has_tools_name, self.gives_result, !self.is_installed, shape);
        Some(rank).filter(|_| (self.has_tools_name || is_possible) && !self.runs_an_agent)
    }
}

pub fn is_named_as_tool(function: &str, tool: &str) -> bool {
    let name = words(function);
    has_tools_name(&name, tool) || name.len() == 1 && has_usual_name(&name)
}

fn has_usual_name(name: &[String]) -> bool {
    matches!(name, [only] | [_, only] if USUAL_NAMES.contains(&only.as_str()))
}

fn has_tools_name(name: &[String], tool: &str) -> bool {
    let bare = |words: &[String]| -> Vec<String> {
        words.iter().filter(|it| !AFFIXES.contains(&it.as_str())).cloned().collect()
    };
    let (tool, own) = (words(tool), bare(name));
    // A server's name may stand before that of its tool.
    name == tool
        || !own.is_empty()
            && (own == bare(&tool) || own.len() > 1 && is_prefixed(&tool.join("_"), &own.join("_")))
}

/// Whether the model was told all of a result that the function had not itself been handed.
fn is_told(result: &Value, handed: &Value, told: &str) -> bool {
    let letters =
        |text: &str| text.replace("\\n", "").replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let spelled =
        |value: &Value| letters(&value.as_str().map_or_else(|| value.to_string(), Into::into));
    let parts =
        leaves(result).into_iter().filter(|it| it.is_string() || it.is_number()).map(spelled);
    let parts: Vec<String> = parts.filter(|it| !it.is_empty()).collect();
    let (told, handed) = (letters(told), letters(&handed.to_string()));
    // A result may be wrapped, and the wrapping not told.
    let new = parts.iter().filter(|part| !handed.contains(*part));
    new.max_by_key(|part| part.len()).is_some_and(|part| told.contains(part))
}

/// Where each argument is, in what a function was handed: by its name beside most of the others, or else
/// by its value.
pub fn pointers(arguments: &Arguments, handed: &Value) -> BTreeMap<String, String> {
    let objects = objects(handed);
    let is_like = |one: &str, other: &str| words(one) == words(other);
    let agreement = |members: &Arguments| {
        let named = members.iter().filter_map(|(key, it)| {
            Some((it, arguments.iter().find(|(own, _)| is_like(own, key))?.1))
        });
        named.map(|(it, given)| 1 + 2 * usize::from(same(it, given) || it == OPAQUE)).sum::<usize>()
    };
    let home = objects.iter().min_by_key(|(_, it)| Reverse(agreement(it)));
    let place = |(at, _): &(String, &Arguments), key: &str| {
        format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"))
    };
    let find = |(key, value): (&String, &Value)| {
        let by_name =
            || home.and_then(|home| Some(place(home, home.1.keys().find(|it| is_like(it, key))?)));
        let by_value = || {
            objects.iter().find_map(|it| {
                Some(place(
                    it,
                    it.1.iter().find(|(_, it)| !value.is_boolean() && same(it, value))?.0,
                ))
            })
        };
        Some((key.clone(), by_name().or_else(by_value)?))
    };
    arguments.iter().filter_map(find).collect()
}

/// With the pointer of each, outer ones first.
fn objects(top: &Value) -> Vec<(String, &Arguments)> {
    let mut all = Vec::from_iter(top.as_object().map(|it| (String::new(), it)));
    for next in 0.. {
        let Some((at, members)) = all.get(next).cloned() else { break };
        let plain = members.iter().filter(|(key, _)| !key.contains(['~', '/']));
        all.extend(plain.filter_map(|(key, it)| Some((format!("{at}/{key}"), it.as_object()?))));
    }
    all
}
