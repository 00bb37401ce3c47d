//! Finds a service a port that nobody will take before it listens.

use std::io;
use std::net::{Ipv4Addr, UdpSocket};
use std::ops::Range;

use tokio::net::TcpSocket;

/// No system hands these out by itself, as it does those of the world's servers and of clients.
const NEVER_HANDED_OUT: Range<u16> = 10_240..32_000;
const TRIES: usize = 100;

pub struct Port {
    pub number: u16,
    /// It keeps every other failshut from choosing the number, and is not in the way of TCP.
    _claim: UdpSocket,
}

impl Port {
    pub fn claim() -> io::Result<Self> {
        let mut tries = (0..TRIES).map(|_| Self::claim_one(fastrand::u16(NEVER_HANDED_OUT)));
        tries.find(Result::is_ok).unwrap_or(Err(io::ErrorKind::AddrInUse.into()))
    }

    fn claim_one(number: u16) -> io::Result<Self> {
        let address = (Ipv4Addr::LOCALHOST, number).into();
        let claim = UdpSocket::bind(address)?;
        TcpSocket::new_v4()?.bind(address)?;
        Ok(Self { number, _claim: claim })
    }
}
