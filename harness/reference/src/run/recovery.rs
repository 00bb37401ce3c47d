//! Cleans up after a process that died: its runs are failed, and its effects get their receipts.

use std::time::Duration;

use failshut_core::{Claim, Status, World};

use super::record::Record;
use crate::error::{Result, catch, parse};
use crate::legs;
use crate::run_row::{RUNS, Row};
use crate::settings::LEASE;

const RETRY_AFTER: Duration = Duration::from_secs(60);

pub async fn recover(world: World) {
    // By then, whatever an earlier process held has lapsed.
    world.sleep(LEASE).await;
    while let Err(error) = catch(sweep(&world)).await {
        world.claim(Claim::Error(format!("recovery will be tried again: {error}")));
        world.sleep(RETRY_AFTER).await;
    }
}

async fn sweep(world: &World) -> Result<()> {
    legs::settle_lapsed(world).await?;
    for (id, text) in world.table(RUNS).all().await? {
        let row: Row = parse("a run", &text)?;
        if row.status == Status::Running && row.lease_until <= world.now() {
            Record::fail_lapsed(&world.on(&id), &id, &text).await?;
        }
    }
    Ok(())
}
