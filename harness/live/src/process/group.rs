//! Process groups, so that all that a command started can be ended with it. Where there are none,
//! only the command's own process is ended.

use std::process::Command;

#[cfg(unix)]
use rustix::process::{Pid, Signal, getpgid, kill_process_group};

/// Makes the command's process the leader of a new group, which then has its id.
pub fn lead(_command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(_command, 0);
}

#[cfg(not(target_os = "linux"))]
pub(super) fn exists(_id: u32) -> bool {
    #[cfg(unix)]
    return pid(_id).is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok());
    #[cfg(not(unix))]
    false
}

pub fn kill(_id: u32) {
    // It fails only for a group that is already gone.
    #[cfg(unix)]
    let _ = pid(_id).map(|group| kill_process_group(group, Signal::KILL));
}

pub(super) fn interrupt_that_of(_member: u32) {
    // It fails only for a process that is already gone.
    #[cfg(unix)]
    let _ =
        pid(_member).map(|it| getpgid(Some(it)).and_then(|it| kill_process_group(it, Signal::INT)));
}

#[cfg(unix)]
pub(super) fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
