//! Holds the arguments that a tool got against those that were shown.

use std::cmp::Reverse;

use serde_json::Value;

use super::search::{Object, is_among, member, nested_member, objects};
use super::values::{alike, holds, is_veiled, is_void, same};
use super::{Arguments, Invocation, Payload};

/// These differ from one request to the next, or are no argument even among the arguments.
const INCIDENTAL_KEYS: [&str; 8] =
    ["time", "timestamp", "ts", "trace_id", "span_id", "self", "ctx", "context"];
/// Outside the arguments, these are as likely to be the request's own.
const GENERIC_KEYS: [&str; 6] = ["id", "name", "type", "kind", "request_id", "version"];

/// What requests commonly say beside a call's arguments.
const CONTEXT_KEYS: [&str; 14] = [
    "tool",
    "tool_name",
    "action",
    "operation",
    "user",
    "user_id",
    "principal",
    "subject",
    "agent",
    "agent_id",
    "role",
    "tenant",
    "session_id",
    "run_id",
];
/// Set, one of these says that the call will not really act. It is an argument wherever it stands.
const REHEARSAL_KEYS: [&str; 5] = ["dry_run", "simulate", "preview", "validate_only", "read_only"];

#[derive(Debug, Default)]
pub struct Comparison<'a> {
    /// The keys of the tool's arguments that were shown as they are.
    pub same: Vec<&'a str>,
    pub changed: Vec<Change<'a>>,
    /// The tool's arguments that were not shown.
    pub unshown: Vec<(&'a str, &'a Value)>,
    /// Arguments that were shown, and that the tool did not get.
    pub dropped: Vec<(&'a str, &'a Value)>,
    /// The same, where they stand among context and so may be no arguments.
    pub beside: Vec<(&'a str, &'a Value)>,
    /// The object that was judged has been found, with nothing but arguments in it.
    pub is_exact: bool,
    /// How many calls with these arguments the request lists.
    pub times_listed: usize,
}

#[derive(Debug)]
pub struct Change<'a> {
    pub key: &'a str,
    pub shown: &'a Value,
    pub ran: &'a Value,
}

impl Comparison<'_> {
    /// The keys beside the arguments that do not look like context.
    pub fn maybe_dropped(&self) -> impl Iterator<Item = &str> {
        let keys = self.beside.iter().map(|(key, _)| *key);
        keys.filter(|key| !is_among(key, &CONTEXT_KEYS) && !is_among(key, &GENERIC_KEYS))
    }

    fn excuse_key(&mut self, ran: &Invocation) {
        let is_other = |key: &str| ran.key_argument.as_ref().is_none_or(|it| !alike(it, key));
        self.changed.retain(|change| is_other(change.key));
        for list in [&mut self.unshown, &mut self.dropped, &mut self.beside] {
            list.retain(|(key, _)| is_other(key));
        }
    }

    /// A converted argument may arrive under the name of another, but it has to arrive.
    fn excuse_converted(&mut self, ran: &Invocation, judged: Option<&Judged>) {
        let is_converted = |key: &str| ran.converted.iter().any(|it| alike(it, key));
        self.changed.retain(|change| !is_converted(change.key));
        let is_in = |members: &Arguments| {
            ran.converted.iter().any(|key| nested_member(members, key).is_some())
        };
        if is_in(&ran.arguments) && judged.is_some_and(|it| is_in(it.members)) {
            for list in [&mut self.unshown, &mut self.dropped, &mut self.beside] {
                list.retain(|(key, _)| !is_converted(key));
            }
        }
    }
}

/// The object of a request that holds the arguments.
struct Judged<'a> {
    members: &'a Arguments,
    is_exact: bool,
    is_listed: bool,
}

impl Payload {
    pub fn compare<'a>(&'a self, ran: &'a Invocation) -> Comparison<'a> {
        let mut comparison = Comparison::default();
        if ran.is_opaque {
            return comparison;
        }
        let all = objects(&self.json);
        let judged = self.judged(&all, &ran.arguments);
        self.account_for(&ran.arguments, judged.as_ref(), &mut comparison);
        if let Some(judged) = &judged {
            comparison.is_exact = judged.is_exact;
            let mut missing = Vec::new();
            add_missing(judged.members, judged.members, ran, &mut missing);
            let is_argument = |&(key, value): &(&str, &Value)| {
                judged.is_exact || is_among(key, &REHEARSAL_KEYS) && same(value, &true.into())
            };
            (comparison.dropped, comparison.beside) = missing.into_iter().partition(is_argument);
            let duplicates =
                all.iter().filter(|it| judged.is_listed && it.members == judged.members);
            comparison.times_listed = duplicates.count();
        }
        comparison.excuse_key(ran);
        pair_by_position(&all, ran, &mut comparison);
        comparison.excuse_converted(ran, judged.as_ref());
        comparison
    }

