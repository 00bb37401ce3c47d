//! Copies files and folders with their modes, owners and times. It follows no link.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, mknodat, utimensat};

/// A folder is merged into one that is there. Anything else takes the place of what is there.
pub fn copy_all(from: &Path, to: &Path) -> io::Result<()> {
    let source = from.symlink_metadata()?;
    let is_merged = source.is_dir() && to.symlink_metadata().is_ok_and(|it| it.is_dir());
    if !is_merged {
        remove_all(to)?;
        copy_one(from, &source, to)?;
    }
    if source.is_dir() {
        for entry in from.read_dir()? {
            let name = entry?.file_name();
            copy_all(&from.join(&name), &to.join(&name))?;
        }
    }
    set_attributes(to, &source, source.mode())
}

/// A folder comes out empty.
pub fn copy_one(from: &Path, source: &Metadata, to: &Path) -> io::Result<()> {
    match FileType::from_raw_mode(source.mode()) {
        FileType::Directory => fs::create_dir(to),
        FileType::RegularFile => fs::copy(from, to).map(drop),
        FileType::Symlink => symlink(from.read_link()?, to),
        // Among these is the mark that an overlay leaves for a file that was removed.
        special => Ok(mknodat(CWD, to, special, Mode::empty(), source.rdev())?),
    }
}

pub fn set_attributes(path: &Path, source: &Metadata, mode: u32) -> io::Result<()> {
    // Only root can give a file away.
    let _ = lchown(path, Some(source.uid()), Some(source.gid()));
    if !source.is_symlink() {
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    let times = Timestamps {
        last_access: Timespec { tv_sec: source.atime(), tv_nsec: source.atime_nsec() },
        last_modification: Timespec { tv_sec: source.mtime(), tv_nsec: source.mtime_nsec() },
    };
    Ok(utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// It is no error if nothing is there.
pub fn remove_all(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
