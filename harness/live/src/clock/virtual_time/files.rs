//! Who could end a wait on a file: the subject itself, the world, or someone outside.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use crate::clock::{INPUT_PIPE, MARK_WORLD};

/// The other bits that `preload/sockets.c` sets in a socket's mode.
const MARK_OWN: u32 = libc::S_ISVTX;
const MARK_TIMED: u32 = libc::S_ISUID;
/// No file of these kinds is made ready by a clock, or by a stranger.
const OWN_KINDS: [&str; 4] =
    ["pipe:", "anon_inode:[eventfd]", "anon_inode:[signalfd]", "anon_inode:[pidfd]"];

#[derive(Clone, Copy, PartialEq)]
pub enum Peer {
    Subject,
    World,
    /// A server that is not the world.
    Outside,
    /// Whoever types at its standard input.
    Person,
    Unknown,
}

/// The peers of file `number` of the thread whose folder in `/proc` this is.
pub fn peers(thread: &Path, number: i32) -> io::Result<Vec<Peer>> {
    let link = thread.join(format!("fd/{number}"));
    let details = || fs::read_to_string(thread.join(format!("fdinfo/{number}")));
    let peer = match fs::read_link(&link)?.to_str().unwrap_or_default() {
        "anon_inode:[eventpoll]" => return peers_of_all(thread, watched_files(&details()?)),
        "anon_inode:[timerfd]" if details()?.contains("it_value: (0, 0)") => Peer::Subject,
        kind if kind.starts_with("socket:") => socket_peer(&fs::metadata(&link)?),
        kind if kind.contains(INPUT_PIPE)
            || kind.starts_with("/dev/pts/")
            || kind == "/dev/tty" =>
        {
            Peer::Person
        }
        kind if OWN_KINDS.iter().any(|own| kind.starts_with(own)) => Peer::Subject,
        _ => Peer::Unknown,
    };
    Ok(vec![peer])
}

pub fn peers_of_all(thread: &Path, numbers: Vec<i32>) -> io::Result<Vec<Peer>> {
    let each = numbers.into_iter().map(|number| peers(thread, number));
    Ok(each.collect::<io::Result<Vec<_>>>()?.concat())
}

/// Whether a call that blocks on the file itself has a limit in real time.
pub fn has_real_timeout(thread: &Path, number: i32) -> io::Result<bool> {
    Ok(fs::metadata(thread.join(format!("fd/{number}")))?.mode() & MARK_TIMED != 0)
}

/// Whether it is in a case's state folder, where only the subject's own lives hold locks.
pub fn is_of_state(thread: &Path, number: i32) -> io::Result<bool> {
    let path = fs::read_link(thread.join(format!("fd/{number}")))?;
    Ok(path.iter().any(|part| part == crate::clock::STATE_FOLDER))
}

fn socket_peer(socket: &fs::Metadata) -> Peer {
    match socket.mode() {
        mode if mode & MARK_WORLD != 0 => Peer::World,
        mode if mode & MARK_OWN != 0 => Peer::Subject,
        _ => Peer::Outside,
    }
}

fn watched_files(epoll_details: &str) -> Vec<i32> {
    let entries = epoll_details.lines().filter_map(|line| line.strip_prefix("tfd:"));
    entries.filter_map(|entry| entry.split_whitespace().next()?.parse().ok()).collect()
}
