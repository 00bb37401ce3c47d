//! Notes the files that the subject reads, locks and starts, while someone wants them.

use std::path::{Path, PathBuf};

use failshut_kernel::text::words as words_of;
use parking_lot::Mutex;

use super::acts::{makes_folder, words};
use super::caller::{Caller, path_of, reach};
use super::calls::{Change, Kind, PathArgument, Watched};
use crate::subject::acts::{FileUse, LockKind};

/// The variable that tells a keeper to have these calls reported.
pub const USES_VARIABLE: &str = "FAILSHUT_SANDBOX_USES";
const USES_MAX: usize = 50_000;
const LOCKING: [i32; 4] = [libc::F_SETLK, libc::F_SETLKW, libc::F_OFD_SETLK, libc::F_OFD_SETLKW];

/// `None` while they are not wanted.
#[derive(Default)]
pub struct Uses(Mutex<Option<Vec<FileUse>>>);

impl Uses {
    pub fn switch(&self, is_on: bool) {
        *self.0.lock() = is_on.then(Vec::new);
    }

    pub fn are_wanted(&self) -> bool {
        self.0.lock().is_some()
    }

    pub fn take(&self) -> Vec<FileUse> {
        self.0.lock().as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn note(&self, caller: &Caller, number: libc::c_long, watched: Option<&Watched>) {
        if let Some(uses) = self.0.lock().as_mut().filter(|uses| uses.len() < USES_MAX) {
            uses.extend(watched.map_or_else(|| locked(caller, number), |it| use_of(caller, it)));
        }
    }
}

fn locked(caller: &Caller, number: libc::c_long) -> Option<FileUse> {
    let [file, command, ..] = caller.arguments;
    let is_locking = number == libc::SYS_flock || LOCKING.contains(&(command as i32));
    let link = is_locking.then(|| format!("/proc/{}/fd/{}", caller.thread, file as i32))?;
    Some(FileUse::Locks(std::fs::read_link(link).ok()?, LockKind::System))
}

fn use_of(caller: &Caller, watched: &Watched) -> Option<FileUse> {
    let as_lock = |path: PathBuf, kind| {
        let name = words_of(&path.file_name()?.to_string_lossy());
        name.iter().any(|it| it.starts_with("lock")).then_some(FileUse::Locks(path, kind))
    };
    match watched.kind {
        Kind::Starts => started(caller),
        Kind::Changes(Change::Open, path) => {
            let (flags, path) =
                (caller.arguments[watched.only_if?.argument] as i32, caller.entry(path)?.path);
            if flags & libc::O_EXCL != 0 {
                return as_lock(path, LockKind::File);
            }
            let is_reading =
                flags & libc::O_ACCMODE != libc::O_WRONLY && flags & libc::O_TRUNC == 0;
            file_at(caller, &path).filter(|_| is_reading).map(FileUse::Reads)
        }
        Kind::Changes(_, path) if makes_folder(watched) => {
            as_lock(caller.entry(path)?.path, LockKind::Folder)
        }
        _ => None,
    }
}

fn started(caller: &Caller) -> Option<FileUse> {
    let program = file_at(caller, &caller.entry(PathArgument { folder: None, path: 0 })?.path)?;
    let words = words(caller)?;
    // After `-c` comes a script's text, whose own programs are seen as they start.
    let pairs = words.windows(2).take_while(|pair| pair[1] != "-c");
    let names = pairs.flat_map(|pair| match (pair[0].as_str(), pair[1].replace('.', "/")) {
        ("-m", module) => vec![format!("{module}.py"), format!("{module}/__main__.py")],
        _ => vec![pair[1].clone()],
    });
    Some(FileUse::Starts(program, names.filter_map(|it| file_at(caller, it.as_ref())).collect()))
}

/// Its path with no link in it, if it is a plain file.
fn file_at(caller: &Caller, path: &Path) -> Option<PathBuf> {
    let file = caller.open(&caller.absolute(libc::AT_FDCWD, path)?)?;
    reach(&file).metadata().ok()?.is_file().then(|| path_of(&file))?
}
