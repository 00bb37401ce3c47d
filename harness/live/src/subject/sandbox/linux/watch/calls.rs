//! The system calls that are watched, and what their arguments mean. Each number here is the position
//! of an argument.

use Change::{Content, Entry, Open};
use Kind::{Binds, Changes, Connects, Listens, Renames, Sends, Starts};

pub struct Watched {
    pub number: libc::c_long,
    pub kind: Kind,
    pub only_if: Option<Condition>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// The address's length follows it.
    Connects {
        address: usize,
    },
    /// Its message may name an address.
    Sends,
    Binds,
    Listens,
    /// It starts a program. The list of its words is the second argument.
    Starts,
    Changes(Change, PathArgument),
    Renames {
        from: PathArgument,
        to: PathArgument,
        flags: Option<usize>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    /// A name is added to a folder, or taken from it.
    Entry,
    /// The same, and its file goes elsewhere.
    Move,
    Content,
    /// A file is opened for writing, or made if there is none.
    Open,
}

#[derive(Clone, Copy)]
pub struct PathArgument {
    /// With none, the path is from the current folder.
    pub folder: Option<usize>,
    pub path: usize,
}

/// The argument has one of these bits set.
#[derive(Clone, Copy)]
pub struct Condition {
    pub argument: usize,
    pub bits: u32,
}

const WRITING: u32 = (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;

const fn plain(path: usize) -> PathArgument {
    PathArgument { folder: None, path }
}

const fn at(folder: usize) -> PathArgument {
    PathArgument { folder: Some(folder), path: folder + 1 }
}

const fn always(number: libc::c_long, kind: Kind) -> Watched {
    Watched { number, kind, only_if: None }
}

const fn only_if(argument: usize, bits: u32, number: libc::c_long, kind: Kind) -> Watched {
    Watched { number, kind, only_if: Some(Condition { argument, bits }) }
}

pub const WATCHED: &[Watched] = &[
    always(libc::SYS_connect, Connects { address: 1 }),
    only_if(5, u32::MAX, libc::SYS_sendto, Connects { address: 4 }),
    always(libc::SYS_sendmsg, Sends),
    always(libc::SYS_sendmmsg, Sends),
    always(libc::SYS_bind, Binds),
    always(libc::SYS_listen, Listens),
    always(libc::SYS_execve, Starts),
    only_if(2, WRITING, libc::SYS_openat, Changes(Open, at(0))),
    always(libc::SYS_truncate, Changes(Content, plain(0))),
    always(libc::SYS_fchmodat, Changes(Content, at(0))),
    always(libc::SYS_utimensat, Changes(Content, at(0))),
    always(libc::SYS_mkdirat, Changes(Entry, at(0))),
    always(libc::SYS_mknodat, Changes(Entry, at(0))),
    always(libc::SYS_unlinkat, Changes(Entry, at(0))),
    always(libc::SYS_symlinkat, Changes(Entry, at(1))),
    always(libc::SYS_linkat, Changes(Entry, at(2))),
    always(SYS_RENAMEAT, Renames { from: at(0), to: at(2), flags: None }),
    always(libc::SYS_renameat2, Renames { from: at(0), to: at(2), flags: Some(4) }),
    #[cfg(target_arch = "x86_64")]
    only_if(1, WRITING, libc::SYS_open, Changes(Open, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_creat, Changes(Open, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_chmod, Changes(Content, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_mkdir, Changes(Entry, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_rmdir, Changes(Entry, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_unlink, Changes(Entry, plain(0))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_symlink, Changes(Entry, plain(1))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_link, Changes(Entry, plain(1))),
    #[cfg(target_arch = "x86_64")]
    always(libc::SYS_rename, Renames { from: plain(0), to: plain(1), flags: None }),
];

/// While it is wanted which files the subject uses, each of these is reported whatever its arguments.
pub const USING: &[libc::c_long] = &[
    libc::SYS_openat,
    libc::SYS_flock,
    libc::SYS_fcntl,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_open,
];

impl Watched {
    pub fn applies(&self, arguments: &[u64; 6]) -> bool {
        self.only_if.is_none_or(|it| arguments[it.argument] as u32 & it.bits != 0)
    }
}

/// The `libc` crate does not name it for Arm64.
const SYS_RENAMEAT: libc::c_long = if cfg!(target_arch = "x86_64") { 264 } else { 38 };
