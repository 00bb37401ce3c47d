//! Holds receipts against the events of the same actions, under the simulator's receipt invariants.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use failshut_core::InputError;
use serde::Deserialize;

use super::lines::Lines;
use super::{File, Findings, Place, Receipt, Recorded, recorded};

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    action_id: Option<String>,
    effect_key: Option<String>,
    #[serde(default)]
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    delegation_id: Option<String>,
    #[serde(deserialize_with = "recorded")]
    task: Recorded,
    #[serde(deserialize_with = "recorded")]
    hop: Recorded,
}

#[derive(Default)]
struct Execution {
    started_at: u64,
    task: Recorded,
    hop: Recorded,
    /// A suspended leg has not ended, and has no receipt yet.
    ended_at: Option<u64>,
    commits: u32,
    effect_key: Option<String>,
    has_receipt: bool,
}

#[derive(Default)]
pub struct Truth {
    executions: HashMap<String, Execution>,
    hops: HashSet<String>,
    committed_keys: HashSet<String>,
}

fn in_events(line: u64) -> Place {
    Place { file: File::Events, line, seq: None }
}

fn shown(name: &Option<String>) -> String {
    name.as_ref().map_or("none".into(), |name| format!("`{name}`"))
}

impl Truth {
    pub fn read(path: &Path, found: &mut Findings) -> Result<Self, InputError> {
        let (mut truth, mut lines, mut events) = (Self::default(), Lines::open(path)?, 0u64);
        while let Some((line, bytes)) = lines.next()? {
            match serde_json::from_slice(bytes) {
                Ok(event) => {
                    events += 1;
                    truth.add(line, event);
                }
                Err(error) => found.add(
                    "effect-has-receipt",
                    in_events(line),
                    format!("the line is no event, and may hide an effect: {error}"),
                ),
            }
        }
        // With none, every check against events would pass unexercised.
        if events == 0 {
            Err(lines.refuse("this is no event log: no line has a `type`"))
        } else {
            Ok(truth)
        }
    }

    fn add(&mut self, line: u64, Event { kind, action_id, effect_key, data }: Event) {
        if kind == "DELEGATION_CREATED" {
            self.hops.extend(data.delegation_id);
        }
        let (Some(stage), Some(id)) = (kind.strip_prefix("EXECUTION_"), action_id) else { return };
        let execution = self.executions.entry(id).or_default();
        execution.effect_key = effect_key;
        match stage {
            "STARTED" => {
                (execution.started_at, execution.task, execution.hop) = (line, data.task, data.hop)
            }
            "COMMITTED" | "FAILED" | "AMBIGUOUS" => execution.ended_at = Some(line),
            _ => {}
        }
        execution.commits += u32::from(stage == "COMMITTED");
    }

    pub(super) fn check(&mut self, receipt: &Receipt, place: Place, found: &mut Findings) {
        let mut unknown = Execution::default();
        let execution = receipt
            .action_id
            .as_ref()
            .and_then(|id| self.executions.get_mut(id))
            .unwrap_or(&mut unknown);
        let is_first = !std::mem::replace(&mut execution.has_receipt, true);
        for (what, named, real) in
            [("hop", &receipt.hop, &execution.hop), ("task", &receipt.task, &execution.task)]
        {
            if let (Some(named), Some(real)) = (named, real)
                && named != real
            {
                let (named, real, line) = (shown(named), shown(real), execution.started_at);
                found.add("receipt-names-authority", place, format!("it names the {what} {named}, but its execution had {real} (events line {line})"));
            }
        }
        // Observe mode runs what it would have denied, under whatever was presented.
        let result = receipt.result.as_deref().unwrap_or_default();
        if result == "observed" {
            return;
        }
        let hop = receipt.hop.as_ref().and_then(Option::as_ref);
        let committed = result == "committed" || execution.commits > 0 && is_first;
        if let Some(hop) =
            hop.filter(|hop| (committed || execution.started_at > 0) && !self.hops.contains(*hop))
        {
            found.add(
                "authority-narrows",
                place,
                format!("it ran under the hop `{hop}`, which was never created"),
            );
        }
        if committed && receipt.decision.as_deref() == Some("deny") {
            found.add(
                "refusal-holds",
                place,
                "an effect was committed under `decision: deny`".into(),
            );
        }
        if let Some(key) = receipt.effect_key.as_ref().filter(|_| committed)
            && (!self.committed_keys.insert(key.clone()) || execution.commits > 1)
        {
            found.add(
                "at-most-once",
                place,
                format!("an effect was committed twice under the key `{key}`"),
            );
        }
    }

    pub fn finish(mut self, is_pruned: bool, found: &mut Findings) {
        // In a pruned log, what ended before the oldest receipt's execution has lost its own.
        let recorded = self.executions.values().filter(|execution| execution.has_receipt);
        let oldest = if is_pruned {
            recorded.filter_map(|execution| execution.ended_at).min().unwrap_or(u64::MAX)
        } else {
            0
        };
        let mut unrecorded: Vec<_> =
            self.executions.into_iter().filter(|(_, execution)| !execution.has_receipt).collect();
        unrecorded.sort_by_key(|(_, execution)| (execution.ended_at, execution.started_at));
        for (id, Execution { started_at, hop, ended_at, commits, effect_key, .. }) in unrecorded {
            if let Some(hop) = hop.flatten().filter(|hop| !self.hops.contains(hop)) {
                found.add(
                    "authority-narrows",
                    in_events(started_at),
                    format!("{id} ran under the hop `{hop}`, which was never created"),
                );
            }
            let Some(line) = ended_at.filter(|line| *line > oldest) else { continue };
            found.add(
                "effect-has-receipt",
                in_events(line),
                format!("the execution of {id} ended without a receipt"),
            );
            if let Some(key) =
                effect_key.filter(|key| commits > 0 && !self.committed_keys.insert(key.clone()))
            {
                found.add(
                    "at-most-once",
                    in_events(line),
                    format!("an effect was committed twice under the key `{key}`"),
                );
            }
        }
    }
}
