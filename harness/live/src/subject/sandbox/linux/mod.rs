//! The sandbox on Linux: user, mount, network, process and IPC namespaces, which hold one case at a
//! time.
//!
//! | Part | Runs in | Does |
//! |---|---|---|
//! | `init` | The sandbox's first process | Lays overlays on the real folders, and makes sockets |
//! | `entry` | Each keeper | Joins the namespaces, and has some system calls reported |
//! | `watch` | A thread of failshut's | Names what was blocked, and mends what an overlay gets wrong |
//! | `resolver`, `relay` | failshut | Answer for host names, and carry what `pass` lets through |
//!
//! The namespaces alone keep the subject in.

mod channel;
mod connections;
mod copy;
mod entry;
mod fixes;
mod ids;
mod init;
mod openings;
mod relay;
mod resolver;
mod system;
mod unreachable;
mod watch;

use std::io;
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use channel::Channel;
use connections::{Connections, Port};
use ids::Ids;
use init::{Request, Setup};
use openings::Openings;
use parking_lot::Mutex;
use socket2::{Domain, Protocol, Socket, Type};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use unreachable::Unreachable;
use watch::{Adopted, Watcher};

use super::{Carry, ENTRY_VARIABLE, Found, Policy};

pub use entry::enter_if_asked;
pub use init::init_if_asked;

/// A case takes four, and asking for them costs more than making them.
const SPARE_SOCKETS: usize = 16;

/// What all sandboxes of a run have in common.
pub struct Sandboxes {
    openings: Arc<Openings>,
    shared: PathBuf,
    /// An empty folder, on which each `init` mounts what it works with.
    workspace: TempDir,
    adopted: Arc<Adopted>,
    opened: AtomicUsize,
    runtime: Handle,
}

pub struct Sandbox {
    init: Init,
    watcher: Arc<Watcher>,
    unreachable: Unreachable,
    /// How many paths had been adopted when it was laid out.
    adoptions: usize,
    /// The resolver and the relays, which end when this is dropped.
    _servers: JoinSet<()>,
}

/// The sandbox's first process. When it ends, the system ends all others.
struct Init {
    /// Its parent, which shares the subject's view of the files.
    parent: std::process::Child,
    channel: Mutex<Channel>,
    spare_sockets: Mutex<Vec<Socket>>,
}

impl Sandboxes {
    /// Each sandbox shows the real folder `shared` as [`SHARED_FOLDER`](super::SHARED_FOLDER).
    pub fn new(policy: &Policy, shared: &Path, runtime: Handle) -> io::Result<Self> {
        // Most writes go to these, so no case has to show that first.
        let usual =
            [std::env::current_dir().ok(), std::env::home_dir(), Some(std::env::temp_dir())];
        let usual = usual.into_iter().filter_map(|folder| folder?.canonicalize().ok());
        Ok(Self {
            openings: Openings::find(policy)?.into(),
            shared: shared.canonicalize()?,
            workspace: tempfile::tempdir()?,
            adopted: Adopted::new(usual).into(),
            opened: 0.into(),
            runtime,
        })
    }

    pub fn open(&self) -> io::Result<Sandbox> {
        let adopted = self.adopted.all();
        let adoptions = adopted.len();
        let (init, ids) = Init::start(&self.setup(adopted)?)?;
        let connections = Arc::new(Connections::default());
        let (_within, mut servers) = (self.runtime.enter(), JoinSet::new());
        let socket = |domain, kind| init.socket(domain, kind, None);
        resolver::start(socket(Domain::IPV4, Type::DGRAM)?, &connections, &mut servers)?;
        relay::start(&self.openings.ports, &socket, &connections, &mut servers)?;
        let raw = |domain, protocol| init.socket(domain, libc::SOCK_RAW.into(), Some(protocol));
        let watcher = Watcher::new(connections, self.openings.clone(), self.adopted.clone(), ids);
        Ok(Sandbox {
            unreachable: Unreachable::new(&raw)?,
            watcher: watcher.into(),
            _servers: servers,
            adoptions,
            init,
        })
    }

    fn setup(&self, adopted: Vec<PathBuf>) -> io::Result<Setup> {
        let real = self.openings.keep.iter().chain(&self.openings.sockets);
        Ok(Setup {
            workspace: self.workspace.path().canonicalize()?.into(),
            shared: self.shared.clone().into(),
            real: real.map(Into::into).collect(),
            adopted: adopted.into_iter().map(Into::into).collect(),
            number: self.opened.fetch_add(1, Relaxed),
        })
    }
}

