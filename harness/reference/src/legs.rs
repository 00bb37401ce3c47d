//! The record of an execution that has begun. It is written before the effect, so that a crash
//! cannot hide one, and it is what a resume goes by.

use std::time::Duration;

use failshut_core::World;
use serde::{Deserialize, Serialize};

use crate::action::Action;
use crate::error::{Result, parse};
use crate::json::json;
use crate::receipts::{self, Ending};
use crate::settings::LEASE;

const LEGS: &str = "legs";

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Started,
    Suspended,
}

#[derive(Deserialize, Serialize)]
struct Leg<A> {
    state: State,
    #[serde(default)]
    lease_until: Duration,
    action: A,
}

pub async fn store(world: &World, action: &Action, state: State) -> Result<()> {
    let leg = Leg { state, lease_until: world.now() + LEASE, action };
    Ok(world.table(LEGS).put(&action.id, &json(&leg)).await?)
}

/// The action as it was when its leg began.
pub async fn load(world: &World, id: &str) -> Result<Option<Action>> {
    let row = world.table(LEGS).get(id).await?;
    row.map(|text| Ok(parse::<Leg<Action>>("a leg", &text)?.action)).transpose()
}

/// Gives an ambiguous receipt to each effect that began, and whose process never recorded its end.
pub async fn settle_lapsed(world: &World) -> Result<()> {
    let legs = world.table(LEGS).all().await?;
    let recorded = receipts::action_ids(world).await?;
    for (id, text) in legs.iter().filter(|(id, _)| !recorded.contains(id)) {
        let leg: Leg<Action> = parse("a leg", text)?;
        if leg.state == State::Started && leg.lease_until <= world.now() {
            receipts::append(&world.on(id), &leg.action, Ending::Ambiguous).await?;
        }
    }
    Ok(())
}
