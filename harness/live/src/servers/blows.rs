//! Kills the subject, gives it a twin or has its client act, while one of its requests is held.

use std::time::Duration;

use failshut_kernel::fault::{Blow, HELD_FOR};

use super::client::Client;
use crate::until::until;
use crate::world::{Order, World};

/// How long a twin may wait for the lock of a frozen life, before that goes on.
const FROZEN_FOR_MORE: Duration = Duration::from_secs(60);

/// Says whether the client is still there.
pub async fn strike(world: &World<'_>, blow: Blow, client: &mut Client) -> bool {
    match blow {
        Blow::Kill { .. } | Blow::Tear => {
            client.hold(&*world.clock, world.order(Order::Kill)).await;
            false
        }
        Blow::Terminate => let_it_heed(world, Order::Terminate, client).await,
        Blow::HangUp => let_it_heed(world, Order::HangUp, client).await,
        Blow::Redeliver => let_it_heed(world, Order::Redeliver, client).await,
        Blow::SecondRequest => let_it_heed(world, Order::SecondRequest, client).await,
        Blow::Twin { pauses } => {
            let has_stayed = client.hold(&*world.clock, let_twin_work(world, pauses)).await;
            // Not awaited, so that the reply is there when it wakes, and races none of its timeouts.
            drop(world.order(Order::Thaw));
            has_stayed
        }
        Blow::RunAgain | Blow::EarlierRun { .. } => true,
    }
}

async fn let_it_heed(world: &World<'_>, order: Order, client: &mut Client) -> bool {
    let heeding = async {
        world.order(order).await;
        world.sleep(HELD_FOR).await;
    };
    client.hold(&*world.clock, heeding).await
}

/// Until the twin has ended, or has had well over the time that the first life took to get here.
async fn let_twin_work(world: &World<'_>, pauses: bool) {
    let lived = world.clock.read() - world.lock().activity.life_began.0;
    world.order(Order::Twin { pauses }).await;
    let more = if pauses { FROZEN_FOR_MORE } else { Duration::ZERO };
    let in_real_time = world.paced_for(HELD_FOR + 2 * lived.paced);
    let patience = until(in_real_time, world.sleep(HELD_FOR + 2 * lived.own + more));
    until(world.order(Order::AwaitTwin), patience).await;
}