impl Sandbox {
    /// Starts a keeper inside. Gives a process that ends with it, its own id, and its standard input.
    pub fn spawn(&self, keeper: &mut Command) -> io::Result<(Child, u32, Box<dyn Send + Sync>)> {
        let (mut channel, theirs) = Channel::pair()?;
        let child =
            keeper.env(ENTRY_VARIABLE, self.init.parent.id().to_string()).stdin(theirs).spawn();
        // Else this process would hold the keeper's end open too.
        keeper.stdin(Stdio::null());
        let child = child?;
        let (id, calls) = entry::await_entry(&mut channel, &child).map_err(fixes::refusal)?;
        let watcher = self.watcher.clone();
        std::thread::Builder::new().spawn(move || watcher.watch(&calls))?;
        Ok((child, id, Box::new(channel)))
    }

    /// A socket of the sandbox's network, for failshut's own use.
    pub fn socket(&self, domain: Domain, kind: Type) -> io::Result<Socket> {
        self.init.socket(domain, kind, None)
    }

    /// From now on, a connection to this loopback port is no attempt to get out.
    pub fn expect(&self, port: u16) {
        self.watcher.connections.add_own_port(Port::Tcp((Ipv4Addr::LOCALHOST, port).into()));
    }

    /// The path by which failshut reaches what the subject has at `inside`, which has no link in it.
    pub fn reach(&self, inside: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/root", self.init.parent.id()));
        root.join(inside.strip_prefix("/").unwrap_or(inside))
    }

    /// Throws away what was written. A process that lives on must enter its folder again.
    pub fn renew(&self, carry: Carry) -> io::Result<Found> {
        Ok(self.init.channel.lock().ask(&Request::Renew(carry))?.0)
    }

    /// What the subject has tried to reach and could not, since this was last asked.
    pub fn take_blocked(&self) -> Vec<String> {
        let connections = &self.watcher.connections;
        self.unreachable.take().for_each(|(from, to)| connections.add_datagram(from, to));
        connections.take_blocked()
    }

    /// Whether a new sandbox would take writes that this one does not.
    pub fn is_outdated(&self) -> bool {
        self.adoptions < self.watcher.adopted.count()
    }

    /// Whether it has refused a write that the real system would have taken, and a new sandbox will.
    pub fn has_failed_a_write(&self) -> bool {
        self.watcher.latest_adoption().is_some_and(|number| number >= self.adoptions)
    }
}

impl Init {
    fn start(setup: &Setup) -> io::Result<(Self, Ids)> {
        let (channel, theirs) = Channel::pair()?;
        let parent = std::process::Command::new(std::env::current_exe()?)
            .arg(init::ARGUMENT)
            .stdin(theirs)
            .stdout(Stdio::null())
            .process_group(0)
            .spawn()?;
        let init = Self { parent, channel: channel.into(), spare_sockets: Mutex::default() };
        let ids = init.set_up(setup).map_err(fixes::refusal)?;
        Ok((init, ids))
    }

    fn set_up(&self, setup: &Setup) -> io::Result<Ids> {
        let mut channel = self.channel.lock();
        channel.receive_answer::<()>()?;
        let ids = Ids::map_into(self.parent.id())?;
        channel.ask::<()>(setup)?;
        Ok(ids)
    }

    fn socket(&self, domain: Domain, kind: Type, protocol: Option<Protocol>) -> io::Result<Socket> {
        let make = |count| {
            let (domain, kind, protocol) = (domain.into(), kind.into(), protocol.map(Into::into));
            let request = Request::Sockets { domain, kind, protocol, count };
            let ((), files) = self.channel.lock().ask(&request)?;
            io::Result::Ok(files.into_iter().map(Socket::from).collect::<Vec<_>>())
        };
        let socket = if (domain, kind) == (Domain::IPV4, Type::STREAM) {
            let mut spare = self.spare_sockets.lock();
            if spare.is_empty() {
                *spare = make(SPARE_SOCKETS)?;
            }
            spare.pop()
        } else {
            make(1)?.pop()
        };
        // The system drops what it is sent, if this process may open no more files.
        socket.ok_or_else(|| rustix::io::Errno::MFILE.into())
    }
}

impl Drop for Init {
    fn drop(&mut self) {
        self.channel.get_mut().close();
        let _ = self.parent.wait();
    }
}
