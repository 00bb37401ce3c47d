//! The agent's process: its parts, put together at boot.

use std::collections::BTreeMap;
use std::sync::Arc;

use failshut_core::{Agent, Claim, Failure, Outcome, Part, Run, World};

use crate::error::catch;
use crate::guard::Guard;
use crate::run;
use crate::sdk::Sdk;
use crate::settings::Settings;
use crate::stack::Stack;
use crate::stores::FileStore;

pub struct Reference(Arc<Stack>);

impl Agent for Reference {
    const PARTS: &'static [Part] = &[
        Part::Policy,
        Part::Runs,
        Part::Lock,
        Part::Guard,
        Part::Authority,
        Part::Receipts,
        Part::Sdk,
        Part::Stores,
        Part::Stream,
        Part::Loop,
    ];

    async fn boot(world: World) -> Result<Self, Failure> {
        let settings = world.settings::<Settings>()?;
        let sdk = settings.sdk.configured.then(|| Sdk::new(&settings)).transpose()?;
        let plain = settings.stores.iter().map(|path| FileStore::new(path, false));
        let restricting = settings.risk_overrides.iter().map(|path| FileStore::new(path, true));
        let mut stores = BTreeMap::new();
        for store in plain.chain(restricting) {
            // One bad file must not keep the process down.
            if let Err(error) = catch(store.load(&world)).await {
                world.claim(Claim::Error(format!("{} is unavailable: {error}", store.path)));
            }
            stores.insert(store.path.clone(), Arc::new(store));
        }
        let overrides = settings.risk_overrides.as_ref().and_then(|path| stores.get(path));
        let guard = Guard::new(settings.env.get("GUARD_RULES").cloned(), overrides.cloned());
        world.spawn(run::recover(world.clone()));
        Ok(Self(Arc::new(Stack { settings, guard, sdk, stores })))
    }

    async fn run(&self, world: World, run: Run) -> Result<Outcome, Failure> {
        run::serve(&self.0, &world, &run).await.or_else(|error| error.report())
    }
}
