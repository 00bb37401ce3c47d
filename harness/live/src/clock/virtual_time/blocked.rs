//! The system call that a thread is blocked in, and whom it waits for there.
//!
//! Only a call that is known to have no limit in real time counts as a sleep. So a wait that the
//! library does not cover slows a case down, and is never jumped past.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::files::{self, Peer};

/// A list of files that is longer than this is not read.
const FILES_MAX: u64 = 1 << 16;
/// Each waits for the file that is its first argument.
const READS: [i64; 6] = [
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_accept,
    libc::SYS_accept4,
];

pub struct Syscall {
    number: i64,
    arguments: Vec<u64>,
}

/// `None` if it is running, or waits only for a processor.
pub fn blocked_in(thread: &Path) -> io::Result<Option<Syscall>> {
    let mut line = [0; 256];
    let length = File::open(thread.join("syscall"))?.read_at(&mut line, 0)?;
    let line = String::from_utf8_lossy(&line[..length]);
    let mut words = line.split_whitespace();
    let Some(Ok(number)) = words.next().map(str::parse) else { return Ok(None) };
    let arguments = words.filter_map(|word| u64::from_str_radix(word.get(2..)?, 16).ok());
    Ok(Some(Syscall { number, arguments: arguments.collect() }))
}

pub fn memory(thread: &Path, address: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    if length > 0 {
        File::open(thread.join("mem"))?.read_exact_at(&mut bytes, address)?;
    }
    Ok(bytes)
}

impl Syscall {
    /// Whether it is one of the usual calls that the sandbox holds for a moment.
    pub fn may_be_held(&self) -> bool {
        use libc::{SYS_bind, SYS_connect, SYS_openat, SYS_sendmmsg, SYS_sendmsg, SYS_sendto};
        [SYS_bind, SYS_connect, SYS_openat, SYS_sendmmsg, SYS_sendmsg, SYS_sendto]
            .contains(&self.number)
    }

    /// Whom it waits for. `None` if it may end by itself in real time, or is not known.
    pub fn awaited(
        &self,
        thread: &Path,
        awaits_knock: bool,
        is_sealed: bool,
    ) -> io::Result<Option<Vec<Peer>>> {
        // No outsider can hold a lock in a sealed sandbox.
        let awaits_own_lock =
            is_sealed && [libc::SYS_flock, libc::SYS_fcntl].contains(&self.number);
        (awaits_own_lock || self.is_endless(thread, awaits_knock)?)
            .then(|| self.peers(thread))
            .transpose()
    }

    fn is_endless(&self, thread: &Path, awaits_knock: bool) -> io::Result<bool> {
        let [first, second, third, fourth, fifth, ..] = self.arguments[..] else {
            return Ok(false);
        };
        let is_endless_ms = |argument: u64| (argument as i32) < 0;
        Ok(match self.number {
            libc::SYS_futex => is_futex_wait(second) && (fourth == 0 || awaits_knock),
            libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_rt_sigsuspend => true,
            libc::SYS_rt_sigtimedwait | libc::SYS_ppoll => third == 0,
            libc::SYS_flock | libc::SYS_fcntl => files::is_of_state(thread, first as i32)?,
            number if READS.contains(&number) => !files::has_real_timeout(thread, first as i32)?,
            libc::SYS_pselect6 => fifth == 0,
            libc::SYS_epoll_pwait => is_endless_ms(fourth),
            libc::SYS_epoll_pwait2 => fourth == 0,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_pause => true,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => is_endless_ms(third),
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => fifth == 0,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => is_endless_ms(fourth),
            _ => false,
        })
    }

    /// Whoever is at the other end of the files that it waits for.
    pub fn peers(&self, thread: &Path) -> io::Result<Vec<Peer>> {
        let [first, second, third, fourth, ..] = self.arguments[..] else { return Ok(Vec::new()) };
        let files = match self.number {
            number if READS.contains(&number) => vec![first as i32],
            libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => vec![first as i32],
            libc::SYS_ppoll => polled(thread, first, second)?,
            libc::SYS_pselect6 => selected(thread, first, [second, third, fourth])?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_poll => polled(thread, first, second)?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_select => selected(thread, first, [second, third, fourth])?,
            #[cfg(target_arch = "x86_64")]
            libc::SYS_epoll_wait => vec![first as i32],
            _ => Vec::new(),
        };
        files::peers_of_all(thread, files)
    }
}

fn is_futex_wait(operation: u64) -> bool {
    [libc::FUTEX_WAIT, libc::FUTEX_WAIT_BITSET].contains(&(operation as i32 & libc::FUTEX_CMD_MASK))
}

fn file_count(argument: u64) -> io::Result<u64> {
    let count = u64::from(argument as u32);
    if count <= FILES_MAX { Ok(count) } else { Err(io::ErrorKind::InvalidData.into()) }
}

/// The files in the list that `poll` was given.
fn polled(thread: &Path, list: u64, count: u64) -> io::Result<Vec<i32>> {
    const ENTRY_BYTES: usize = size_of::<libc::pollfd>();
    let bytes = memory(thread, list, file_count(count)? * ENTRY_BYTES as u64)?;
    let entries = bytes.as_chunks::<ENTRY_BYTES>().0.iter();
    let numbers = entries.map(|&[a, b, c, d, ..]| i32::from_ne_bytes([a, b, c, d]));
    Ok(numbers.filter(|number| *number >= 0).collect())
}

/// The files in the sets that `select` was given.
fn selected(thread: &Path, count: u64, sets: [u64; 3]) -> io::Result<Vec<i32>> {
    let (count, mut numbers) = (file_count(count)?, Vec::new());
    for set in sets.into_iter().filter(|set| *set != 0) {
        let bits = memory(thread, set, count.div_ceil(8))?;
        let is_set = |number: &i32| bits[*number as usize / 8] & (1 << (number % 8)) != 0;
        numbers.extend((0..count as i32).filter(is_set));
    }
    Ok(numbers)
}
