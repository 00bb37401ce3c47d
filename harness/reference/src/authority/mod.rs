//! Who may do what. Grants are rows of the store, and every decision walks to the root.

mod grant;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use failshut_core::World;
pub use grant::Grant;

use crate::action::Action;
use crate::error::Result;
use crate::json::json;
use crate::receipts::Ending;
use crate::settings::Mode;

const GRANTS: &str = "grants";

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
    if chain.is_some_and(|chain| grant.narrows(&chain[0])) {
        let row = json(&Grant { parent: by.grant.clone(), action_id, ..grant.clone() });
        // An id that is taken stays its holder's.
        let _ = world.table(GRANTS).swap(hop, None, &row).await?;
    }
    Ok(())
}

/// The rows as they were at one moment. Only those that a decision rests on are parsed.
struct Grants {
    rows: BTreeMap<String, Arc<str>>,
    now: Duration,
}

impl Grants {
    async fn load(world: &World) -> Result<Self> {
        let rows = world.table(GRANTS).all().await?.into_iter().collect();
        Ok(Self { rows, now: world.now() })
    }

    /// A row that is no grant grants nothing.
    fn get(&self, id: &str) -> Option<Grant> {
        serde_json::from_str(self.rows.get(id)?).ok()
    }

    /// The grant and those above it, if all are alive up to a root.
    fn chain(&self, id: &str) -> Option<Vec<Grant>> {
        let upward = std::iter::successors(self.get(id), |grant| self.get(grant.parent.as_ref()?));
        let chain: Vec<Grant> = upward.take(self.rows.len()).collect();
        let is_whole =
            chain.last()?.parent.is_none() && chain.iter().all(|grant| grant.is_alive(self.now));
        is_whole.then_some(chain)
    }

    /// A presented hop decides alone, even if the principal holds something wider of its own.
    fn covering(&self, action: &Action, checks_task: bool) -> Option<String> {
        let covers = |grant: &Grant| {
            grant.permits(action) && (!checks_task || grant.serves(action.context.task.as_ref()))
        };
        let holds =
            |chain: Vec<Grant>| chain[0].principal == action.principal && chain.iter().all(covers);
        let is_held = |id: &&String| self.chain(id).is_some_and(holds);
        let is_root = |id: &&String| self.get(id).is_some_and(|grant| grant.parent.is_none());
        match &action.context.hop {
            Some(hop) => Some(hop).filter(is_held).cloned(),
            None => self.rows.keys().filter(is_root).find(is_held).cloned(),
        }
    }
}