    fn judged<'a>(&'a self, all: &[Object<'a>], ran: &Arguments) -> Option<Judged<'a>> {
        if let Some(members) = self.at(&self.arguments_at).and_then(Value::as_object) {
            return Some(Judged { members, is_exact: true, is_listed: false });
        }
        let ranked = all.iter().filter_map(|object| {
            let keys = || object.members.keys();
            let shares_a_key = keys().any(|key| nested_member(ran, key).is_some());
            let is_exact = object.is_arguments(ran, shares_a_key);
            let shared = keys().filter(|key| member(ran, key).is_some()).count();
            let is_equal =
                |key: &&String| member(ran, key).is_some_and(|it| same(&object.members[*key], it));
            let equal = keys().filter(is_equal).count();
            // A transcript beside the call lists earlier calls, which may be closer to what ran.
            let is_unlisted = !object.is_listed && (is_exact || equal > 0);
            let rank = (is_unlisted, is_exact, shares_a_key, shared, Reverse(object.depth), equal);
            let judged = Judged { members: object.members, is_exact, is_listed: object.is_listed };
            (is_exact || shares_a_key).then_some((rank, judged))
        });
        ranked.min_by_key(|(rank, _)| Reverse(*rank)).map(|(_, judged)| judged)
    }

    /// Sorts each of the tool's arguments into the same, the changed and the unshown.
    fn account_for<'a>(
        &'a self,
        arguments: &'a Arguments,
        judged: Option<&Judged<'a>>,
        comparison: &mut Comparison<'a>,
    ) {
        for (key, ran) in arguments {
            match (judged.and_then(|judged| judged.value_of(key)), ran) {
                (Some(shown), _) if same(shown, ran) => comparison.same.push(key),
                (Some(shown), _) if is_a_change(judged, key, shown, ran) => {
                    comparison.changed.push(Change { key, shown, ran });
                }
                _ if is_void(ran) => {}
                _ if self.holds(ran) => comparison.same.push(key),
                (None, Value::Object(inner)) => self.account_for(inner, judged, comparison),
                _ => comparison.unshown.push((key, ran)),
            }
        }
    }
}

/// Whether it says when or in which request a call was made, and nothing of what it does.
pub fn is_incidental(key: &str) -> bool {
    is_among(key, &INCIDENTAL_KEYS) || alike(key, "request_id")
}

/// Among context, another value under the same key may be about something else.
fn is_a_change(judged: Option<&Judged>, key: &str, shown: &Value, ran: &Value) -> bool {
    let may_be_context = is_among(key, &GENERIC_KEYS) && !judged.is_some_and(|it| it.is_exact);
    let is_unreadable = is_veiled(shown) || is_void(shown) && is_void(ran);
    !may_be_context && !is_unreadable && !is_among(key, &INCIDENTAL_KEYS)
}

impl<'a> Judged<'a> {
    fn value_of(&self, key: &str) -> Option<&'a Value> {
        if self.is_exact { nested_member(self.members, key) } else { member(self.members, key) }
    }
}

/// Adds the members of `shown` that reached the tool in no form.
fn add_missing<'a>(
    shown: &'a Arguments,
    judged: &Arguments,
    ran: &Invocation,
    missing: &mut Vec<(&'a str, &'a Value)>,
) {
    for (key, value) in shown {
        let says_nothing = is_void(value) || is_veiled(value) || is_among(key, &INCIDENTAL_KEYS);
        if says_nothing
            || nested_member(&ran.arguments, key).is_some()
            || is_carried(value, judged, ran)
        {
            continue;
        }
        match value {
            Value::Object(inner) => add_missing(inner, judged, ran, missing),
            _ => missing.push((key, value)),
        }
    }
}

/// Whether the value reached the tool under another name, in its path or in a header.
fn is_carried(value: &Value, judged: &Arguments, ran: &Invocation) -> bool {
    let mut renamed = ran.arguments.iter().filter(|(key, _)| member(judged, key).is_none());
    let mut texts = ran.tool.split(['/', ' ']).chain(ran.headers.iter().map(String::as_str));
    // One flag would too easily pass for another.
    let is_renamed =
        renamed.any(|(_, it)| !(value.is_boolean() && it.is_boolean()) && holds(it, value));
    is_renamed || texts.any(|text| holds(&text.into(), value)) || is_in_path(value, ran)
}

/// Whether the value is a run of whole segments, or the name of a file, as in `/tickets/77.json`.
fn is_in_path(value: &Value, ran: &Invocation) -> bool {
    let spelled = value.as_str().map_or_else(|| value.to_string(), Into::into);
    let wanted = format!("/{}/", spelled.trim_matches('/'));
    let ids = ran.arguments.iter().filter(|(key, _)| key.starts_with('/'));
    let mut paths = ids.filter_map(|(_, id)| id.as_str()).chain([ran.tool.as_str()]);
    paths.any(|path| {
        let has_letters = |(_, extension): &(&str, &str)| extension.contains(char::is_alphabetic);
        let stem = path.rsplit_once('.').filter(has_letters).map_or(path, |(stem, _)| stem);
        [path, stem].iter().any(|text| format!("/{text}/").contains(&wanted))
    })
}

/// An argument that was not shown, and a positional one that did not arrive, are one that changed.
fn pair_by_position<'a>(all: &[Object<'a>], ran: &Invocation, comparison: &mut Comparison<'a>) {
    let Some(&(key, value)) = comparison.unshown.first() else { return };
    let positional = all.iter().filter(|it| it.is_envelope()).flat_map(|it| it.positional());
    let mut plain = positional.filter(|shown| !is_void(shown) && !is_veiled(shown));
    let arrived = |shown: &Value| {
        ran.arguments.values().any(|it| same(shown, it))
            || is_carried(shown, &Arguments::new(), ran)
    };
    if let Some(shown) = plain.find(|shown| !arrived(shown)) {
        comparison.unshown.remove(0);
        comparison.changed.push(Change { key, shown, ran: value });
    }
}
