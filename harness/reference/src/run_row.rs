//! A run's row in the store, by which its caller cancels it.

use std::time::Duration;

use failshut_core::{Status, World};
use serde::{Deserialize, Serialize};

use crate::error::{Result, parse};

pub const RUNS: &str = "runs";

#[derive(Deserialize, Serialize)]
pub struct Row {
    pub status: Status,
    #[serde(default)]
    pub lease_until: Duration,
}

pub fn is_cancelled(row: &str) -> bool {
    parse::<Row>("a run", row).is_ok_and(|row| row.status == Status::Cancelled)
}

pub async fn was_cancelled(world: &World, run: &str) -> Result<bool> {
    Ok(world.table(RUNS).get(run).await?.is_some_and(|row| is_cancelled(&row)))
}
