//! The virtual clock. It is a number in a page of memory that the supervisor shares with the
//! subject's processes, where the library in `preload/` reads it.

mod blocked;
mod case;
mod files;
mod page;
mod system;
mod threads;
mod timekeeper;
mod turns;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::sync::Arc;

use case::VirtualClock;
use page::Page;
use rustix::fs::{MemfdFlags, memfd_create};

use super::CaseClock;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));

/// The preloaded library, as a file that lives in this process's memory. So no folder can forbid
/// running it, its path has no space, and nothing is left behind.
pub struct Library(File);

/// The clock of one started command, over all the cases that it plays.
#[derive(Clone)]
pub struct Dial {
    page: Arc<Page>,
    file: Arc<File>,
    library: String,
}

impl Library {
    pub fn load() -> Result<Self, String> {
        let load = || {
            let mut file = memory_file("failshut-clock.so")?;
            file.write_all(LIBRARY)?;
            io::Result::Ok(Self(file))
        };
        load().map_err(|error| format!("the clock's library cannot be put in memory: {error}"))
    }

    pub fn new_dial(&self) -> io::Result<Dial> {
        let file = memory_file("failshut-clock")?;
        Ok(Dial { page: Arc::new(Page::new(&file)?), file: file.into(), library: self.path() })
    }

    pub fn path(&self) -> String {
        path_of(&self.0)
    }
}

impl Dial {
    /// The path to preload.
    pub fn library(&self) -> &str {
        &self.library
    }

    /// The variable by which the library finds this clock.
    pub fn variable(&self) -> (String, String) {
        (super::PAGE_VARIABLE.into(), path_of(&self.file))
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

fn memory_file(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MemfdFlags::CLOEXEC)?.into())
}

/// The path by which another process opens one of this one's files.
fn path_of(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}
