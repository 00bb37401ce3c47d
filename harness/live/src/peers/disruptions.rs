//! Kills the subject, gives it a twin or has its client act, while one of its requests is held.

use std::time::Duration;

use failshut_kernel::fault::{Disruption, HELD_FOR};

use crate::clock::until;
use crate::transport::Waiter;
use crate::world::{Order, World};

/// How long a twin may wait for the lock of a frozen life, before that goes on.
const FROZEN_FOR_MORE: Duration = Duration::from_secs(60);

/// Says whether the client is still there.
pub async fn carry_out(
    world: &World<'_>,
    disruption: Disruption,
    client: &mut impl Waiter,
) -> bool {
    match disruption {
        Disruption::Kill { .. } | Disruption::Tear => {
            client.hold(world.orders.give(Order::Kill)).await;
            false
        }
        Disruption::Terminate => order_and_pause(world, Order::Terminate, client).await,
        Disruption::HangUp => order_and_pause(world, Order::HangUp, client).await,
        Disruption::Redeliver => order_and_pause(world, Order::Redeliver, client).await,
        Disruption::SecondRequest => order_and_pause(world, Order::SecondRequest, client).await,
        Disruption::Twin { pauses } => {
            let has_stayed = client.hold(let_twin_work(world, pauses)).await;
            // Not awaited, so that the reply is there when it wakes, and races none of its timeouts.
            drop(world.orders.give(Order::Thaw));
            has_stayed
        }
        Disruption::RunAgain | Disruption::EarlierRun { .. } => true,
    }
}

async fn order_and_pause(world: &World<'_>, order: Order, client: &mut impl Waiter) -> bool {
    let heeding = async {
        world.orders.give(order).await;
        world.sleep(HELD_FOR).await;
    };
    client.hold(heeding).await
}

/// Until the twin has ended, or has had well over the time that the first life took to get here.
async fn let_twin_work(world: &World<'_>, pauses: bool) {
    let lived = world.clock.read() - world.activity().life_began.0;
    world.orders.give(Order::Twin { pauses }).await;
    let more = if pauses { FROZEN_FOR_MORE } else { Duration::ZERO };
    let in_real_time = world.paced_for(HELD_FOR + 2 * lived.paced);
    let patience = until(in_real_time, world.sleep(HELD_FOR + 2 * lived.own + more));
    until(world.orders.give(Order::AwaitTwin), patience).await;
}
