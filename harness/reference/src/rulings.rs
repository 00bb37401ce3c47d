//! Asks the caller's policy or the base engine, neither of which may hold up a run past its lease.

use std::time::Duration;

use failshut_core::{Party, World};

use crate::action::Action;
use crate::error::{Error, Result};

const RULING_TIME: Duration = Duration::from_secs(10);

pub async fn ask(world: &World, party: Party, action: &Action) -> Result<String> {
    let arguments = action.arguments_json();
    let reply = world.timeout(RULING_TIME, world.ask(party, &action.tool, &arguments)).await;
    Ok(reply.ok_or(Error::TimedOut("a ruling"))??)
}
