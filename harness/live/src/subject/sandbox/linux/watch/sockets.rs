//! Notes where the subject listens, and what it connects to.

use std::ffi::OsStr;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use socket2::{Socket, Type};

use super::super::connections::{Port, is_local};
use super::super::system::read_memory;
use super::caller::{Caller, path_of};
use super::calls::Change;
use super::{Answer, Watcher};

/// The C library asks these about users and hosts, and goes on without them. Others take log lines.
const SYSTEM_SOCKETS: [&str; 12] = [
    "/dev/log",
    "/run/avahi-daemon",
    "/run/nscd",
    "/run/nslcd",
    "/run/samba/winbindd",
    "/run/systemd/journal",
    "/run/systemd/machine",
    "/run/systemd/notify",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/var/lib/sss/pipes",
    "/var/run/nscd",
];

pub enum Address {
    Inet(SocketAddr),
    Path(PathBuf),
    /// With `@` in front.
    Abstract(String),
    Other,
}

/// A call that sends to an address is no `connect`.
pub fn on_connect(
    watcher: &Watcher,
    caller: &Caller,
    address: io::Result<Address>,
    is_connect: bool,
) -> Answer {
    let is_refused = match address {
        Ok(Address::Inet(address)) => return on_inet(watcher, caller, address, is_connect),
        Ok(Address::Path(path)) => note_path(watcher, caller, &path),
        Ok(Address::Abstract(name)) => {
            watcher.connections.add_unix_connection(name);
            false
        }
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let what = "an address that this system does not let failshut read";
            watcher.connections.add_other(what.into());
            false
        }
        Ok(Address::Other) | Err(_) => false,
    };
    if is_refused { Answer::Ends(Err(Errno::CONNREFUSED.into())) } else { Answer::Proceed }
}

fn on_inet(watcher: &Watcher, caller: &Caller, address: SocketAddr, is_connect: bool) -> Answer {
    let address = match address.ip().is_unspecified() {
        true => (Ipv4Addr::LOCALHOST, address.port()).into(),
        false => address,
    };
    if watcher.connections.is_expected(Port::Tcp(address)) || is_datagram(caller) {
        return Answer::Proceed;
    }
    let (target, is_local) = (watcher.connections.target_at(address), is_local(address.ip()));
    let socket = caller.socket().filter(|_| is_connect);
    if let Some(outcome) = socket.and_then(|it| watcher.diversion.connect(&it, target, is_local)) {
        return Answer::Ends(outcome);
    }
    watcher.connections.add_connection(Port::Tcp(address));
    // Meant for another host, it could reach a server of the subject's own.
    if is_local { Answer::Proceed } else { Answer::Ends(Err(Errno::CONNREFUSED.into())) }
}

/// Says whether to refuse it: an overlay would, but a folder under `keep` has none.
fn note_path(watcher: &Watcher, caller: &Caller, given: &Path) -> bool {
    let Some(absolute) = caller.absolute(libc::AT_FDCWD, given) else { return false };
    let found = caller.open(&absolute).as_ref().and_then(path_of);
    let is_there = found.is_some();
    let path =
        found.or_else(|| Some(caller.entry_at(libc::AT_FDCWD, given)?.path)).unwrap_or(absolute);
    let is_real = path.metadata().is_ok_and(|it| it.file_type().is_socket());
    let name = path.display().to_string();
    if is_there && !is_real
        || watcher.openings.sockets.contains(&path)
        || watcher.connections.is_own_socket(&name)
    {
        return false;
    }
    if !SYSTEM_SOCKETS.iter().any(|known| path.starts_with(known)) {
        watcher.connections.add_unix_connection(name);
    }
    is_there
}

