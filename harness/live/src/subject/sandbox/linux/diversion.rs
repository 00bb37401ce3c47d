//! Brings the subject's connections to other hosts to failshut.
//!
//! The subject waits in its `connect`, while failshut connects that very socket to a port of its own.
//! So no port is taken from the subject, and any address works.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::{Mode, fchmod, fstat};
use socket2::Socket;

use crate::clock::MARK_WORLD;
use crate::subject::machine::Shared;
use crate::transport::Target;

pub struct Diversion {
    shared: Arc<Shared>,
    case: Mutex<OfCase>,
}

#[derive(Default)]
struct OfCase {
    /// Where failshut listens.
    port: Option<u16>,
    /// By the port that each connection comes from.
    targets: BTreeMap<u16, Target>,
    /// The ports of this machine for which failshut has answered.
    answered: BTreeSet<u16>,
    /// Those that the subject has bound, and may be about to listen on.
    bound: BTreeSet<u16>,
    has_taken_own_port: bool,
}

impl Diversion {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, case: Mutex::default() }
    }

    /// With a port, a case begins.
    pub fn lead_to(&self, port: Option<u16>) {
        let mut case = self.case.lock();
        match port {
            Some(_) => *case = OfCase { port, ..OfCase::default() },
            None => case.port = None,
        }
    }

    /// `None` if failshut does not answer for this target. Else what the subject's call is to return.
    pub fn connect(
        &self,
        socket: &Socket,
        target: Target,
        is_local: bool,
    ) -> Option<io::Result<()>> {
        // Held to the end, so that whoever accepts the connection finds its target.
        let mut case = self.case.lock();
        let is_served = self.shared.hosts.is_served(&target, is_local);
        let port =
            case.port.filter(|_| is_served && !(is_local && case.bound.contains(&target.port)))?;
        let own: SocketAddr = match socket.local_addr().ok()?.is_ipv6() {
            true => (Ipv4Addr::LOCALHOST.to_ipv6_mapped(), port).into(),
            false => (Ipv4Addr::LOCALHOST, port).into(),
        };
        prepare(socket);
        let connected = socket.connect(&own.into());
        case.answered.extend(is_local.then_some(target.port));
        case.targets.extend(port_of(socket).map(|from| (from, target)));
        Some(connected)
    }

    pub fn target_from(&self, port: u16) -> Option<Target> {
        self.case.lock().targets.remove(&port)
    }

    pub fn note_bound(&self, socket: &Socket) {
        self.case.lock().bound.extend(port_of(socket));
    }

    pub fn note_listening(&self, port: u16) {
        let mut case = self.case.lock();
        if case.answered.contains(&port) {
            self.shared.hosts.leave_to_subject(port);
            case.has_taken_own_port = true;
        }
    }

    /// Whether failshut answered on a port on which the subject then listened.
    pub fn has_taken_own_port(&self) -> bool {
        self.case.lock().has_taken_own_port
    }
}

fn port_of(socket: &Socket) -> Option<u16> {
    Some(socket.local_addr().ok()?.as_socket()?.port())
}

/// As `preload/sockets.c` does for failshut's own ports. A failure costs only speed.
fn prepare(socket: &Socket) {
    let _ = socket.set_only_v6(false);
    let _ = socket.set_tcp_nodelay(true);
    let _ =
        fstat(socket).and_then(|it| fchmod(socket, Mode::from_raw_mode(it.st_mode | MARK_WORLD)));
}
