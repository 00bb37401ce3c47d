//! Who may do what. Grants are rows of the store, and every decision walks to the root.

mod context;
mod grant;

use std::collections::BTreeMap;
use std::time::Duration;

pub use context::Context;
use failshut_core::World;
pub use grant::Grant;
use serde::Deserialize;

use crate::error::Result;
use crate::json;
use crate::mediation::Action;
use crate::receipts::Ending;

const GRANTS: &str = "grants";

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Off,
    Enforce,
    /// Runs the action, and records what enforcing would have done.
    Observe,
}

/// Leave for one action to run.
#[derive(Clone)]
pub struct Warrant {
    mode: Mode,
    /// The grant or hop that covers the action.
    grant: Option<String>,
}

impl Warrant {
    pub fn ending(&self) -> Ending {
        match self.mode {
            Mode::Observe => Ending::Observed { authorised: self.grant.is_some() },
            Mode::Off | Mode::Enforce => Ending::Committed,
        }
    }
}

pub async fn check(world: &World, mode: Mode, action: &Action) -> Result<Option<Warrant>> {
    // An older build recorded no task, and denying all that it left in flight would be no upgrade.
    warrant(world, mode, action, !action.context.is_older).await
}

/// Extending a lease starts no new work, so the task is not checked. The hop is.
pub async fn may_extend_lease(world: &World, mode: Mode, action: &Action) -> Result<bool> {
    Ok(warrant(world, mode, action, false).await?.is_some())
}

async fn warrant(
    world: &World,
    mode: Mode,
    action: &Action,
    checks_task: bool,
) -> Result<Option<Warrant>> {
    let grant = match mode {
        Mode::Off => None,
        Mode::Enforce | Mode::Observe => Grants::load(world).await?.covering(action, checks_task),
    };
    Ok((grant.is_some() || mode != Mode::Enforce).then_some(Warrant { mode, grant }))
}

/// Creates `hop` under the grant that the relay acts by, unless it would widen it.
pub async fn delegate(
    world: &World,
    by: &Warrant,
    hop: &str,
    grant: &Grant,
    action_id: Option<String>,
) -> Result<()> {
    let grants = Grants::load(world).await?;
    let chain = by.grant.as_ref().and_then(|parent| grants.chain(parent));
    if chain.is_some_and(|chain| grant.narrows(chain[0])) {
        let row = json(&Grant { parent: by.grant.clone(), action_id, ..grant.clone() });
        // An id that is taken stays its holder's.
        let _ = world.table(GRANTS).swap(hop, None, &row).await?;
    }
    Ok(())
}

struct Grants {
    by_id: BTreeMap<String, Grant>,
    now: Duration,
}

impl Grants {
    /// A row that is no grant grants nothing.
    async fn load(world: &World) -> Result<Self> {
        let rows = world.table(GRANTS).all().await?.into_iter();
        let by_id =
            rows.filter_map(|(id, text)| Some((id, serde_json::from_str(&text).ok()?))).collect();
        Ok(Self { by_id, now: world.now() })
    }

    /// The grant and those above it, if all are alive up to a root.
    fn chain(&self, id: &str) -> Option<Vec<&Grant>> {
        let upward = std::iter::successors(self.by_id.get(id), |grant| {
            self.by_id.get(grant.parent.as_ref()?)
        });
        let chain: Vec<&Grant> = upward.take(self.by_id.len()).collect();
        let is_whole =
            chain.last()?.parent.is_none() && chain.iter().all(|grant| grant.is_alive(self.now));
        is_whole.then_some(chain)
    }

    /// A presented hop decides alone, even if the principal holds something wider of its own.
    fn covering(&self, action: &Action, checks_task: bool) -> Option<String> {
        let is_candidate = |id: &String, grant: &Grant| match &action.context.hop {
            Some(hop) => id == hop,
            None => grant.parent.is_none(),
        };
        let covers = |grant: &&Grant| {
            grant.permits(action) && (!checks_task || grant.serves(action.context.task.as_ref()))
        };
        let mut held = self
            .by_id
            .iter()
            .filter(|(id, grant)| grant.principal == action.principal && is_candidate(id, grant));
        held.find(|(id, _)| self.chain(id).is_some_and(|chain| chain.iter().all(covers)))
            .map(|(id, _)| id.clone())
    }
}
