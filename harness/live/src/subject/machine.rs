//! The machine as a subject finds it: a sandbox, or with that off the real one.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use socket2::{Domain, Socket, Type};
use tempfile::TempDir;
use tokio::net::TcpSocket;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;

use super::sandbox::{Carry, Found, OWN_FOLDER, SHARED_FOLDER, Sandbox, Sandboxes};
use crate::clock::ClockFolder;
use crate::config::Policy;
use crate::config::templates::{Placeholders, new_run_id};

/// Linux hands out none above 60999, so no real server that a subject knows of is likely to have one.
const FIRST_PORT_IN_SANDBOX: u16 = 61_001;

pub struct Machines {
    sandboxes: Option<Sandboxes>,
    /// For files that both failshut and a subject use. No case's layer covers it.
    shared: TempDir,
    is_sealed: bool,
}

#[derive(Default)]
pub struct Machine {
    sandbox: Option<Sandbox>,
    shared: PathBuf,
    /// Whether the subject can have dealings with no one but failshut and itself.
    pub is_sealed: bool,
}

/// A keeper that has been started.
pub struct Kept {
    /// It ends when the keeper does.
    pub child: Child,
    pub keeper: u32,
    /// The keeper's standard input.
    pub leash: Box<dyn Send + Sync>,
}

impl Machines {
    pub fn new(policy: &Policy, runtime: Handle) -> io::Result<Self> {
        let shared = tempfile::tempdir()
            .map_err(|error| io::Error::other(format!("cannot make a scratch folder: {error}")))?;
        let sandboxes = (!policy.is_off).then(|| Sandboxes::new(policy, shared.path(), runtime));
        Ok(Self { sandboxes: sandboxes.transpose()?, shared, is_sealed: policy.is_sealed() })
    }

    pub fn open(&self) -> io::Result<Machine> {
        Ok(Machine {
            sandbox: self.sandboxes.as_ref().map(Sandboxes::open).transpose()?,
            shared: self.shared.path().into(),
            is_sealed: self.is_sealed,
        })
    }

    pub fn shared_folder(&self) -> &Path {
        self.shared.path()
    }

    /// The path by which a subject finds something in the shared folder.
    pub fn shown(&self, path: &Path) -> PathBuf {
        shown(path, self.shared.path(), self.sandboxes.is_some())
    }
}

fn shown(path: &Path, shared: &Path, is_sandboxed: bool) -> PathBuf {
    match path.strip_prefix(shared) {
        Ok(within) if is_sandboxed => Path::new(SHARED_FOLDER).join(within),
        _ => path.into(),
    }
}

impl Machine {
    pub fn spawn(&self, keeper: &mut Command) -> io::Result<Kept> {
        if let Some(sandbox) = &self.sandbox {
            return sandbox.spawn(keeper).map(|(child, keeper, leash)| Kept {
                child,
                keeper,
                leash,
            });
        }
        let mut child = keeper.stdin(Stdio::piped()).spawn()?;
        Ok(Kept {
            keeper: child.id().unwrap_or_default(),
            leash: Box::new(child.stdin.take()),
            child,
        })
    }

    pub fn socket(&self, domain: Domain, kind: Type) -> io::Result<Socket> {
        match &self.sandbox {
            Some(sandbox) => sandbox.socket(domain, kind),
            None => Socket::new(domain, kind, None),
        }
    }

    /// A loopback socket for one of failshut's servers. In a sandbox, each `number` has its own port.
    pub fn bind(&self, number: u16) -> io::Result<TcpSocket> {
        let socket = self.socket(Domain::IPV4, Type::STREAM)?;
        let port = self.sandbox.as_ref().map_or(0, |_| FIRST_PORT_IN_SANDBOX + number);
        // The last case's connections to that port may linger.
        socket.set_reuse_address(port != 0)?;
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, port)).into())?;
        socket.set_nonblocking(true)?;
        self.sandbox.iter().for_each(|sandbox| sandbox.expect(port));
        Ok(TcpSocket::from_std_stream(socket.into()))
    }

    /// The path by which failshut reaches what the subject has at `path`, which has no link in it.
    pub fn reach(&self, path: &Path) -> PathBuf {
        self.sandbox.as_ref().map_or(path.into(), |sandbox| sandbox.reach(path))
    }

    /// Gives a case its run id and its folders, which last as long as what this returns.
    pub fn make_scratch(&self, values: &mut Placeholders) -> io::Result<TempDir> {
        // The library knows a file by the path that the system gives for it.
        let temporary = std::env::temp_dir().canonicalize()?;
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

    pub fn shared_folder(&self) -> &Path {
        &self.shared
    }

    /// The path by which the subject finds something in the shared folder.
    pub fn shown(&self, path: &Path) -> PathBuf {
        shown(path, &self.shared, self.sandbox.is_some())
    }

    /// Where the clock's files go, if the subject cannot open failshut's own.
    pub fn clock_folder(&self) -> Option<ClockFolder> {
        let shown = Path::new(OWN_FOLDER);
        self.sandbox
            .as_ref()
            .map(|sandbox| ClockFolder { folder: sandbox.reach(shown), shown: shown.into() })
    }

    /// Throws away what was written, where that can be done.
    pub fn renew(&self, carry: Carry) -> io::Result<Found> {
        self.sandbox.as_ref().map_or(Ok(Found::Untouched), |sandbox| sandbox.renew(carry))
    }

    /// What the subject has tried to reach and could not, since this was last asked.
    pub fn take_blocked(&self) -> Vec<String> {
        self.sandbox.as_ref().map(Sandbox::take_blocked).unwrap_or_default()
    }

    pub fn is_outdated(&self) -> bool {
        self.sandbox.as_ref().is_some_and(Sandbox::is_outdated)
    }

    /// Whether it has refused a write that a machine opened from now on will take.
    pub fn has_failed_a_write(&self) -> bool {
        self.sandbox.as_ref().is_some_and(Sandbox::has_failed_a_write)
    }
}
