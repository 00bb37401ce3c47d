//! Finds the writes that the real system would take, and a layer does not.
//!
//! Without root, an overlay changes nothing in or below a folder of another owner or group, such as
//! `/var/tmp`. Each such path is *adopted*: later sandboxes have a copy of it that is the user's own.

use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustix::fs::{Access, StatVfsMountFlags, access, fstatvfs};

use super::Watcher;
use super::caller::{Caller, Entry, path_of, reach};
use super::calls::Change;

/// In the order in which they were needed.
pub struct Adopted(Mutex<Vec<PathBuf>>);

impl Adopted {
    pub fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        Self(Mutex::new(paths.collect()))
    }

    pub fn all(&self) -> Vec<PathBuf> {
        self.0.lock().clone()
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }

    /// Gives its number.
    fn add(&self, path: PathBuf) -> usize {
        let mut all = self.0.lock();
        all.iter().position(|known| *known == path).unwrap_or_else(|| {
            all.push(path);
            all.len() - 1
        })
    }
}

impl Watcher {
    pub(super) fn note_write(&self, caller: &Caller, entry: &Entry, change: Change) {
        let file = (change != Change::Entry).then(|| caller.open(&entry.path)).flatten();
        let may_write = |path: &Path| access(path, Access::WRITE_OK).is_ok();
        let is_in_own_folder = || entry.path.parent().is_some_and(may_write);
        if let Some(path) = file.as_ref().and_then(|file| self.stuck_path(caller, file))
            && if change == Change::Move { is_in_own_folder() } else { may_write(&path) }
        {
            self.adopt(path);
        }
        if (file.is_none() || change == Change::Move)
            && let Some(path) = self.stuck_path(caller, &entry.folder).filter(|it| may_write(it))
        {
            self.adopt(path);
        }
    }

    /// Its reader is outside, so a writer would wait for ever.
    pub(super) fn is_real_pipe(&self, entry: &Entry) -> bool {
        entry.path.metadata().is_ok_and(|it| it.file_type().is_fifo())
            && !self.openings.is_kept(&entry.path)
            && !["/dev", "/proc"].iter().any(|it| entry.path.starts_with(it))
    }

    fn adopt(&self, path: PathBuf) {
        let (number, mut latest) = (self.adopted.add(path), self.latest_adoption.lock());
        *latest = latest.max(Some(number));
    }

    /// Its path, if it is a file or a folder that the layer cannot change.
    fn stuck_path(&self, caller: &Caller, file: &OwnedFd) -> Option<PathBuf> {
        reach(file).metadata().ok().filter(|it| it.is_file() || it.is_dir())?;
        let path = path_of(file)?;
        if self.openings.is_kept(&path) || ["/proc", "/sys"].iter().any(|it| path.starts_with(it)) {
            return None;
        }
        let is_foreign = |path: &Path| {
            let inside = format!("/proc/{}/root", caller.thread);
            let inside = Path::new(&inside).join(path.strip_prefix("/").unwrap_or(path));
            inside.metadata().is_ok_and(|it| !self.ids.know(&it))
        };
        let is_read_only =
            fstatvfs(file).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY));
        (is_read_only || path.ancestors().any(is_foreign)).then_some(path)
    }
}
