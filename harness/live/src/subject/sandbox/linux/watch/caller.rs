//! Reads the arguments of a thread that waits in a system call.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags, ResolveFlags, open, openat2};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use socket2::Socket;

use super::super::system::read_memory;
use super::calls::PathArgument;

const ONLY_PATH: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

pub struct Caller {
    pub thread: u32,
    pub arguments: [u64; 6],
}

/// A name in one of the sandbox's folders. Nothing need be there.
pub struct Entry {
    pub folder: OwnedFd,
    pub name: OsString,
    /// As the subject would write it, with no link in its folders.
    pub path: PathBuf,
}

impl Caller {
    /// What the argument at this position points to.
    pub fn bytes(&self, position: usize, length: usize) -> io::Result<Vec<u8>> {
        read_memory(self.thread, self.arguments[position], length)
    }

    /// The socket that is the first argument.
    pub fn socket(&self) -> Option<Socket> {
        let status = fs::read(format!("/proc/{}/status", self.thread)).ok()?;
        let status = String::from_utf8_lossy(&status);
        let pid =
            status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse().ok())?;
        let process = pidfd_open(Pid::from_raw(pid)?, PidfdFlags::empty()).ok()?;
        pidfd_getfd(process, self.arguments[0] as i32, PidfdGetfdFlags::empty())
            .ok()
            .map(Into::into)
    }

    pub fn entry(&self, argument: PathArgument) -> Option<Entry> {
        let bytes = self.bytes(argument.path, libc::PATH_MAX as usize).ok()?;
        let path = OsStr::from_bytes(bytes.split(|byte| *byte == 0).next()?);
        let folder = argument.folder.map_or(libc::AT_FDCWD, |at| self.arguments[at] as i32);
        self.entry_at(folder, Path::new(path))
    }

    /// `None` if its folder is not there.
    pub fn entry_at(&self, folder: i32, path: &Path) -> Option<Entry> {
        let name = path.file_name()?;
        let folder = self.open(self.absolute(folder, path)?.parent()?)?;
        Some(Entry { path: path_of(&folder)?.join(name), name: name.into(), folder })
    }

    pub fn absolute(&self, folder: i32, path: &Path) -> Option<PathBuf> {
        let link = match folder {
            _ if path.is_absolute() => return Some(path.into()),
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.thread),
            number => format!("/proc/{}/fd/{number}", self.thread),
        };
        Some(fs::read_link(link).ok()?.join(path))
    }

    /// Follows links as the subject would, and so never out of the sandbox.
    pub fn open(&self, path: &Path) -> Option<OwnedFd> {
        let root = open(format!("/proc/{}/root", self.thread), ONLY_PATH, Mode::empty()).ok()?;
        let attempt = || openat2(&root, path, ONLY_PATH, Mode::empty(), ResolveFlags::IN_ROOT);
        // The system asks for another try after any rename or mount elsewhere.
        let mut attempts = std::iter::repeat_with(attempt).take(10);
        attempts.find(|outcome| !matches!(outcome, Err(rustix::io::Errno::AGAIN)))?.ok()
    }
}

impl Entry {
    /// The path by which failshut reaches it.
    pub fn reach(&self) -> PathBuf {
        reach(&self.folder).join(&self.name)
    }
}

pub fn reach(file: &OwnedFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Its path in the sandbox.
pub fn path_of(file: &OwnedFd) -> Option<PathBuf> {
    fs::read_link(reach(file)).ok()
}
