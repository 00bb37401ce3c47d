//! The machine as a subject finds it: a sandbox, or with that off the real one.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::{fs, io};

use socket2::{Domain, Socket, Type};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};

use super::acts::{Act, FileUse};
use super::hosts::Hosts;
use super::scratch::Scratch;
use crate::clock::ClockFolder;
use crate::config::{Placeholders, new_run_id};
use crate::transport::Target;

/// What of a subject's writes a sandbox carries over, when its layer is renewed.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Carry {
    /// Compiled modules of Python and TypeScript, which change nothing but the speed.
    Bytecode,
    /// For what a zygote's imports wrote, which each of its forks counts on.
    Everything,
}

/// How a sandbox was found, when its layer was renewed.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Found {
    Fit,
    /// A process has got away from its keeper, so the sandbox is fit for no other case.
    Strays,
}

/// A keeper that has been started.
pub struct Kept {
    /// It ends when the keeper does.
    pub child: Child,
    pub keeper: u32,
    /// The keeper's standard input.
    pub leash: Box<dyn Send + Sync>,
}

/// What all machines of a run have in common.
pub struct Shared {
    /// For files that both failshut and a subject use. No case's layer covers it.
    pub folder: TempDir,
    /// That folder's path for a subject.
    pub seen_as: PathBuf,
    /// Whether a subject can have dealings with no one but failshut and itself.
    pub is_sealed: bool,
    pub hosts: Hosts,
    /// It holds that folder, and so comes last.
    pub scratch: Scratch,
}

impl Shared {
    /// The path by which a subject finds a file in the folder.
    pub fn shown(&self, file: &Path) -> PathBuf {
        self.seen_as.join(file.file_name().unwrap_or_default())
    }
}

pub struct RealMachine(pub Arc<Shared>);

impl Machine for RealMachine {
    fn shared(&self) -> &Shared {
        &self.0
    }
}

/// The defaults are what the real machine does.
pub trait Machine: Send + Sync {
    fn shared(&self) -> &Shared;

    fn spawn(&self, keeper: &mut Command) -> io::Result<Kept> {
        let mut child = keeper.stdin(Stdio::piped()).spawn()?;
        let (keeper, leash) = (child.id().unwrap_or_default(), Box::new(child.stdin.take()));
        Ok(Kept { child, keeper, leash })
    }

    /// A socket of its network, for failshut's own use.
    fn socket(&self, domain: Domain, kind: Type) -> io::Result<Socket> {
        Socket::new(domain, kind, None)
    }

    /// The loopback port for failshut's server of this number, or 0 for any.
    fn port_of(&self, _server: u16) -> u16 {
        0
    }

    /// The path by which failshut reaches what the subject has at `path`, which has no link in it.
    fn reach(&self, path: &Path) -> PathBuf {
        path.into()
    }

    /// Where each case's own folder goes.
    fn temporary_folder(&self) -> PathBuf {
        self.shared().scratch.path().into()
    }

    /// Where the clock's files go, if the subject cannot open failshut's own.
    fn clock_folder(&self) -> Option<ClockFolder> {
        None
    }

    /// Throws away what was written. A process that lives on must enter its folder again.
    fn renew(&self, _: Carry) -> io::Result<Found> {
        Ok(Found::Fit)
    }

    /// What the subject has tried to reach and could not, since this was last asked.
    fn take_blocked(&self) -> Vec<String> {
        Vec::new()
    }

    /// Has it note the subject's acts from now on, or no longer. Only a sandbox can.
    fn watch_acts(&self, _is_on: bool) {}

    /// Those since this was last asked. Each is here before it takes effect.
    fn take_acts(&self) -> Vec<Act> {
        Vec::new()
    }

    /// Has it note which files the processes that are started from now on use. That slows each open.
    fn watch_uses(&self, _is_on: bool) {}

    fn take_uses(&self) -> Vec<FileUse> {
        Vec::new()
    }

    /// Whether a new machine would take writes that this one does not.
    fn is_outdated(&self) -> bool {
        false
    }

    /// Whether the last case met something that the real system would not have done, and the next will
    /// not: a write that was refused, or failshut on a port of the subject's own.
    fn has_erred(&self) -> bool {
        false
    }

    /// Has connections to other hosts come to this loopback port. With none, they are refused.
    fn divert_to(&self, _port: Option<u16>) {}

    /// What the connection from this port was meant for, if it was diverted.
    fn target_from(&self, _port: u16) -> Option<Target> {
        None
    }
}

impl dyn Machine + '_ {
    pub fn bind(&self, server: u16) -> io::Result<TcpSocket> {
        let (socket, port) = (self.socket(Domain::IPV4, Type::STREAM)?, self.port_of(server));
        // The last case's connections to that port may linger.
        socket.set_reuse_address(port != 0)?;
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into())?;
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    /// Gives a case its run id and its folders, which last as long as what this returns.
    pub fn make_scratch(&self, values: &mut Placeholders) -> io::Result<TempDir> {
        // The library knows a file by the path that the system gives for it.
        let temporary = self.temporary_folder().canonicalize()?;
        let folder = tempfile::tempdir_in(self.reach(&temporary))?;
        values.scratch = temporary.join(folder.path().file_name().unwrap_or_default());
        values.run = new_run_id();
        [values.tmp(), values.state()].iter().try_for_each(|it| fs::create_dir(self.reach(it)))?;
        Ok(folder)
    }

    pub fn write_file(&self, path: &Path, text: &str) -> io::Result<()> {
        let path = self.reach(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // An earlier life may have left a link here, which would lead out of the sandbox.
        let _ = fs::remove_file(&path);
        fs::write(path, text)
    }
}
