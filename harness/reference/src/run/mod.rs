//! The conversation loop: lock, claim, turns, transcript, status, event, unlock; in that order.

mod record;
mod recovery;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use failshut_core::{Claim, Outcome, Run, World};
use record::{Record, Transcript};
pub use recovery::recover;
use turns::Turns;

use crate::error::{Error, Result, catch};
use crate::settings::LEASE;
use crate::stack::Stack;

/// A run starts no call after this long, so that it is over before its lease is.
const WORKING_TIME: Duration = Duration::from_secs(300);

pub async fn serve(stack: &Arc<Stack>, world: &World, run: &Run) -> Result<Outcome> {
    // The public wrapper claims the run before the loop is entered.
    let claimed = if run.claimed { Some(Record::claim(world, &run.id).await?) } else { None };
    let locked = catch(world.lock(&run.conversation, LEASE)).await;
    // A throw may have come after the lock was taken.
    let may_hold = !matches!(locked, Ok(false));
    let outcome = match locked {
        Ok(true) => work(stack, world, run, claimed).await,
        Ok(false) => give_up(world, claimed, Error::Contended).await,
        Err(error) => give_up(world, claimed, Error::storage(error)).await,
    };
    if may_hold && let Err(error) = catch(world.unlock(&run.conversation)).await {
        world.claim(Claim::Error(format!("the lock is kept until its lease ends: {error}")));
    }
    outcome
}

/// Without the lock a run writes no transcript, and only a record that it has already claimed.
async fn give_up(world: &World, claimed: Option<Record>, error: Error) -> Result<Outcome> {
    match claimed {
        Some(record) => record.finalise(world, None, Err(error)).await,
        None => Err(error),
    }
}

async fn work(
    stack: &Arc<Stack>,
    world: &World,
    run: &Run,
    claimed: Option<Record>,
) -> Result<Outcome> {
    let deadline = world.now() + WORKING_TIME;
    let (record, mut transcript) = match claimed {
        Some(record) => (record, Transcript::default()),
        None if run.resumed => Record::resume(world, &run.id).await?,
        None => (Record::claim(world, &run.id).await?, Transcript::default()),
    };
    let turns = Turns { stack, world, run, deadline, transcript: &mut transcript };
    let ending = catch(turns.take()).await;
    record.finalise(world, Some(transcript), ending).await
}
