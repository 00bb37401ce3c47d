//! Finds the UDP datagrams that nobody in a sandbox received, by the ICMP errors that they cause. A
//! system call would not tell, as programs also connect a UDP socket only to learn their own address.

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};

use socket2::{Domain, Protocol, Socket};

const UNREACHABLE_V4: u8 = 3;
const UNREACHABLE_V6: u8 = 1;
const ICMP_HEADER_BYTES: usize = 8;
const IPV6_HEADER_BYTES: usize = 40;
const UDP: u8 = 17;

/// A datagram's source and destination.
type Ends = (SocketAddr, SocketAddr);
type Parse = fn(&[u8]) -> Option<Ends>;

pub struct Unreachable(Vec<(Socket, Parse)>);

impl Unreachable {
    pub fn new(raw: &dyn Fn(Domain, Protocol) -> io::Result<Socket>) -> io::Result<Self> {
        let mut sockets = vec![(raw(Domain::IPV4, Protocol::ICMPV4)?, parse_v4 as Parse)];
        // A system may have no IPv6.
        sockets.extend(raw(Domain::IPV6, Protocol::ICMPV6).map(|it| (it, parse_v6 as Parse)));
        sockets.iter().try_for_each(|(socket, _)| socket.set_nonblocking(true))?;
        Ok(Self(sockets))
    }

    /// Those since this was last asked.
    pub fn take(&self) -> impl Iterator<Item = Ends> {
        self.0.iter().flat_map(|(socket, parse)| {
            let (mut socket, mut packet) = (socket, [0; 256]);
            let next = move || socket.read(&mut packet).ok().map(|length| parse(&packet[..length]));
            std::iter::from_fn(next).flatten()
        })
    }
}

/// An IPv4 header, the error, and then the start of the packet that caused it (RFC 792).
fn parse_v4(packet: &[u8]) -> Option<Ends> {
    fn payload(packet: &[u8]) -> Option<&[u8]> {
        packet.get(usize::from(packet.first()? & 0xf) * 4..)
    }
    let error = payload(packet).filter(|it| it.first() == Some(&UNREACHABLE_V4))?;
    let sent = error.get(ICMP_HEADER_BYTES..).filter(|it| it.get(9) == Some(&UDP))?;
    ends(bytes::<4>(sent, 12)?.into(), bytes::<4>(sent, 16)?.into(), payload(sent)?)
}

/// The same with no header of its own (RFC 4443 and 3542).
fn parse_v6(error: &[u8]) -> Option<Ends> {
    let sent = error.get(ICMP_HEADER_BYTES..).filter(|_| error[0] == UNREACHABLE_V6)?;
    let udp = sent.get(IPV6_HEADER_BYTES..).filter(|_| sent[6] == UDP)?;
    ends(bytes::<16>(sent, 8)?.into(), bytes::<16>(sent, 24)?.into(), udp)
}

fn ends(from: IpAddr, to: IpAddr, udp: &[u8]) -> Option<Ends> {
    let port = |at| bytes(udp, at).map(u16::from_be_bytes);
    Some(((from, port(0)?).into(), (to, port(2)?).into()))
}

fn bytes<const N: usize>(packet: &[u8], at: usize) -> Option<[u8; N]> {
    packet.get(at..)?.first_chunk().copied()
}
