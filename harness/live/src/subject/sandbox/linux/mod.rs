//! The sandbox on Linux: user, mount, network, process and IPC namespaces, which hold one case at a
//! time.
//!
//! | Part | Runs in | Does |
//! |---|---|---|
//! | `init` | The sandbox's first process | Lays overlays on the real folders, and makes sockets |
//! | `entry` | Each keeper | Joins the namespaces, and has some system calls reported |
//! | `watch` | A thread of failshut's | Names what was blocked, and mends what an overlay gets wrong |
//! | `diversion` | That thread | Brings each connection to another host to failshut |
//! | `resolver`, `relay` | failshut | Answer for host names, and carry what `pass` lets through |
//!
//! The namespaces alone keep the subject in.

mod channel;
mod connections;
mod copy;
mod diversion;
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
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use channel::Channel;
use connections::{Connections, Port};
use diversion::Diversion;
pub use entry::enter_if_asked;
use ids::Ids;
pub use init::init_if_asked;
use init::{Request, Setup};
use openings::Openings;
use parking_lot::Mutex;
use socket2::{Domain, Protocol, Socket, Type};
use tempfile::TempDir;
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use unreachable::Unreachable;
use watch::{Adopted, USES_VARIABLE, Watcher};

use super::{ENTRY_VARIABLE, Machines, OWN_FOLDER, Policy};
use crate::clock::ClockFolder;
use crate::subject::acts::{Act, FileUse};
use crate::subject::machine::{Carry, Found, Kept, Machine, Shared};
use crate::transport::Target;

/// Linux hands out none above 60999, so no real server that a subject knows of is likely to have one.
const FIRST_PORT: u16 = 61_001;
/// A case takes four, and asking for them costs more than making them.
const SPARE_SOCKETS: usize = 16;

/// What all sandboxes of a run have in common.
struct Sandboxes {
    openings: Arc<Openings>,
    shared: Arc<Shared>,
    /// An empty folder, on which each `init` mounts what it works with.
    workspace: TempDir,
    adopted: Arc<Adopted>,
    opened: AtomicUsize,
    runtime: Handle,
}

struct Sandbox {
    shared: Arc<Shared>,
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

pub fn sandboxes(policy: &Policy, shared: Arc<Shared>, runtime: Handle) -> io::Result<Machines> {
    // Most writes go to these, so no case has to show that first.
    let usual = [std::env::current_dir().ok(), std::env::home_dir(), Some(std::env::temp_dir())];
    let usual = usual.into_iter().filter_map(|folder| folder?.canonicalize().ok());
    let (openings, adopted) = (Openings::find(policy)?.into(), Adopted::new(usual).into());
    let workspace = tempfile::tempdir_in(shared.scratch.path())?;
    let all = Sandboxes { openings, shared, workspace, adopted, opened: 0.into(), runtime };
    Ok(Box::new(move || Ok(Arc::new(all.open()?))))
}

impl Sandboxes {
    fn open(&self) -> io::Result<Sandbox> {
        let adopted = self.adopted.all();
        let adoptions = adopted.len();
        let (init, ids) = Init::start(&self.setup(adopted)?)?;
        let connections = Arc::new(Connections::default());
        let (_within, mut servers) = (self.runtime.enter(), JoinSet::new());
        let socket = |domain, kind| init.socket(domain, kind, None);
        resolver::start(socket(Domain::IPV4, Type::DGRAM)?, &connections, &mut servers)?;
        relay::start(&self.openings.ports, &socket, &connections, &mut servers)?;
        let raw = |domain, protocol| init.socket(domain, libc::SOCK_RAW.into(), Some(protocol));
        let (diversion, openings) = (Diversion::new(self.shared.clone()), self.openings.clone());
        let watcher = Watcher::new(connections, diversion, openings, self.adopted.clone(), ids);
        Ok(Sandbox {
            unreachable: Unreachable::new(&raw)?,
            watcher: watcher.into(),
            _servers: servers,
            adoptions,
            shared: self.shared.clone(),
            init,
        })
    }

    fn setup(&self, adopted: Vec<PathBuf>) -> io::Result<Setup> {
        let real = self.openings.keep.iter().chain(&self.openings.sockets);
        Ok(Setup {
            workspace: self.workspace.path().canonicalize()?.into(),
            shared: self.shared.folder.path().canonicalize()?.into(),
            real: real.map(Into::into).collect(),
            adopted: adopted.into_iter().map(Into::into).collect(),
            number: self.opened.fetch_add(1, Relaxed),
        })
    }
}

impl Machine for Sandbox {
    fn shared(&self) -> &Shared {
        &self.shared
    }

    fn spawn(&self, keeper: &mut Command) -> io::Result<Kept> {
        let (mut channel, theirs) = Channel::pair()?;
        keeper.envs(self.watcher.uses.are_wanted().then_some((USES_VARIABLE, "1")));
        let child =
            keeper.env(ENTRY_VARIABLE, self.init.parent.id().to_string()).stdin(theirs).spawn();
        // Else this process would hold the keeper's end open too.
        keeper.stdin(Stdio::null());
        let child = child?;
        let (id, calls) = entry::await_entry(&mut channel, &child).map_err(fixes::refusal)?;
        let watcher = self.watcher.clone();
        std::thread::Builder::new().spawn(move || watcher.watch(&calls))?;
        Ok(Kept { child, keeper: id, leash: Box::new(channel) })
    }

    fn socket(&self, domain: Domain, kind: Type) -> io::Result<Socket> {
        self.init.socket(domain, kind, None)
    }

    fn port_of(&self, server: u16) -> u16 {
        let port = FIRST_PORT + server;
        self.watcher.connections.add_own_port(Port::Tcp((Ipv4Addr::LOCALHOST, port).into()));
        port
    }

    fn temporary_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn clock_folder(&self) -> Option<ClockFolder> {
        Some(ClockFolder { folder: self.reach(OWN_FOLDER.as_ref()), shown: OWN_FOLDER.into() })
    }

    fn reach(&self, inside: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/{}/root", self.init.parent.id()));
        root.join(inside.strip_prefix("/").unwrap_or(inside))
    }

    fn renew(&self, carry: Carry) -> io::Result<Found> {
        Ok(self.init.channel.lock().ask(&Request::Renew(carry))?.0)
    }

    fn take_blocked(&self) -> Vec<String> {
        let connections = &self.watcher.connections;
        self.unreachable.take().for_each(|(from, to)| connections.add_datagram(from, to));
        connections.take_blocked()
    }

    fn watch_acts(&self, is_on: bool) {
        self.watcher.acts.switch(is_on);
    }

    fn take_acts(&self) -> Vec<Act> {
        self.watcher.acts.take()
    }

    fn watch_uses(&self, is_on: bool) {
        self.watcher.uses.switch(is_on);
    }

    fn take_uses(&self) -> Vec<FileUse> {
        self.watcher.uses.take()
    }

    fn is_outdated(&self) -> bool {
        self.adoptions < self.watcher.adopted.count()
    }

    fn has_erred(&self) -> bool {
        self.watcher.latest_adoption().is_some_and(|number| number >= self.adoptions)
            || self.watcher.diversion.has_taken_own_port()
    }

    fn divert_to(&self, port: Option<u16>) {
        self.watcher.diversion.lead_to(port);
    }

    fn target_from(&self, port: u16) -> Option<Target> {
        self.watcher.diversion.target_from(port)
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
