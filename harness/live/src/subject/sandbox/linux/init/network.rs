//! Sets up the sandbox's network: one loopback device, to which every address leads.

use std::io;
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketType};

use super::super::connections::OWN_ADDRESS;
use super::super::system::failed_to;

/// The index that loopback has in every namespace.
const LOOPBACK: [u8; 4] = 1_u32.to_ne_bytes();
const HEADER_BYTES: usize = 16;

pub fn bring_up() -> io::Result<()> {
    let socket = net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    let ask = |kind, parts: &[&[u8]]| request(&socket, kind, &parts.concat());
    let (up, own) = ((libc::IFF_UP as u32).to_ne_bytes(), OWN_ADDRESS.octets());
    let (v4, v6) = (libc::AF_INET as u8, libc::AF_INET6 as u8);
    // The layouts are those of `ifinfomsg`, `ifaddrmsg` and `rtmsg` in rtnetlink(7).
    let local_route = |family| {
        let (table, scope) = (libc::RT_TABLE_LOCAL, libc::RT_SCOPE_HOST);
        let route = [family, 0, 0, 0, table, libc::RTPROT_BOOT, scope, libc::RTN_LOCAL, 0, 0, 0, 0];
        [&route[..], &attribute(libc::RTA_OIF, LOOPBACK)].concat()
    };
    let set_up = || {
        ask(libc::RTM_NEWLINK, &[&[0; 4], &LOOPBACK, &up, &up])?;
        // With loopback's address alone, the C library takes the machine for offline.
        ask(libc::RTM_NEWADDR, &[&[v4, 32, 0, 0], &LOOPBACK, &attribute(libc::IFA_LOCAL, own)])?;
        ask(libc::RTM_NEWROUTE, &[&local_route(v4), &attribute(libc::RTA_PREFSRC, own)])
    };
    set_up().map_err(failed_to("set up its network"))?;
    // A system may have no IPv6.
    let _ = ask(libc::RTM_NEWROUTE, &[&local_route(v6)]);
    // Containers let any user listen on any port, and here that harms nobody.
    let _ = std::fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0");
    // Else a port that one case has closed is taken for a minute of the next ones.
    let _ = std::fs::write("/proc/sys/net/ipv4/tcp_max_tw_buckets", "0");
    Ok(())
}

fn attribute(kind: u16, value: [u8; 4]) -> Vec<u8> {
    [&8_u16.to_ne_bytes()[..], &kind.to_ne_bytes(), &value].concat()
}

fn request(socket: &OwnedFd, kind: u16, body: &[u8]) -> io::Result<()> {
    let length = ((HEADER_BYTES + body.len()) as u32).to_ne_bytes();
    let flags = (libc::NLM_F_REQUEST | libc::NLM_F_ACK | libc::NLM_F_CREATE) as u16;
    let message = [&length[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8], body].concat();
    net::send(socket, &message, SendFlags::empty())?;
    let mut reply = [0; HEADER_BYTES + 4];
    net::recv(socket, &mut reply, RecvFlags::empty())?;
    let [.., a, b, c, d] = reply;
    match i32::from_ne_bytes([a, b, c, d]) {
        0 => Ok(()),
        negated => Err(io::Error::from_raw_os_error(-negated)),
    }
}
