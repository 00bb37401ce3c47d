//! Keeps the rules in step with their file.

use std::sync::Arc;

use failshut_core::{Claim, World};
use parking_lot::Mutex;

use super::Level;
use super::rules::{Rules, default_rules};
use crate::error::{Error, Result, catch};

pub struct Reloading {
    path: Option<String>,
    /// The last file that was whole and valid, and its rules.
    loaded: Mutex<(Option<Vec<u8>>, Arc<Rules>)>,
}

impl Reloading {
    pub fn new(path: Option<String>) -> Self {
        Self { path, loaded: Mutex::new((None, default_rules())) }
    }

    /// The rules, and the least that any call gets. A file that cannot be used may have been
    /// stricter than the last good one, so that one's denials stand and all else is asked about.
    pub(super) async fn current(&self, world: &World) -> (Arc<Rules>, Level) {
        let reloaded = catch(self.reload(world)).await;
        let reloaded = reloaded.inspect_err(|error| world.claim(Claim::Error(error.to_string())));
        (self.loaded.lock().1.clone(), reloaded.map_or(Level::Ask, |()| Level::Allow))
    }

    async fn reload(&self, world: &World) -> Result<()> {
        let Some(path) = &self.path else { return Ok(()) };
        let bytes = world.disk().read(path).await?.unwrap_or_default();
        let mut loaded = self.loaded.lock();
        if loaded.0.as_ref() != Some(&bytes) {
            let rules =
                Rules::parse(&bytes).map_err(|why| Error::Malformed("the rules file", why))?;
            *loaded = (Some(bytes), Arc::new(rules));
        }
        Ok(())
    }
}
