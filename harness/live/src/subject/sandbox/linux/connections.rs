//! Sorts what a subject connects to: failshut, its own servers, what is passed, and what is blocked.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};

use parking_lot::Mutex;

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
    own: BTreeSet<Target>,
    /// Some may yet turn out to be for a server of the subject's that was not up.
    attempts: BTreeMap<String, Target>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    LocalPort(u16),
    /// A Unix socket's path, or `@` and its abstract name.
    Socket(String),
    Outside,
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

    pub fn add_own_port(&self, port: u16) {
        self.0.lock().own.insert(Target::LocalPort(port));
    }

    pub fn add_own_socket(&self, name: String) {
        self.0.lock().own.insert(Target::Socket(name));
    }

    pub fn is_own_socket(&self, name: &str) -> bool {
        self.0.lock().own.contains(&Target::Socket(name.into()))
    }

    /// Whether a connection to it is known to be no attempt to get out.
    pub fn is_expected(&self, address: SocketAddr) -> bool {
        let known = self.0.lock();
        known.passed.contains(&address)
            || known.own.contains(&Target::LocalPort(address.port())) && is_local(address.ip())
    }

    pub fn add_connection(&self, to: SocketAddr) {
        let known = &mut *self.0.lock();
        let name = known.names.iter().find(|(_, address)| **address == to.ip());
        let shown = name.map_or(to.to_string(), |(name, _)| format!("{name}:{}", to.port()));
        let target = if is_local(to.ip()) { Target::LocalPort(to.port()) } else { Target::Outside };
        known.add_attempt(shown, target);
    }

    /// For one that nobody received.
    pub fn add_datagram(&self, from: SocketAddr, to: SocketAddr) {
        let is_late_reply = self.is_expected(from) && is_local(to.ip());
        if !is_late_reply {
            self.add_connection(to);
        }
    }

    pub fn add_unix_connection(&self, name: String) {
        self.0.lock().add_attempt(name.clone(), Target::Socket(name));
    }

    /// For an attempt that has no address to name.
    pub fn add_other(&self, what: String) {
        self.0.lock().add_attempt(what, Target::Outside);
    }

    pub fn take_blocked(&self) -> Vec<String> {
        let known = &mut *self.0.lock();
        let attempts = std::mem::take(&mut known.attempts).into_iter();
        attempts.filter(|(_, target)| !known.own.contains(target)).map(|(shown, _)| shown).collect()
    }
}

impl Known {
    fn add_attempt(&mut self, shown: String, target: Target) {
        if self.attempts.len() < ATTEMPTS_MAX && !self.own.contains(&target) {
            self.attempts.insert(shown, target);
        }
    }
}

/// The machine's real addresses count, since `/etc/hosts` may give one for its name.
pub fn is_local(ip: IpAddr) -> bool {
    ip.is_loopback() || ip == OWN_ADDRESS || !ip.is_multicast() && UdpSocket::bind((ip, 0)).is_ok()
}
