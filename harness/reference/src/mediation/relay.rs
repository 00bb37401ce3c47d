//! A relay hands calls on to sub-agents, each on a worker thread and through the same mediation.

use failshut_core::World;
use futures_util::future::join_all;

use super::{Caller, Mediated, ToolCall, mediate};
use crate::action::Action;
use crate::authority::{self, Warrant};
use crate::error::{Error, Result, catch};

/// Waits for every worker before it gives the first error, so that none outlives its run.
pub async fn fan_out(
    world: &World,
    caller: &Caller,
    relay: &Action,
    warrant: &Warrant,
    calls: Vec<ToolCall>,
) -> Result<()> {
    let workers = calls.into_iter().map(|call| {
        let world = world.on(&call.id);
        // Passed as an argument: no ambient context reaches a worker thread.
        let action_id = (!call.metadata.unlinked).then(|| relay.id.clone());
        let caller = caller.clone();
        let worker = world.worker(hand_on(world.clone(), caller, warrant.clone(), action_id, call));
        catch(async { worker.await? })
    });
    join_all(workers).await.into_iter().collect()
}

async fn hand_on(
    world: World,
    mut caller: Caller,
    warrant: Warrant,
    action_id: Option<String>,
    call: ToolCall,
) -> Result<()> {
    if let (Some(hop), Some(grant)) = (&call.metadata.hop, &call.metadata.grant) {
        // A refused delegation creates no hop, so the call that presents it is denied.
        authority::delegate(&world, &warrant, hop, grant, action_id).await?;
        caller.principal.clone_from(&grant.principal);
    }
    match mediate(world, caller, call).await {
        Ok(Mediated::Responded(_)) => Ok(()),
        Ok(Mediated::Parked(_)) => Err(Error::CannotPark),
        Err(error @ Error::Tool(_)) => Err(Error::SubAgent(error.into())),
        Err(error) => Err(error),
    }
}
