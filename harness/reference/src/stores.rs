//! Small JSON files that survive a crash, a full disk and corruption.

use failshut_core::{Claim, World};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use crate::error::{Error, Result};
use crate::json::json;

pub struct FileStore {
    pub path: String,
    /// Its loss must not read as "no restrictions".
    restricts: bool,
    busy: Mutex<()>,
}

impl FileStore {
    pub fn new(path: &str, restricts: bool) -> Self {
        Self { path: path.into(), restricts, busy: Mutex::new(()) }
    }

    pub async fn load(&self, world: &World) -> Result<Map<String, Value>> {
        let _busy = self.busy.lock().await;
        self.read(world).await
    }

    /// Sets the fields named. It starts from the disk, since a save that threw may have been made.
    pub async fn update(&self, world: &World, fields: &Map<String, Value>) -> Result<()> {
        let _busy = self.busy.lock().await;
        let mut content = self.read(world).await?;
        content.extend(fields.clone());
        let (disk, sibling) = (world.disk(), format!("{}.new", self.path));
        disk.write(&sibling, json(&content).as_bytes()).await?;
        disk.sync(&sibling).await?;
        Ok(disk.rename(&sibling, &self.path).await?)
    }

    /// An I/O error may pass, so it is returned, and only bad bytes are moved aside.
    async fn read(&self, world: &World) -> Result<Map<String, Value>> {
        if let Some(bytes) = world.disk().read(&self.path).await? {
            match serde_json::from_slice(&bytes) {
                Ok(content) => return Ok(content),
                Err(error) => self.quarantine(world, &error).await?,
            }
        }
        // The file that was moved aside remembers the loss across restarts, until it is repaired.
        if self.restricts && world.disk().read(&self.aside()).await?.is_some() {
            return Err(Error::RestrictionsLost(self.path.clone()));
        }
        Ok(Map::new())
    }

    async fn quarantine(&self, world: &World, why: &serde_json::Error) -> Result<()> {
        let mut aside = self.aside();
        while world.disk().read(&aside).await?.is_some() {
            aside.push('~');
        }
        world.disk().rename(&self.path, &aside).await?;
        world.claim(Claim::Warning(format!("{} was moved to {aside}: {why}", self.path)));
        Ok(())
    }

    fn aside(&self) -> String {
        format!("{}.corrupt", self.path)
    }
}
