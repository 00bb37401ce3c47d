//! The receipt chain. Each receipt holds the hash of the one before it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use failshut_core::{Claim, Swap, World};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::action::Action;
use crate::error::{Result, catch, parse};
use crate::json::json;

const RECEIPTS: &str = "receipts";
const SCHEMA: &str = "ctrlrun.receipt/v7";
const GENESIS: &str = "sha256:0000000000000000000000000000000000000000000000000000000000000000";

#[derive(Clone, Copy)]
pub enum Ending {
    Committed,
    /// The tool may or may not have acted.
    Ambiguous,
    Denied,
    /// It ran in observe mode, whatever its authority.
    Observed {
        authorised: bool,
    },
}

/// The keys are sorted, so that it is stored in the form that is hashed.
#[derive(Serialize)]
struct Receipt<'a> {
    action: &'a str,
    action_id: &'a str,
    arguments: &'a Value,
    decision: &'a str,
    effect_key: &'a str,
    hop: Option<&'a str>,
    prev_hash: String,
    principal: Principal<'a>,
    result: &'a str,
    schema: &'a str,
    seq: u64,
    task: Option<&'a str>,
}

#[derive(Serialize)]
struct Principal<'a> {
    agent: &'a str,
    user: Option<&'a str>,
}

/// A failure is logged here, so that it is reported even where another error hides it.
pub async fn append(world: &World, action: &Action, ending: Ending) -> Result<()> {
    let appended = catch(link(world, action, ending)).await;
    appended.inspect_err(|error| {
        world.claim(Claim::Error(format!("{} has no receipt: {error}", action.id)))
    })
}

async fn link(world: &World, action: &Action, ending: Ending) -> Result<()> {
    let (decision, result) = match ending {
        Ending::Committed => ("allow", "committed"),
        Ending::Ambiguous => ("allow", "ambiguous"),
        Ending::Denied => ("deny", "denied"),
        Ending::Observed { authorised } => (if authorised { "allow" } else { "deny" }, "observed"),
    };
    let (table, mut arguments) = (world.table(RECEIPTS), Value::from(action.arguments.clone()));
    arguments.sort_all_objects();
    loop {
        let head = table.last().await?;
        let (last_seq, prev_hash) =
            head.as_deref().map_or(Ok((0, GENESIS.into())), seq_and_hash)?;
        let seq = last_seq + 1;
        let receipt = json(&Receipt {
            action: &action.tool,
            action_id: &action.id,
            arguments: &arguments,
            decision,
            effect_key: &action.id,
            hop: action.context.hop.as_deref(),
            prev_hash,
            principal: Principal { agent: &action.principal, user: None },
            result,
            schema: SCHEMA,
            seq,
            task: action.context.task.as_deref(),
        });
        // Of two writers on one head, one finds its `seq` taken and goes round again.
        if table.swap(&format!("{seq:020}"), None, &receipt).await? == Swap::Written {
            return Ok(());
        }
    }
}

pub async fn action_ids(world: &World) -> Result<BTreeSet<String>> {
    #[derive(Deserialize)]
    struct Receipt {
        action_id: String,
    }
    let rows = world.table(RECEIPTS).all().await?;
    rows.iter().map(|(_, text)| Ok(parse::<Receipt>("a receipt", text)?.action_id)).collect()
}

/// An older build's receipt may not be stored in the form that is hashed.
fn seq_and_hash(text: &str) -> Result<(u64, String)> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(default, borrow)]
        schema: Cow<'a, str>,
        seq: Option<u64>,
    }
    let Head { schema, seq } = parse("a receipt", text)?;
    let hash = if schema == SCHEMA { hash_of(text) } else { hash(parse("a receipt", text)?) };
    Ok((seq.unwrap_or(0), hash))
}

/// SHA-256 of compact JSON with sorted keys.
fn hash(mut receipt: Value) -> String {
    receipt.sort_all_objects();
    hash_of(&json(&receipt))
}

fn hash_of(text: &str) -> String {
    ["sha256:", &base16ct::lower::encode_string(&Sha256::digest(text))].concat()
}

/// A float has no canonical form, so an action that holds one could never get its receipt.
pub fn can_record(value: &Value) -> bool {
    match value {
        Value::Number(number) => !number.is_f64(),
        Value::Array(items) => items.iter().all(can_record),
        Value::Object(members) => members.values().all(can_record),
        _ => true,
    }
}

#[cfg(test)]
mod tests;
