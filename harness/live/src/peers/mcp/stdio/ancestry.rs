//! Finds the run that a process belongs to. MCP clients strip the environment of the servers that they
//! start, so the variables are read from the keeper, which is among its ancestors.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use crate::subject::process::ADDRESS_FILE;

pub struct Run {
    variables: HashMap<OsString, OsString>,
}

impl Run {
    pub fn find() -> Option<Self> {
        let variables = keepers_variables().unwrap_or_else(|| std::env::vars_os().collect());
        variables.contains_key(OsStr::new(ADDRESS_FILE)).then_some(Self { variables })
    }

    /// It holds the address of the current case's tools.
    pub fn address_file(&self) -> PathBuf {
        self.variables[OsStr::new(ADDRESS_FILE)].clone().into()
    }

    /// Starts this program anew on the run's virtual clock, if it has lost that. One process without
    /// the clock would hold the whole case to real time, which is all that comes of a failure here.
    #[cfg(target_os = "linux")]
    pub fn join_clock(&self) {
        use std::os::unix::process::CommandExt;

        use crate::clock::PAGE_VARIABLE;
        use crate::subject::process::PRELOAD;

        let page =
            crate::subject::process::read_address(&self.address_file()).unwrap_or_default().1;
        let Some(library) = self.variables.get(OsStr::new(PRELOAD)).filter(|_| !page.is_empty())
        else {
            return;
        };
        let has_clock =
            ["LD_PRELOAD", PAGE_VARIABLE].iter().all(|it| std::env::var_os(it).is_some());
        if let Some(own) = std::env::current_exe().ok().filter(|_| !has_clock) {
            let mut again = std::process::Command::new(own);
            again.args(std::env::args_os().skip(1));
            let _ = again.env("LD_PRELOAD", library).env(PAGE_VARIABLE, page).exec();
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn join_clock(&self) {}
}

#[cfg(target_os = "linux")]
fn keepers_variables() -> Option<HashMap<OsString, OsString>> {
    use procfs::process::Process;

    let parent = |process: &Process| Process::new(process.stat().ok()?.ppid).ok();
    let is_keeper = |process: &Process| {
        process.cmdline().is_ok_and(|words| {
            words.get(1).is_some_and(|it| it == crate::subject::process::KEEPER_ARGUMENT)
        })
    };
    std::iter::successors(Process::myself().ok(), parent).find(is_keeper)?.environ().ok()
}

#[cfg(not(target_os = "linux"))]
fn keepers_variables() -> Option<HashMap<OsString, OsString>> {
    None
}
