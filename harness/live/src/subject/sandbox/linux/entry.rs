//! How a keeper enters its sandbox.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::process::{WaitOptions, geteuid, setsid, waitpid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};
use tokio::process::Child;

use super::channel::Channel;
use super::system::{self, failed_to};
use super::watch;
use crate::subject::sandbox::ENTRY_VARIABLE;

/// The user's comes first, since it gives the right to join the others.
const NAMESPACES: [&str; 5] = ["user", "net", "ipc", "pid_for_children", "mnt"];
/// With these, root could change the sandbox, or reach the real files through its first process.
const WITHHELD: CapabilitySet = CapabilitySet::SYS_ADMIN
    .union(CapabilitySet::SYS_PTRACE)
    .union(CapabilitySet::NET_ADMIN)
    .union(CapabilitySet::NET_RAW);

/// A keeper calls this while it has one thread. If it is to be in a sandbox, the call returns in a
/// child that is inside. After an error, nothing may be started.
pub fn enter_if_asked() -> io::Result<()> {
    let Some(host) = std::env::var_os(ENTRY_VARIABLE) else { return Ok(()) };
    let mut channel = Channel::on_standard_input()?;
    let entered = enter(&host.to_string_lossy());
    let outcome = entered.as_ref().map(drop).map_err(io::Error::kind);
    channel.answer(entered.map(|calls| ((), vec![calls])))?;
    Ok(outcome?)
}

/// The other end of [`enter_if_asked`]. Gives the id of the keeper inside, and the file that reports
/// its calls.
pub fn await_entry(channel: &mut Channel, outer: &Child) -> io::Result<(u32, OwnedFd)> {
    let ((), mut files) = channel.receive_answer()?;
    let calls = files.pop().ok_or(rustix::io::Errno::MFILE)?;
    let outer = outer.id().unwrap_or_default();
    let children = std::fs::read_to_string(format!("/proc/{outer}/task/{outer}/children"))
        .map_err(failed_to("list a process's children"))?;
    // One that has already ended has nothing left to keep.
    Ok((children.trim().parse().unwrap_or(outer), calls))
}

fn enter(host: &str) -> io::Result<OwnedFd> {
    let folder = std::env::current_dir()?;
    join(host).map_err(failed_to("join its namespaces"))?;
    // Only a child can be in the namespace of processes, where it must be to inherit orphans.
    if let Some(inner) = system::fork()? {
        let _ = rustix::io::retry_on_intr(|| waitpid(Some(inner), WaitOptions::empty()));
        std::process::exit(0);
    }
    std::env::set_current_dir(&folder).map_err(failed_to(format!("enter {}", folder.display())))?;
    // So that the user's terminal is out of reach.
    setsid()?;
    system::hand_down_no_files().map_err(failed_to("close inherited files"))?;
    let calls = watch::report_calls(std::env::var_os(watch::USES_VARIABLE).is_some())
        .map_err(failed_to("watch its system calls"))?;
    drop_privileges().map_err(failed_to("drop its privileges"))?;
    Ok(calls)
}

fn join(host: &str) -> io::Result<()> {
    // All are opened first, since the last brings another `/proc`.
    for namespace in NAMESPACES.map(|name| File::open(format!("/proc/{host}/ns/{name}"))) {
        thread::move_into_link_name_space(namespace?.as_fd(), None)?;
    }
    Ok(())
}

/// The keeper has no more than its subject, which could otherwise not read its variables.
fn drop_privileges() -> rustix::io::Result<()> {
    WITHHELD.iter().try_for_each(thread::remove_capability_from_bounding_set)?;
    let left = match geteuid().is_root() {
        true => thread::capabilities(None)?.permitted - WITHHELD,
        false => CapabilitySet::empty(),
    };
    let sets =
        CapabilitySets { effective: left, permitted: left, inheritable: CapabilitySet::empty() };
    thread::set_capabilities(None, sets)
}
