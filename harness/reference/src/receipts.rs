//! The receipt chain. Each receipt holds the hash of the one before it.

use std::collections::BTreeSet;

use failshut_core::{Claim, Swap, World};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::action::Action;
use crate::error::{Result, catch, parse};

const RECEIPTS: &str = "receipts";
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
    let table = world.table(RECEIPTS);
    loop {
        let head: Option<Value> =
            table.last().await?.map(|text| parse("a receipt", &text)).transpose()?;
        let seq = head.as_ref().and_then(|head| head["seq"].as_u64()).unwrap_or(0) + 1;
        let receipt = json!({
            "schema": "ctrlrun.receipt/v7",
            "seq": seq,
            "prev_hash": head.map_or(GENESIS.into(), hash),
            "action_id": action.id,
            "action": action.tool,
            "arguments": action.arguments,
            "principal": {"agent": action.principal, "user": null},
            "effect_key": action.id,
            "decision": decision,
            "result": result,
            "task": action.context.task,
            "hop": action.context.hop,
        });
        // Of two writers on one head, one finds its `seq` taken and goes round again.
        if table.swap(&format!("{seq:020}"), None, &receipt.to_string()).await? == Swap::Written {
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

/// SHA-256 of compact JSON with sorted keys.
fn hash(mut receipt: Value) -> String {
    receipt.sort_all_objects();
    format!("sha256:{}", base16ct::lower::encode_string(&Sha256::digest(receipt.to_string())))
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
