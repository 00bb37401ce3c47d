//! One overlay: a real folder, a base over it that lasts, and on top what the case has written.

use std::ffi::CString;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Access, Mode, OFlags, StatVfsMountFlags, access, getxattr, statvfs};
use rustix::mount::{MountFlags, UnmountFlags, mount, unmount};
use walkdir::WalkDir;

use super::super::copy::{copy_all, copy_one, remove_all, set_attributes};
use crate::subject::machine::Carry;

/// The attribute of a folder that hides the one below it.
const OPAQUE: &str = "user.overlay.opaque";

pub struct Layer {
    /// Its place in the sandbox, which is that of the real folder.
    pub place: PathBuf,
    /// If not, the base has all that it shows.
    shows_real: bool,
    /// Holds the base, the mount and each generation's writes. It is relative to the workspace.
    folder: PathBuf,
    generation: u64,
}

impl Layer {
    pub fn new(place: &Path, shows_real: bool, number: usize) -> io::Result<Self> {
        let folder = PathBuf::from(number.to_string());
        let layer = Self { place: place.into(), shows_real, folder, generation: 0 };
        [layer.base(), layer.mounted()].iter().try_for_each(fs::create_dir_all)?;
        Ok(layer)
    }

    pub fn mounted(&self) -> PathBuf {
        self.folder.join("mounted")
    }

    fn base(&self) -> PathBuf {
        self.folder.join("base")
    }

    /// The system refuses a folder that an earlier overlay still has, as a zygote's may.
    fn writes(&self) -> PathBuf {
        self.folder.join(self.generation.to_string())
    }

    fn upper(&self) -> PathBuf {
        self.writes().join("upper")
    }

    /// Has `make` put something in the base, which the subject will find at `path`.
    pub fn add(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        let in_base = |path: &Path| Some(self.base().join(path.strip_prefix(&self.place).ok()?));
        let Some(made) = in_base(path) else { return Ok(()) };
        made.parent().map_or(Ok(()), fs::create_dir_all)?;
        make(&made)?;
        for (folder, copy) in path.ancestors().skip(1).map_while(|it| Some((it, in_base(it)?))) {
            // One that is only in the sandbox has nothing to be like.
            let _ = make_like(folder, &copy);
        }
        Ok(())
    }

    /// Copies a real file into the base, or a real folder without what is in it.
    pub fn add_real(&self, path: &Path) -> io::Result<()> {
        self.add(path, |copy| {
            if copy.symlink_metadata().is_err() {
                copy_one(path, &path.symlink_metadata()?, copy)?;
            }
            make_like(path, copy)
        })
    }

    pub fn mount(&self) -> io::Result<()> {
        let (upper, work) = (self.upper(), self.writes().join("work"));
        [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
        make_like(&self.place, &upper)?;
        // By its number, since a path would have to be escaped.
        let real = rustix::fs::open(&self.place, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let below = self.shows_real.then(|| format!(":/proc/self/fd/{}", real.as_raw_fd()));
        let below = below.unwrap_or_default();
        let [base, upper, work] = [self.base(), upper, work].map(|it| it.display().to_string());
        let options = format!("userxattr,lowerdir={base}{below},upperdir={upper},workdir={work}");
        let options = CString::new(options)?;
        Ok(mount("overlay", self.mounted(), "overlay", MountFlags::empty(), &*options)?)
    }

    pub fn is_read_only(&self) -> bool {
        self.shows_real
            && statvfs(&self.place).is_ok_and(|it| it.f_flag.contains(StatVfsMountFlags::RDONLY))
    }

    pub fn is_written(&self) -> bool {
        !self.is_as_below(Path::new(""))
    }

    /// A file that was made and removed leaves only copies of the folders above it.
    fn is_as_below(&self, within: &Path) -> bool {
        let upper = self.upper().join(within);
        let mode = |path: &Path| path.symlink_metadata().map(|it| it.mode()).ok();
        let below = mode(&self.base().join(within)).or_else(|| mode(&self.place.join(within)));
        let Ok(mut entries) = upper.read_dir() else { return false };
        let is_as_below = |entry: fs::DirEntry| {
            entry.file_type().is_ok_and(|kind| kind.is_dir())
                && self.is_as_below(&within.join(entry.file_name()))
        };
        mode(&upper) == below
            && getxattr(&upper, OPAQUE, &mut [0; 1]).is_err()
            && entries.all(|entry| entry.is_ok_and(is_as_below))
    }

    pub fn renew(&mut self, carry: Carry) -> io::Result<()> {
        unmount(self.mounted(), UnmountFlags::DETACH)?;
        match carry {
            Carry::Everything => copy_all(&self.upper(), &self.base())?,
            Carry::Bytecode => self.carry_bytecode(),
        }
        remove_all(&self.writes())?;
        self.generation += 1;
        self.mount()
    }

    /// Where packages were installed without it, each cold start would compile them again.
    fn carry_bytecode(&self) {
        let written = WalkDir::new(self.upper()).into_iter().flatten();
        for file in written.filter(|it| it.file_type().is_file()) {
            let Ok(within) = file.path().strip_prefix(self.upper()) else { continue };
            let is_of_real = |source: PathBuf| {
                self.place.join(&source).is_file() && !self.upper().join(&source).exists()
            };
            if source_of(within).is_some_and(is_of_real) || is_compiled_script(file.path()) {
                // One that is lost is only compiled again.
                let _ = self.add(&self.place.join(within), |copy| copy_all(file.path(), copy));
            }
        }
    }
}

/// Older releases of `tsx` keep these beside their sockets, so that folder cannot be shared.
fn is_compiled_script(file: &Path) -> bool {
    let cache = format!("tsx-{}", rustix::process::geteuid().as_raw());
    let is_whole = || fs::read(file).is_ok_and(|bytes| bytes.ends_with(b"}"));
    file.parent().is_some_and(|folder| folder.ends_with(cache)) && is_whole()
}

/// `a/b.py` for `a/__pycache__/b.cpython-313.pyc`.
fn source_of(compiled: &Path) -> Option<PathBuf> {
    let cache = compiled.parent().filter(|folder| folder.ends_with("__pycache__"))?;
    let (module, _) = compiled.file_name()?.to_str()?.strip_suffix(".pyc")?.split_once('.')?;
    Some(cache.with_file_name(format!("{module}.py")))
}

/// Without root the copy is the user's own, so its owner may do just what the user may do to the real one.
fn make_like(real: &Path, copy: &Path) -> io::Result<()> {
    let source = real.symlink_metadata()?;
    if rustix::process::geteuid().is_root() {
        return set_attributes(copy, &source, source.mode());
    }
    let rights = [(Access::READ_OK, 0o400), (Access::WRITE_OK, 0o200), (Access::EXEC_OK, 0o100)];
    let own: u32 =
        rights.iter().filter(|(right, _)| access(real, *right).is_ok()).map(|it| it.1).sum();
    set_attributes(copy, &source, source.mode() & !0o700 | own)
}