pub fn on_bind(watcher: &Watcher, caller: &Caller) -> Answer {
    match address_at(caller, 1) {
        // A stream that is only bound serves nobody, as when a program sees whether a port is taken.
        Ok(Address::Inet(address)) if is_datagram(caller) => {
            watcher.connections.add_own_port(Port::Udp(address))
        }
        Ok(Address::Inet(address)) => return bind_stream(watcher, caller, address),
        Ok(Address::Abstract(name)) => watcher.connections.add_own_socket(name),
        // Where something is there, the call fails, and that is not the subject's.
        Ok(Address::Path(path)) => {
            let entry = caller.entry_at(libc::AT_FDCWD, &path);
            if let Some(entry) = entry.filter(|it| it.reach().symlink_metadata().is_err()) {
                watcher.note_write(caller, &entry, Change::Entry);
                watcher.connections.add_own_socket(entry.path.display().to_string());
            }
        }
        _ => {}
    }
    Answer::Proceed
}

/// A program that has the system find it a free port may try that before its server listens there.
/// failshut makes the call for it, to learn which port that is.
fn bind_stream(watcher: &Watcher, caller: &Caller, address: SocketAddr) -> Answer {
    let is_alike =
        |it: &Socket| it.local_addr().is_ok_and(|own| own.is_ipv4() == address.is_ipv4());
    let socket = caller.socket().filter(|socket| address.port() == 0 && is_alike(socket));
    let Some(socket) = socket else { return Answer::Proceed };
    Answer::Ends(socket.bind(&address.into()).map(|()| watcher.diversion.note_bound(&socket)))
}

fn is_datagram(caller: &Caller) -> bool {
    caller.socket().is_some_and(|socket| socket.r#type().is_ok_and(|kind| kind == Type::DGRAM))
}

pub fn on_listen(watcher: &Watcher, caller: &Caller) {
    let Some(address) = caller.socket().and_then(|socket| socket.local_addr().ok()) else { return };
    if let Some(address) = address.as_socket() {
        watcher.diversion.note_listening(address.port());
        let address = (address.ip().to_canonical(), address.port()).into();
        watcher.connections.add_own_port(Port::Tcp(address));
    } else if let Some(name) = address.as_abstract_namespace() {
        watcher.connections.add_own_socket(abstract_name(name));
    }
}

/// Its length is the next argument.
pub fn address_at(caller: &Caller, position: usize) -> io::Result<Address> {
    read_address(caller, caller.arguments[position], caller.arguments[position + 1])
}

/// A `msghdr` begins with an address and its length.
pub fn address_of_message(caller: &Caller) -> io::Result<Address> {
    match caller.bytes(1, 16)?.as_chunks() {
        ([address, length], _) => {
            read_address(caller, u64::from_ne_bytes(*address), u64::from_ne_bytes(*length))
        }
        _ => Ok(Address::Other),
    }
}

/// The layouts are those of ip(7), ipv6(7) and unix(7).
fn read_address(caller: &Caller, at: u64, length: u64) -> io::Result<Address> {
    let length = (length as u32 as usize).min(size_of::<libc::sockaddr_storage>());
    let bytes = read_memory(caller.thread, at, if at == 0 { 0 } else { length })?;
    let Some((family, rest)) = bytes.split_first_chunk() else { return Ok(Address::Other) };
    let up_to_zero = rest.split(|byte| *byte == 0).next();
    let address = match (i32::from(u16::from_ne_bytes(*family)), rest) {
        (libc::AF_INET, _) => inet::<4>(rest, 2),
        (libc::AF_INET6, _) => inet::<16>(rest, 6),
        (libc::AF_UNIX, [0, name @ ..]) => Some(Address::Abstract(abstract_name(name))),
        (libc::AF_UNIX, [_, ..]) => {
            up_to_zero.map(|it| Address::Path(OsStr::from_bytes(it).into()))
        }
        _ => None,
    };
    Ok(address.unwrap_or(Address::Other))
}

fn inet<const N: usize>(after_family: &[u8], ip_at: usize) -> Option<Address>
where
    IpAddr: From<[u8; N]>,
{
    let port = u16::from_be_bytes(*after_family.first_chunk()?);
    let ip = IpAddr::from(*after_family.get(ip_at..)?.first_chunk::<N>()?).to_canonical();
    Some(Address::Inet((ip, port).into()))
}

fn abstract_name(bytes: &[u8]) -> String {
    format!("@{}", String::from_utf8_lossy(bytes).trim_end_matches('\0'))
}
