//! A model that never stops takes time and tokens as a real one does, so that a deadline or a budget
//! ends the loop as well as a count of turns.

use std::time::Duration;

use crate::clock::until;
use crate::world::World;

/// The usual limit of turns then takes an hour.
const TURN_TAKES: Duration = Duration::from_millis(3600);
/// Once the clock has had to run at its real pace for this long, turns take no time.
const PACED_MAX: Duration = Duration::from_secs(1);
const TOKENS_A_TURN: usize = 100;

/// Each turn is progress, so the limits on a case's requests and time begin anew.
pub async fn think(world: &World<'_>) {
    if world.recorder().endless_turns().is_none() {
        return;
    }
    let (now, requests) = (world.clock.read(), world.activity().requests);
    world.activity().life_began = (now, requests);
    if now.paced < PACED_MAX {
        until(world.paced_for(PACED_MAX), world.sleep(TURN_TAKES.min(world.limits.get().own / 2)))
            .await;
    }
}

pub fn tokens(world: &World) -> usize {
    world.recorder().endless_turns().map_or(1, |turns| turns * TOKENS_A_TURN)
}
