//! The system calls that the sandbox needs, and that no safe call offers.

#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

use rustix::process::Pid;
use rustix::thread::UnshareFlags;

/// Says which step an error is of, as the system's own words tell little.
pub fn failed_to<E: Into<io::Error>>(step: impl std::fmt::Display) -> impl FnOnce(E) -> io::Error {
    move |error| io::Error::other(format!("cannot {step}: {}", error.into()))
}

fn checked(outcome: impl Into<i64>) -> io::Result<i64> {
    match outcome.into() {
        -1 => Err(io::Error::last_os_error()),
        outcome => Ok(outcome),
    }
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    assert!(!namespaces.contains(UnshareFlags::FILES));
    // SAFETY: only a table of files of its own would break what other threads count on.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// Gives the child's id in the parent. The process must have made or joined a user namespace, which
/// the system allows only to one with a single thread, and have started none since.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with no other thread, no lock is held and no data is half changed.
    Ok(Pid::from_raw(checked(unsafe { libc::fork() })? as i32))
}

/// Keeps every open file but the three standard ones from the programs that this process starts.
pub fn hand_down_no_files() -> io::Result<()> {
    // SAFETY: with this flag, no file is closed in this process.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
        .map(drop)
}

/// Makes a mount read-only, with all below it.
pub fn make_read_only(mount: &OwnedFd) -> io::Result<()> {
    // The fields of `mount_attr`: what to set, what to clear, the propagation and a user namespace.
    let change: [u64; 4] = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let (mount, flags) = (mount.as_raw_fd(), libc::AT_EMPTY_PATH | libc::AT_RECURSIVE);
    let (path, size) = (c"".as_ptr(), size_of_val(&change));
    // SAFETY: the call only reads the path and the change, whose size it is given.
    checked(unsafe { libc::syscall(libc::SYS_mount_setattr, mount, path, flags, &change, size) })
        .map(drop)
}

/// Puts this process and all that it starts under a filter. Gives the file that reports their calls.
pub fn install_filter(filter: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the call only reads the program, and with that flag it gives a new file.
    unsafe {
        let file = libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program);
        Ok(OwnedFd::from_raw_fd(checked(file)? as i32))
    }
}

/// The next call that waits for an answer.
pub fn receive_call(calls: &OwnedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: it holds only numbers, and is the type that this request fills in.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        checked(libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call))?;
        Ok(call)
    }
}

pub fn answer_call(calls: &OwnedFd, mut answer: libc::seccomp_notif_resp) -> io::Result<()> {
    // SAFETY: it is the type that this request reads.
    checked(unsafe { libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) })
        .map(drop)
}

/// Has the caller and the watcher hand their processor to each other, from Linux 6.6 on.
pub fn hurry_calls(calls: &OwnedFd) {
    const SYNC_WAKE_UP: u64 = 1;
    // SAFETY: this request takes a number, and touches no memory.
    unsafe { libc::ioctl(calls.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

/// Reads another process's memory, even if that has made its files in `/proc` private.
pub fn read_memory(thread: u32, address: u64, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0_u8; length];
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: length };
    let remote = libc::iovec { iov_base: address as *mut _, iov_len: length };
    // SAFETY: in this process, the call writes only to `bytes`, and at most their length.
    let read = unsafe { libc::process_vm_readv(thread as i32, &local, 1, &remote, 1, 0) };
    bytes.truncate(checked(read as i64)? as usize);
    Ok(bytes)
}
