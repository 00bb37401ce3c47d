//! The virtual clock. It is a number in a page of memory that failshut shares with the
//! subject's processes, where the library in `preload/` reads it.

mod blocked;
mod case;
mod files;
mod ids;
mod page;
mod state;
mod system;
mod threads;
mod timekeeper;
mod turns;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;

use page::Page;
use rustix::fs::{MemfdFlags, memfd_create};
use state::VirtualClock;
use tempfile::{NamedTempFile, TempPath};
pub use threads::awaits_input;

use super::{CaseClock, ClockFolder};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));

/// The preloaded library.
pub struct Preload {
    file: MemoryFile,
    clock_folder: Option<ClockFolder>,
}

/// A file that the subject can open, in a folder or else in this process. No folder can forbid running
/// it, its path has no space, and nothing is left behind.
struct MemoryFile {
    file: File,
    path: String,
    _in_folder: Option<TempPath>,
}

/// The clock of one started command, over all the cases that it plays.
#[derive(Clone)]
pub struct SharedClock {
    page: Arc<Page>,
    file: Arc<MemoryFile>,
    library: String,
}

impl Preload {
    pub fn load(clock_folder: Option<ClockFolder>) -> Result<Self, String> {
        let load = || {
            let mut file = MemoryFile::new("failshut-clock.so", clock_folder.as_ref())?;
            file.file.write_all(LIBRARY)?;
            io::Result::Ok(Self { file, clock_folder })
        };
        load().map_err(|error| format!("the clock's library cannot be put in memory: {error}"))
    }

    pub fn new_clock(&self) -> io::Result<SharedClock> {
        let file = MemoryFile::new("failshut-clock", self.clock_folder.as_ref())?;
        Ok(SharedClock {
            page: Arc::new(Page::new(&file.file)?),
            file: file.into(),
            library: self.path(),
        })
    }

    pub fn path(&self) -> String {
        self.file.path.clone()
    }
}

impl SharedClock {
    /// The path to preload.
    pub fn library(&self) -> &str {
        &self.library
    }

    /// The variable by which the library finds this clock.
    pub fn variable(&self) -> (String, String) {
        (super::PAGE_VARIABLE.into(), self.file.path.clone())
    }

    /// Has the next case begin at the real time. No process may remember a later one.
    pub fn rewind(&self) {
        self.page.clear();
    }

    pub fn begin_case(&self) -> io::Result<Arc<dyn CaseClock>> {
        self.page.start();
        Ok(Arc::new(VirtualClock::new(self.page.clone())?))
    }
}

impl MemoryFile {
    fn new(name: &str, clock_folder: Option<&ClockFolder>) -> io::Result<Self> {
        let Some(ClockFolder { folder, shown }) = clock_folder else {
            let file = File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
            let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
            return Ok(Self { file, path, _in_folder: None });
        };
        let (file, in_folder) = NamedTempFile::with_suffix_in(name, folder)?.into_parts();
        let path = shown.join(in_folder.file_name().unwrap_or_default()).display().to_string();
        Ok(Self { file, path, _in_folder: Some(in_folder) })
    }
}
