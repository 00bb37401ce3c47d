//! Process groups, so that all that a command started can be ended with it. Where there are none,
//! only the command's own process is ended.

use std::process::Command;

#[cfg(unix)]
use rustix::process::{self, Pid, getpgid, kill_process, kill_process_group};

#[derive(Clone, Copy)]
pub enum Signal {
    Interrupt,
    Terminate,
    Stop,
    Continue,
}

#[cfg(unix)]
impl From<Signal> for process::Signal {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Interrupt => Self::INT,
            Signal::Terminate => Self::TERM,
            Signal::Stop => Self::STOP,
            Signal::Continue => Self::CONT,
        }
    }
}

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
    let _ = pid(_id).map(|group| kill_process_group(group, process::Signal::KILL));
}

pub(super) fn signal_that_of(_member: u32, _signal: Signal) {
    // It fails only for a process that is already gone.
    #[cfg(unix)]
    let _ = pid(_member)
        .map(|it| getpgid(Some(it)).and_then(|it| kill_process_group(it, _signal.into())));
}

pub(super) fn signal_one(_id: u32, _signal: Signal) {
    #[cfg(unix)]
    let _ = pid(_id).map(|it| kill_process(it, _signal.into()));
}

#[cfg(unix)]
pub(super) fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
