//! Notes the programs that the subject starts and the files that it changes, while someone wants them.

use parking_lot::Mutex;

use super::super::system::read_memory;
use super::caller::{Caller, Entry};
use super::calls::{Change, Kind, PathArgument, Watched};
use crate::subject::acts::{Act, Verb};

const ACTS_MAX: usize = 2000;
const WORDS_MAX: usize = 64;
const WORD_BYTES_MAX: usize = 1024;

/// `None` while they are not wanted.
#[derive(Default)]
pub struct Acts(Mutex<Option<Vec<Act>>>);

impl Acts {
    pub fn switch(&self, is_on: bool) {
        *self.0.lock() = is_on.then(Vec::new);
    }

    pub fn take(&self) -> Vec<Act> {
        self.0.lock().as_mut().map(std::mem::take).unwrap_or_default()
    }

    pub fn note(&self, caller: &Caller, watched: &Watched) {
        if let Some(acts) = self.0.lock().as_mut().filter(|acts| acts.len() < ACTS_MAX) {
            acts.extend(act_of(caller, watched));
        }
    }
}

fn act_of(caller: &Caller, watched: &Watched) -> Option<Act> {
    let at = |verb, entry: Entry| Act { verb, object: entry.path.display().to_string() };
    match watched.kind {
        Kind::Starts => started(caller),
        Kind::Changes(Change::Open, path) => {
            let flags = watched.only_if.map(|it| caller.arguments[it.argument] as i32);
            let entry = caller.entry(path)?;
            flags.is_none_or(|it| means_to_write(it, &entry)).then(|| at(Verb::Writes, entry))
        }
        Kind::Changes(_, path) => {
            let is_idle = |entry: &Entry| makes_folder(watched) && entry.reach().exists();
            caller.entry(path).filter(|it| !is_idle(it)).map(|it| at(Verb::Changes, it))
        }
        Kind::Renames { to, .. } => caller.entry(to).map(|it| at(Verb::Changes, it)),
        _ => None,
    }
}

pub fn makes_folder(watched: &Watched) -> bool {
    #[cfg(target_arch = "x86_64")]
    if watched.number == libc::SYS_mkdir {
        return true;
    }
    watched.number == libc::SYS_mkdirat
}

/// A database opens its file for both even to read it, and makes a journal only to write.
fn means_to_write(flags: i32, entry: &Entry) -> bool {
    flags & libc::O_ACCMODE == libc::O_WRONLY
        || flags & (libc::O_TRUNC | libc::O_APPEND | libc::O_EXCL) != 0
        || entry.name.as_encoded_bytes().ends_with(b"-journal")
}

/// A search along `PATH` tries many files that are not there.
fn started(caller: &Caller) -> Option<Act> {
    caller.open(&caller.entry(PathArgument { folder: None, path: 0 })?.path)?;
    Some(Act { verb: Verb::Runs, object: words(caller)?.join(" ") })
}

/// Those of the program that it starts.
pub fn words(caller: &Caller) -> Option<Vec<String>> {
    let list = caller.bytes(1, WORDS_MAX * size_of::<u64>()).ok()?;
    let addresses = list.as_chunks().0.iter().map(|bytes| u64::from_ne_bytes(*bytes));
    let word = |address| {
        let bytes = read_memory(caller.thread, address, WORD_BYTES_MAX).ok()?;
        Some(String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next()?).into_owned())
    };
    Some(addresses.take_while(|it| *it != 0).filter_map(word).collect())
}
