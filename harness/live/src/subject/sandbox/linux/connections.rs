//! Sorts what a subject connects to: failshut, its own servers, what is passed, and what is blocked.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};

use parking_lot::Mutex;

use super::openings::LOCALHOST;
use crate::transport::Target;

/// The sandbox's address besides loopback. Host names get those after it, from the range that RFC 2544
/// sets aside for tests.
pub const OWN_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 1);
const NAMES_MAX: usize = 60_000;
const ATTEMPTS_MAX: usize = 1000;

#[derive(Default)]
pub struct Connections(Mutex<Known>);

#[derive(Default)]
struct Known {
    names: BTreeMap<String, Ipv4Addr>,
    /// Where failshut relays to a real server.
    passed: BTreeSet<SocketAddr>,
    /// What failshut or the subject has listened on, in any case so far.
    own: BTreeSet<Destination>,
    /// Some may yet turn out to be for a server of the subject's that was not up.
    attempts: BTreeMap<String, Destination>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Destination {
    Local(Port),
    /// A Unix socket's path, or `@` and its abstract name.
    Socket(String),
    Outside,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Tcp(SocketAddr),
    Udp(SocketAddr),
}

impl Port {
    /// A client may try both loopback addresses, and a server on no address has every one.
    fn serves(self, wanted: Self) -> bool {
        let ((Self::Tcp(own), Self::Tcp(to)) | (Self::Udp(own), Self::Udp(to))) = (self, wanted)
        else {
            return false;
        };
        let is_localhost = [own, to].iter().all(|it| LOCALHOST.contains(&it.ip()));
        own.port() == to.port()
            && (own.ip().is_unspecified() || own.ip() == to.ip() || is_localhost)
    }

    fn address(self) -> SocketAddr {
        let (Self::Tcp(address) | Self::Udp(address)) = self;
        address
    }
}

impl Connections {
    /// The address that stands for a host name.
    pub fn address_of(&self, name: &str) -> Ipv4Addr {
        let names = &mut self.0.lock().names;
        let next = Ipv4Addr::from_bits(OWN_ADDRESS.to_bits() + 1 + names.len() as u32);
        if names.len() < NAMES_MAX { *names.entry(name.into()).or_insert(next) } else { next }
    }

    /// Says whether it is new.
    pub fn add_passed(&self, address: SocketAddr) -> bool {
        self.0.lock().passed.insert(address)
    }

    pub fn add_own_port(&self, port: Port) {
        self.0.lock().own.insert(Destination::Local(port));
    }

    pub fn add_own_socket(&self, name: String) {
        self.0.lock().own.insert(Destination::Socket(name));
    }

    pub fn is_own_socket(&self, name: &str) -> bool {
        self.0.lock().own.contains(&Destination::Socket(name.into()))
    }

    /// Whether a connection to it is known to be no attempt to get out.
    pub fn is_expected(&self, port: Port) -> bool {
        let known = self.0.lock();
        known.passed.contains(&port.address())
            || known.is_own(&Destination::Local(port)) && is_local(port.address().ip())
    }

    /// The host that the subject means by this address.
    pub fn target_at(&self, to: SocketAddr) -> Target {
        let known = self.0.lock();
        let name = known.names.iter().find(|(_, address)| **address == to.ip());
        let host = match (name, to.ip()) {
            (Some((name, _)), _) => name.clone(),
            (None, IpAddr::V4(ip)) => ip.to_string(),
            (None, IpAddr::V6(ip)) => format!("[{ip}]"),
        };
        Target { host, port: to.port() }
    }

    pub fn add_connection(&self, port: Port) {
        let shown = self.target_at(port.address()).to_string();
        let target = if is_local(port.address().ip()) {
            Destination::Local(port)
        } else {
            Destination::Outside
        };
        self.0.lock().add_attempt(shown, target);
    }

    /// For one that nobody received.
    pub fn add_datagram(&self, from: SocketAddr, to: SocketAddr) {
        let is_late_reply = self.is_expected(Port::Udp(from)) && is_local(to.ip());
        if !is_late_reply {
            self.add_connection(Port::Udp(to));
        }
    }

    pub fn add_unix_connection(&self, name: String) {
        self.0.lock().add_attempt(name.clone(), Destination::Socket(name));
    }

    /// For an attempt that has no address to name.
    pub fn add_other(&self, what: String) {
        self.0.lock().add_attempt(what, Destination::Outside);
    }

    pub fn take_blocked(&self) -> Vec<String> {
        let known = &mut *self.0.lock();
        let attempts = std::mem::take(&mut known.attempts).into_iter();
        attempts.filter(|(_, target)| !known.is_own(target)).map(|(shown, _)| shown).collect()
    }
}

impl Known {
    fn is_own(&self, target: &Destination) -> bool {
        self.own.iter().any(|own| match (own, target) {
            (Destination::Local(own), Destination::Local(wanted)) => own.serves(*wanted),
            _ => own == target,
        })
    }

    fn add_attempt(&mut self, shown: String, target: Destination) {
        if self.attempts.len() < ATTEMPTS_MAX && !self.is_own(&target) {
            self.attempts.insert(shown, target);
        }
    }
}

/// The machine's real addresses count, since `/etc/hosts` may give one for its name.
pub fn is_local(ip: IpAddr) -> bool {
    ip.is_loopback() || ip == OWN_ADDRESS || !ip.is_multicast() && UdpSocket::bind((ip, 0)).is_ok()
}
