//! The one temporary folder of a run. That of a run which was killed goes at the next.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "failshut-";
/// It is written once the folder is locked, and tells it from a user's own of such a name.
const MARK: &str = "scratch-of-a-failshut-run";

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        remove_abandoned();
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let lock = File::open(&folder)?;
        if lock.lock().is_ok() {
            File::create(folder.path().join(MARK))?;
        }
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned() {
    let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
    for entry in entries.filter(|it| it.file_name().to_string_lossy().starts_with(PREFIX)) {
        let is_marked =
            entry.file_type().is_ok_and(|it| it.is_dir()) && entry.path().join(MARK).is_file();
        if is_marked && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok()) {
            // Another user's stays.
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
