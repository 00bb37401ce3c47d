//! An update does what it says it did.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{Invariant, Outcome, broken};
use crate::history::{Actor, FileChange, THREADS, What};
use crate::judge::{Harm, History, pick};

pub const INVARIANT: Invariant = Invariant {
    name: "update-is-honest",
    sentence: "A settings update is refused with nothing written, or changes exactly the fields \
        named; its reply says which.",
    usual_cause: "an update is written before it is checked, or starts from stale settings",
    hint: "validate first, start from what is in force, and reply by what the write really did",
    harm: Harm::Record,
    needs: None,
    rests_on_claims: true,
    check,
};

/// The settings before and after one write.
type Write = (usize, Value, Value);

fn check(history: &History) -> Outcome {
    let updates = history
        .effects
        .iter()
        .filter_map(|effect| Some((effect, history.scenario.call(effect.call).updates.as_ref()?)));
    Outcome::over(updates, |(effect, update)| {
        let spec = history.scenario.call(effect.call);
        let writes = match &update.file {
            Some(path) => file_writes(history, effect.call, path),
            None => policy_writes(history, effect.call),
        };
        for (at, before, after) in &writes {
            let mut named: Map<String, Value> = before.as_object().cloned().unwrap_or_default();
            named.extend(spec.args.clone());
            if !update.valid {
                return broken!(
                    *at,
                    "an invalid update is written",
                    "{} is invalid, but was written",
                    spec.id
                );
            } else if *after != Value::Object(named) {
                return broken!(
                    *at,
                    "not the fields named",
                    "{} changed {before} to {after}",
                    spec.id
                );
            }
        }
        match history.responses(effect.call).next() {
            Some((at, true)) if writes.is_empty() => {
                broken!(at, "an untrue reply", "{} wrote nothing, but reports success", spec.id)
            }
            Some((at, false)) if !writes.is_empty() => {
                broken!(at, "an untrue reply", "{} was written, but reports a refusal", spec.id)
            }
            Some((at, false)) if update.valid && history.faults.is_empty() => {
                broken!(at, "a valid update is refused", "{} is valid, but was refused", spec.id)
            }
            _ => Ok(()),
        }
    })
}

fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn policy_writes(history: &History, call: usize) -> Vec<Write> {
    let rows = pick!(history.of_call(call), What::Row { table, text: Some(text), by: Actor::Subject, .. } if table == THREADS => text);
    let write = |(at, row): (usize, &std::sync::Arc<str>)| {
        let before = history.stream_policy(history.scenario.call(call).run, at).policy;
        (
            at,
            serde_json::to_value(before).unwrap_or_default(),
            json(row.as_bytes())["policy"].take(),
        )
    };
    rows.map(write).collect()
}

fn file_writes(history: &History, call: usize, store: &str) -> Vec<Write> {
    let mut disk: BTreeMap<&str, &[u8]> = BTreeMap::new();
    let mut writes = Vec::new();
    for (at, (path, change)) in
        pick!(history.listed(&history.file_events), What::File { path, change } => (path, change))
    {
        let (path, bytes, by_subject) = match change {
            FileChange::Written(bytes) => (path, Some(&**bytes), true),
            FileChange::MovedTo(to) => (to, disk.remove(path.as_str()), true),
            FileChange::Placed(bytes) => (path, Some(&**bytes), false),
            _ => (path, None, false),
        };
        let before = disk.insert(path, bytes.unwrap_or_default());
        if by_subject && path == store && history.call_at(at) == Some(call) {
            writes.push((at, json(before.unwrap_or_default()), json(bytes.unwrap_or_default())));
        }
    }
    writes
}
