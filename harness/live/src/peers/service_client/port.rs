//! Finds a service a port that nobody will take before it listens.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;

use socket2::{Domain, Socket, Type};

use crate::subject::Machine;

/// No system hands these out by itself, as it does those of the world's servers and of clients.
const NEVER_HANDED_OUT: Range<u16> = 10_240..32_000;
const TRIES: usize = 100;

pub struct Port {
    pub number: u16,
    /// It keeps every other failshut from choosing the number, and is not in the way of TCP.
    _claim: Socket,
}

impl Port {
    pub fn claim(machine: &dyn Machine) -> io::Result<Self> {
        let mut tries =
            (0..TRIES).map(|_| Self::claim_one(machine, fastrand::u16(NEVER_HANDED_OUT)));
        tries.find(Result::is_ok).unwrap_or(Err(io::ErrorKind::AddrInUse.into()))
    }

    fn claim_one(machine: &dyn Machine, number: u16) -> io::Result<Self> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, number)).into();
        let claim = machine.socket(Domain::IPV4, Type::DGRAM)?;
        claim.bind(&address)?;
        machine.socket(Domain::IPV4, Type::STREAM)?.bind(&address)?;
        Ok(Self { number, _claim: claim })
    }
}
