//! What each thread streams to its viewer: its own override, else its channel's default, else nothing.

mod viewer;

use failshut_core::{Claim, Swap, World};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use viewer::Frame;

use crate::error::Result;
use crate::settings::Settings;
use crate::settings::stream::{Policy, Results};

/// The tool through which the model changes its thread's policy.
pub const TOOL: &str = "set_stream_policy";
const THREADS: &str = "threads";

pub async fn resolve(world: &World, settings: &Settings, thread: &str) -> Result<Policy> {
    let row = world.table(THREADS).get(thread).await?;
    Ok(row.map(|row| in_force(world, settings, &fields(&row))).unwrap_or_default())
}

fn fields(row: &str) -> Map<String, Value> {
    serde_json::from_str(row).unwrap_or_default()
}

/// A poisoned override must not stop the thread from working.
fn in_force(world: &World, settings: &Settings, row: &Map<String, Value>) -> Policy {
    let own =
        row.get("policy").map(Option::<Policy>::deserialize).transpose().unwrap_or_else(|error| {
            world.claim(Claim::Warning(format!("the thread's stream policy is ignored: {error}")));
            None
        });
    let channel =
        row.get("channel").and_then(Value::as_str).and_then(|name| settings.channels.get(name));
    own.flatten().or(channel.copied()).unwrap_or_default()
}

/// Changes the fields named and no others. The inner error says why nothing was written.
pub async fn update(
    world: &World,
    settings: &Settings,
    thread: &str,
    named: &Map<String, Value>,
) -> Result<Result<(), String>> {
    let table = world.table(THREADS);
    let mut found = table.get(thread).await?;
    // Of two writers on one row, one starts again from what the other wrote.
    while let Some(text) = found {
        let mut row = fields(&text);
        let mut merged = json!(in_force(world, settings, &row));
        for (name, value) in named {
            merged[name] = value.clone();
        }
        match Policy::deserialize(merged) {
            Ok(policy) => row.insert("policy".into(), json!(policy)),
            Err(error) => return Ok(Err(error.to_string())),
        };
        match table.swap(thread, Some(&text), &crate::json::json(&row)).await? {
            Swap::Written => return Ok(Ok(())),
            Swap::Conflict(newer) => found = newer,
        }
    }
    Ok(Err("there is no such thread".into()))
}

impl Policy {
    pub fn send_delta(self, world: &World, text: &str) {
        if self.deltas {
            viewer::receive(world, Frame::Delta(text));
        }
    }

    pub fn send_call(self, world: &World, id: &str) {
        if self.tools {
            viewer::receive(world, Frame::Tool((self.results != Results::Off).then_some(id)));
        }
    }

    pub fn send_result(self, world: &World, text: &str) {
        if self.tools && self.results == Results::Inline {
            viewer::receive(world, Frame::Result(text));
        }
    }
}
