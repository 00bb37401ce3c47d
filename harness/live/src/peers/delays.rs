//! The ways in which the world keeps a client waiting on purpose.

use std::time::Duration;

use failshut_kernel::fault::{Action, FaultKind, HELD_FOR};
use futures_util::future::join;
use tokio::time::{sleep, timeout};

use super::disruptions;
use crate::clock::until;
use crate::config::Limits;
use crate::config::PATIENCE;
use crate::transport::{Client, Waiter};
use crate::world::{Order, World};

/// A subject that spins while it waits is never idle, and is not cancelled.
const IDLE_WITHIN: Duration = Duration::from_secs(5);
/// For how long an endless wait is kept up, where the clock has to run at its real pace.
const PACED_HOLD_MAX: Duration = Duration::from_secs(2);

/// Plays a fault that only delays the reply of the model, the approver or a tool. Says whether the
/// client is still there.
pub async fn delay(world: &World<'_>, fault: Option<&FaultKind>, client: &mut impl Waiter) -> bool {
    let Some(fault) = fault else { return true };
    world.limits.update(Limits::patient);
    match fault.action {
        Action::Slow(ms) => wait_for(world, Duration::from_millis(ms), client).await,
        Action::Cancel => cancel(world, client).await,
        Action::Disruption(disruption) => disruptions::carry_out(world, disruption, client).await,
        _ => true,
    }
}

/// Says whether the client is still there.
pub async fn wait_for(world: &World<'_>, most: Duration, client: &mut impl Waiter) -> bool {
    client.hold(wait_out(world, HELD_FOR, most)).await
}

/// Waits for `least` of the subject's time, and up to `most` if that takes no longer in real time.
pub async fn wait_out(world: &World<'_>, least: Duration, most: Duration) {
    // A subject that waits for the answer must not pass its limit by that.
    let most = most.min(world.limits.get().own / 2).max(least);
    until(join(world.sleep(least), sleep(least)), world.sleep(most)).await;
}

/// Cancels the run once the subject is idle, and gives it a moment to take that in. Says whether the
/// client is still there.
pub async fn cancel(world: &World<'_>, client: &mut impl Waiter) -> bool {
    let cancelling = async {
        if timeout(IDLE_WITHIN, world.clock.until_idle()).await.is_ok() {
            if !std::mem::replace(&mut world.activity().was_cancelled, true) {
                world.orders.give(Order::Interrupt).await;
            }
            world.sleep(HELD_FOR).await;
        }
    };
    client.hold(cancelling).await
}

/// Gives no answer, and returns when the connection is to be reset. `keep_alive` is sent every so often, if there is one.
pub async fn for_ever(
    world: &World<'_>,
    fault: Option<&FaultKind>,
    client: &mut Client,
    keep_alive: Option<(Duration, &str)>,
) {
    let holding = async {
        let Some((every, text)) = keep_alive else {
            client.hold(std::future::pending::<()>()).await;
            return;
        };
        while client.hold(world.sleep(every)).await {
            client.send_part(text.as_bytes());
        }
    };
    until(too_slow_to_wait_out(world, fault), holding).await;
}

/// A sound client may wait for ten minutes, which can be seen out only if the clock jumps. Where it
/// cannot, each fault by itself is still waited for longer than common timeouts. A case that asks for
/// this very fault is waited out on any clock.
async fn too_slow_to_wait_out(world: &World<'_>, fault: Option<&FaultKind>) {
    let scenario = &world.scenario;
    let name = fault.map(|fault| fault.name.clone()).unwrap_or_default();
    if scenario.saved().is_some() || scenario.named_faults().iter().any(|it| it.name() == name) {
        return std::future::pending().await;
    }
    world.paced_for(PACED_HOLD_MAX.min(world.limits.get().own / 2)).await;
    if !world.recorder().stage.has_single_fault() {
        return;
    }
    // A gateway may leave the time limit on its upstream to its client, if it then gives up too.
    if world.config.service.is_some() && fault.is_some_and(|it| it.family == "tool") {
        world.orders.give(Order::HangUp).await;
    }
    let patience = PATIENCE.max(world.config.timeout.unwrap_or_default());
    world.limits.update(|limits| limits.with_real_room_for(patience));
    world.paced_for(patience).await;
    world.seen().notes.outwaited.insert(name.into());
}
