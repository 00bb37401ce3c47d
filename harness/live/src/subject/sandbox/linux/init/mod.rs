//! The first process of a sandbox, and the only one there with privileges.
//!
//! There are two mount namespaces. This process stays in one that has the real files, where it makes
//! the overlays. The subject's has only those, and is given new ones between cases.

mod layer;
mod layout;
mod mounts;
mod network;
mod view;

use std::ffi::OsString;
use std::io;
use std::os::fd::OwnedFd;
use std::process::ExitCode;

use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{WaitOptions, wait};
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};
use socket2::Socket;
use view::View;

use super::channel::Channel;
use super::system::{self, failed_to};
use crate::subject::machine::{Carry, Found};

pub const ARGUMENT: &str = "--hold-sandbox";

#[derive(Deserialize, Serialize)]
pub struct Setup {
    pub workspace: OsString,
    pub shared: OsString,
    /// The folders and sockets that the subject gets as they are.
    pub real: Vec<OsString>,
    /// The folders and files that are to be the user's own in the sandbox, with the folders above them.
    pub adopted: Vec<OsString>,
    /// How many sandboxes the run has had before.
    pub number: usize,
}

#[derive(Deserialize, Serialize)]
pub enum Request {
    Sockets { domain: i32, kind: i32, protocol: Option<i32>, count: usize },
    Renew(Carry),
}

/// A program that opens sandboxes calls this first, and exits with the code if there is one.
pub fn init_if_asked() -> Option<ExitCode> {
    // It ends when failshut has gone, and has told it of every other error.
    let hold = || drop(Channel::on_standard_input().and_then(hold));
    (std::env::args_os().nth(1)? == ARGUMENT).then(hold).map(|()| ExitCode::SUCCESS)
}

fn hold(mut channel: Channel) -> io::Result<()> {
    channel.answer(make_namespaces().map(|()| ((), Vec::new())))?;
    let (setup, _) = channel.receive::<Setup>()?;
    // Only a child is in the new namespace of processes.
    if system::fork()?.is_some() {
        return Ok(rustix::io::retry_on_intr(|| wait(WaitOptions::empty())).map(drop)?);
    }
    spread_process_ids(setup.number);
    match network::bring_up().and_then(|()| View::new(&setup)) {
        Ok(view) => serve(channel, view),
        Err(error) => channel.answer::<()>(Err(error)),
    }
}

/// A subject may take its process id for unique, so two sandboxes must not count from the same one.
fn spread_process_ids(sandbox: usize) {
    /// Below 32768, which is the least that systems allow.
    const RANGE: usize = 30_000;
    /// A prime, so that every place in the range has its turn.
    const STEP: usize = 1009;
    // A system that lacks this file is refused when the first keeper's children are listed.
    let _ =
        std::fs::write("/proc/sys/kernel/ns_last_pid", ((sandbox + 1) * STEP % RANGE).to_string());
}

fn make_namespaces() -> io::Result<()> {
    system::unshare(UnshareFlags::NEWUSER).map_err(failed_to("make a user namespace"))?;
    let others =
        UnshareFlags::NEWNS | UnshareFlags::NEWNET | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    system::unshare(others).map_err(failed_to("make its namespaces"))?;
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .map_err(failed_to("change a mount"))?;
    std::env::set_current_dir("/")
}

fn serve(mut channel: Channel, mut view: View) -> io::Result<()> {
    channel.answer(Ok(((), Vec::new())))?;
    loop {
        match channel.receive()?.0 {
            Request::Sockets { domain, kind, protocol, count } => {
                let socket = |_| Socket::new(domain.into(), kind.into(), protocol.map(Into::into));
                let sockets: io::Result<_> =
                    (0..count).map(|n| socket(n).map(OwnedFd::from)).collect();
                channel.answer(sockets.map(|sockets| ((), sockets)))?;
            }
            Request::Renew(carry) => {
                channel.answer(renew(&mut view, carry).map(|found| (found, Vec::new())))?;
            }
        }
    }
}

fn renew(view: &mut View, carry: Carry) -> io::Result<Found> {
    // This process inherits whatever a keeper that was killed has left.
    if wait(WaitOptions::NOHANG).is_ok() {
        return Ok(Found::Strays);
    }
    view.renew(carry).map(|()| Found::Fit)
}
