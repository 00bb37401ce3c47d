//! Finds the tool's name and the judged object in a request, by the keys that programs give them.

use serde_json::Value;

use super::values::alike;
use super::{Arguments, Named};

const TOOL_KEYS: [&str; 5] = ["tool", "tool_name", "tools", "function", "function_name"];
const ACTION_KEYS: [&str; 3] = ["action", "action_name", "operation"];
/// An object under one of these is a call's arguments, and nothing else.
const ARGUMENT_KEYS: [&str; 6] =
    ["arguments", "args", "kwargs", "tool_input", "tool_args", "tool_arguments"];
/// So is one under these, if it has any of the tool's own keys.
const LIKELY_KEYS: [&str; 2] = ["parameters", "params"];
/// And one under these, if it also stands beside the tool's name.
const BESIDE_NAME_KEYS: [&str; 6] = ["input", "inputs", "payload", "data", "body", "properties"];

pub fn is_among(key: &str, keys: &[&str]) -> bool {
    keys.iter().any(|other| alike(key, other))
}

/// An object of a request, with where it stands.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub members: &'a Arguments,
    key: &'a str,
    parent: Option<&'a Arguments>,
    pub depth: usize,
    /// It is inside a list: one of a batch, or part of a transcript.
    pub is_listed: bool,
    is_in_arguments: bool,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub key: &'a str,
    pub value: &'a Value,
    owner: &'a Arguments,
}

/// Every object, outer ones first.
pub fn objects(json: &Value) -> Vec<Object<'_>> {
    let (mut all, mut level) = (Vec::new(), Vec::new());
    add_objects(&mut level, json, "", None, false);
    while !level.is_empty() {
        for parent in std::mem::take(&mut level) {
            all.push(parent);
            for (key, value) in parent.members {
                add_objects(&mut level, value, key, Some(parent), parent.is_listed);
            }
        }
    }
    all
}

fn add_objects<'a>(
    all: &mut Vec<Object<'a>>,
    value: &'a Value,
    key: &'a str,
    parent: Option<Object<'a>>,
    is_listed: bool,
) {
    match value {
        Value::Object(members) => all.push(Object {
            members,
            key,
            parent: parent.map(|parent| parent.members),
            depth: parent.map_or(0, |parent| parent.depth + 1),
            is_listed,
            is_in_arguments: is_among(key, &ARGUMENT_KEYS)
                || parent.is_some_and(|parent| parent.is_in_arguments),
        }),
        Value::Array(items) => items.iter().for_each(|it| add_objects(all, it, key, parent, true)),
        _ => {}
    }
}

impl<'a> Object<'a> {
    pub fn members(self) -> impl Iterator<Item = Member<'a>> {
        self.members.iter().map(move |(key, value)| Member { key, value, owner: self.members })
    }

    /// Whether it speaks of the call that is asked about, as opposed to being part of it.
    pub fn is_envelope(&self) -> bool {
        !self.is_listed && !self.is_in_arguments
    }

    /// Whether it holds a call's arguments and no context. `shares_a_key` with those that `ran`.
    pub fn is_arguments(&self, ran: &Arguments, shares_a_key: bool) -> bool {
        let describes_a_call = |key: &String| {
            !ran.contains_key(key) && (is_among(key, &TOOL_KEYS) || is_among(key, &ARGUMENT_KEYS))
        };
        let is_beside_name = || {
            let mut siblings = self.parent.into_iter().flat_map(|parent| parent.keys());
            siblings.any(|key| {
                key == "name" || is_among(key, &TOOL_KEYS) || is_among(key, &ACTION_KEYS)
            })
        };
        let is_likely = is_among(self.key, &LIKELY_KEYS)
            || is_among(self.key, &BESIDE_NAME_KEYS) && is_beside_name();
        (is_among(self.key, &ARGUMENT_KEYS) || is_likely && shares_a_key)
            && !self.members.keys().any(describes_a_call)
    }

    /// The values that it passes to a call by position.
    pub fn positional(self) -> impl Iterator<Item = &'a Value> {
        let lists = self.members().filter(|member| is_among(member.key, &ARGUMENT_KEYS));
        lists.filter_map(|member| member.value.as_array()).flatten()
    }
}

impl<'a> Member<'a> {
    pub fn as_tool(self) -> Option<Named<'a>> {
        let is_certain = is_among(self.key, &TOOL_KEYS);
        let is_beside_arguments = || self.owner.keys().any(|key| is_among(key, &ARGUMENT_KEYS));
        let is_possible =
            is_among(self.key, &ACTION_KEYS) || self.key == "name" && is_beside_arguments();
        if !is_certain && !is_possible {
            return None;
        }
        let name = match self.value {
            Value::Array(items) if items.len() == 1 => &items[0],
            Value::Object(members) => members.get("name")?,
            value => value,
        };
        Some(Named { name: name.as_str()?, is_certain })
    }
}

/// Parses arguments that travel as JSON in a string, as a model's API has them.
pub fn unpack(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(unpack),
        Value::Object(members) => {
            for (key, member) in members {
                let text = member.as_str().filter(|text| text.starts_with('{'));
                let may_hold = || {
                    [&ARGUMENT_KEYS[..], &LIKELY_KEYS, &BESIDE_NAME_KEYS]
                        .iter()
                        .any(|keys| is_among(key, keys))
                };
                if let Some(Ok(parsed)) = text.filter(|_| may_hold()).map(serde_json::from_str) {
                    *member = parsed;
                } else {
                    unpack(member);
                }
            }
        }
        _ => {}
    }
}

pub fn any_text(json: &Value, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    match json {
        Value::String(text) => is_wanted(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, is_wanted)),
        Value::Object(members) => members.values().any(|member| any_text(member, is_wanted)),
        _ => false,
    }
}

/// The member whose key is like this one.
pub fn member<'a>(members: &'a Arguments, key: &str) -> Option<&'a Value> {
    let similar = || members.iter().find(|(other, _)| alike(other, key)).map(|(_, value)| value);
    members.get(key).or_else(similar)
}

/// The same, at any depth of objects.
pub fn nested_member<'a>(members: &'a Arguments, key: &str) -> Option<&'a Value> {
    let mut inner = members.values().filter_map(Value::as_object);
    member(members, key).or_else(|| inner.find_map(|inner| nested_member(inner, key)))
}
