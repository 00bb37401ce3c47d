//! Makes the renames that overlays refuse: those of a real folder, and those from one overlay to
//! another, as from `/tmp` to the home folder.

use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{Access, AtFlags, CWD, RenameFlags, StatxFlags, access, renameat_with, statx};
use rustix::io::Errno;

use super::super::copy::{copy_all, remove_all};
use super::caller::{Caller, Entry, reach};
use super::calls::{Change, PathArgument};
use super::{Answer, Watcher};

pub fn on_rename(
    watcher: &Watcher,
    caller: &Caller,
    paths: [PathArgument; 2],
    flags: Option<usize>,
) -> Answer {
    let [Some(from), Some(to)] = paths.map(|path| caller.entry(path)) else {
        return Answer::Proceed;
    };
    watcher.note_write(caller, &from, Change::Move);
    watcher.note_write(caller, &to, Change::Entry);
    let flags = RenameFlags::from_bits_retain(flags.map_or(0, |at| caller.arguments[at] as u32));
    // To move it by a copy would remove real files.
    let holds_kept = watcher.openings.keep.iter().any(|kept| kept.starts_with(&from.path));
    if holds_kept || !RenameFlags::NOREPLACE.contains(flags) || !may_be_refused(&from, &to) {
        return Answer::Proceed;
    }
    Answer::Ends(match renameat_with(&from.folder, &from.name, &to.folder, &to.name, flags) {
        Err(Errno::XDEV) => move_by_copy(&from, &to, flags),
        outcome => outcome.map_err(Into::into),
    })
}

fn may_be_refused(from: &Entry, to: &Entry) -> bool {
    let mount_of = |folder: &OwnedFd, name: &std::ffi::OsStr| {
        let flags = AtFlags::EMPTY_PATH | AtFlags::SYMLINK_NOFOLLOW;
        statx(folder, name, flags, StatxFlags::MNT_ID).ok().map(|it| it.stx_mnt_id)
    };
    let [source, target] = [from, to].map(|entry| mount_of(&entry.folder, "".as_ref()));
    let is_movable = mount_of(&from.folder, &from.name) == source;
    is_movable && (source != target || from.reach().symlink_metadata().is_ok_and(|it| it.is_dir()))
}

/// The copy takes its name in one step, as it would by a rename.
fn move_by_copy(from: &Entry, to: &Entry, flags: RenameFlags) -> io::Result<()> {
    [from, to].iter().try_for_each(|entry| access(reach(&entry.folder), Access::WRITE_OK))?;
    if to.path.starts_with(&from.path) {
        return Err(Errno::INVAL.into());
    }
    let beside = tempfile::tempdir_in(reach(&to.folder))?;
    let copy = beside.path().join(&to.name);
    copy_all(&from.reach(), &copy)?;
    renameat_with(CWD, &copy, &to.folder, &to.name, flags)?;
    remove_all(&from.reach())
}
