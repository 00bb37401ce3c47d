//! A disk that loses or tears unsynced writes, fills up and corrupts.

use std::sync::Arc;

use failshut_kernel::fault::{Action, Damage, SiteKind};
use failshut_kernel::history::{FileChange, What};
use failshut_kernel::ids::Scope;
use failshut_kernel::scenario::{Role, Write};

use super::durable::File;
use super::sim::State;
use super::{Injected, Sim, Visit, World};

const TAKES_MS: u32 = 1;

impl Sim {
    fn place(&self, scope: Scope, path: &str, bytes: Option<&[u8]>, damaged: bool) {
        let mut state = self.state.lock();
        let change = match bytes {
            None => FileChange::Removed,
            Some(bytes) if damaged => FileChange::Damaged(bytes.into()),
            Some(bytes) => FileChange::Placed(bytes.into()),
        };
        match bytes {
            Some(bytes) => state
                .files
                .0
                .insert(path.into(), File { bytes: bytes.into(), synced: Some(bytes.into()) }),
            None => state.files.0.remove(path),
        };
        self.note(&mut state, scope, What::File { path: path.into(), change });
    }

    pub(super) fn seed_files(&self) {
        for (path, file) in &self.scenario.files {
            if let Some(text) = &file.text {
                self.place(Scope::Process, path, Some(text.as_bytes()), false);
            }
        }
    }

    pub(super) fn edit_file(&self, write: &Write) {
        self.place(
            Scope::Process,
            &write.path,
            write.text.as_deref().map(str::as_bytes),
            write.damaged,
        );
    }

    pub(super) fn lose_unsynced_writes(&self, torn: bool) {
        let mut state = self.state.lock();
        let mut changes = Vec::new();
        for (path, file) in &mut state.files.0 {
            let change = match &file.synced {
                Some(synced) if *synced == file.bytes => continue,
                Some(synced) if !torn => {
                    file.bytes.clone_from(synced);
                    FileChange::Placed(synced.as_slice().into())
                }
                _ => {
                    file.bytes.truncate(if torn { file.bytes.len() / 2 } else { 0 });
                    FileChange::Torn(file.bytes.as_slice().into())
                }
            };
            file.synced = Some(file.bytes.clone());
            changes.push(What::File { path: path.clone(), change });
        }
        for change in changes {
            self.note(&mut state, Scope::Process, change);
        }
    }
}

/// The agent's disk. Its sites are `PATH:read`, `PATH:write`, `PATH:sync` and `PATH:rename`.
///
/// A write is safe from a crash only once it is synced. A rename is atomic and durable.
pub struct Disk<'a>(&'a World);

impl World {
    /// The agent's disk.
    pub fn disk(&self) -> Disk<'_> {
        Disk(self)
    }
}

impl Disk<'_> {
    /// The file's bytes, or `None` if there is no such file.
    pub async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, Injected> {
        let World { sim, scope, .. } = self.0;
        let role = sim.scenario.role_of(path);
        let applies = |state: &State, action: &Action| match action {
            Action::Damage(_) => role.is_some() && state.files.0.contains_key(path),
            Action::Glimpse(_) => role == Some(Role::Rules),
            _ => true,
        };
        let site = super::site(path, "read");
        let visit = self.0.visit(site, SiteKind::FileRead, TAKES_MS, &applies).await?;
        let bytes = sim.state.lock().files.0.get(path).map(|file| file.bytes.clone());
        Ok(match visit.action() {
            Some(Action::Glimpse(how)) => bytes.and_then(|bytes| damage(bytes, *how)),
            Some(Action::Damage(how)) => {
                let bytes = bytes.and_then(|bytes| damage(bytes, *how));
                sim.place(*scope, path, bytes.as_deref(), true);
                bytes
            }
            _ => bytes,
        })
    }

    /// Replaces the file's bytes in place, creating it if need be.
    pub async fn write(&self, path: &str, bytes: &[u8]) -> Result<(), Injected> {
        self.put(path, bytes, false).await
    }

    /// Adds to the end of the file, creating it if need be.
    pub async fn append(&self, path: &str, bytes: &[u8]) -> Result<(), Injected> {
        self.put(path, bytes, true).await
    }

    /// Makes the file's bytes safe from a crash.
    pub async fn sync(&self, path: &str) -> Result<(), Injected> {
        let visit = self.visit(path, "sync", SiteKind::FileOther).await?;
        if let Some(file) = self.0.sim.state.lock().files.0.get_mut(path) {
            file.synced = Some(file.bytes.clone());
        }
        visit.finish(())
    }

    /// Moves a file, over any that is at `to`.
    pub async fn rename(&self, path: &str, to: &str) -> Result<(), Injected> {
        let visit = self.visit(path, "rename", SiteKind::FileOther).await?;
        {
            let files = &mut self.0.sim.state.lock().files.0;
            let file = files.remove(path).ok_or_else(|| visit.error("no such file"))?;
            files.insert(to.into(), file);
        }
        self.0.note(What::File { path: path.into(), change: FileChange::MovedTo(to.into()) });
        visit.finish(())
    }

    async fn put(&self, path: &str, bytes: &[u8], appends: bool) -> Result<(), Injected> {
        let visit = self.visit(path, "write", SiteKind::FileWrite).await?;
        let full = matches!(visit.action(), Some(Action::DiskFull));
        let bytes = if full { &bytes[..bytes.len() / 2] } else { bytes };
        let change = {
            let files = &mut self.0.sim.state.lock().files.0;
            let file = files.entry(path.into()).or_insert(File { bytes: Vec::new(), synced: None });
            if !appends {
                file.bytes.clear();
            }
            file.bytes.extend_from_slice(bytes);
            match (full, appends) {
                (true, _) => FileChange::Torn(file.bytes.as_slice().into()),
                (false, true) => FileChange::Appended(Arc::from(bytes)),
                (false, false) => FileChange::Written(Arc::from(bytes)),
            }
        };
        self.0.note(What::File { path: path.into(), change });
        if full { Err(visit.error("no space left")) } else { visit.finish(()) }
    }

    async fn visit(&self, path: &str, verb: &str, kind: SiteKind) -> Result<Visit, Injected> {
        self.0.visit(super::site(path, verb), kind, TAKES_MS, &|_, _| true).await
    }
}

fn damage(mut bytes: Vec<u8>, how: Damage) -> Option<Vec<u8>> {
    match how {
        Damage::Missing => return None,
        Damage::Empty => bytes.clear(),
        Damage::Truncated => {
            let half = &bytes[..bytes.len() / 2];
            bytes.truncate(
                half.iter().rposition(|byte| *byte == b'\n').map_or(half.len(), |end| end + 1),
            );
        }
        Damage::NotUtf8 => bytes.insert(bytes.len() / 2, 0xff),
        Damage::WrongShape => bytes = b"[1, 2]".into(),
    }
    Some(bytes)
}
