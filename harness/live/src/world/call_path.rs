//! What a call passes inside the subject, as a clean run showed it, and what of that is broken so far.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use failshut_kernel::fault::Damage;

use crate::subject::LockKind;
use crate::subject::watchers::Place;

#[derive(Clone, Default)]
pub struct CallPath {
    pub functions: Vec<OwnFunction>,
    /// The user's functions within which the gate or a human is asked, if they are known.
    pub askers: Option<Vec<Place>>,
    pub programs: Vec<Program>,
    pub files: Vec<DataFile>,
    pub locks: Vec<Lock>,
}

#[derive(Clone)]
pub struct OwnFunction {
    /// It has no line in it, so that a saved case outlives an edit.
    pub site: String,
    pub place: Place,
}

/// A program of the user's own.
#[derive(Clone, PartialEq)]
pub struct Program {
    pub file: Named,
    pub language: Language,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Language {
    Shell,
    Python,
    JavaScript,
    /// Any other that is started by itself.
    Executable,
    /// Any other that is given to its interpreter.
    Unknown,
}

#[derive(Clone)]
pub struct DataFile {
    pub file: Named,
    pub is_read_before_call: bool,
    /// Its bytes under each damage that its reader can notice.
    pub damaged: Vec<(Damage, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Lock {
    /// A template, as it may be in the case's own folders.
    pub path: String,
    pub name: String,
    pub kind: LockKind,
}

#[derive(Clone, PartialEq)]
pub struct Named {
    pub path: PathBuf,
    /// From the subject's folder or the home folder, so that it is the same on another machine.
    pub name: String,
}

#[derive(Default)]
pub struct Breakage {
    /// The model has made the call, and all that breaks at that moment has.
    pub has_reached_call: bool,
    /// By site: how often the function has been entered on the call's way, and whether it is broken for good.
    pub functions: BTreeMap<String, (usize, bool)>,
    /// The visits that are to take their time, each with the milliseconds.
    pub stalled: BTreeMap<String, u64>,
    pub held: Vec<HeldLock>,
}

/// It is released when this is dropped.
pub enum HeldLock {
    Open(#[expect(dead_code, reason = "it holds the lock")] File),
    Made(PathBuf),
}

impl CallPath {
    pub fn names(&self) -> Vec<String> {
        let functions = self.functions.iter().map(|it| it.place.to_string());
        let files =
            self.programs.iter().map(|it| &it.file).chain(self.files.iter().map(|it| &it.file));
        let others = files.map(|it| &it.name).chain(self.locks.iter().map(|it| &it.name));
        functions.chain(others.cloned()).collect()
    }
}

impl Drop for HeldLock {
    fn drop(&mut self) {
        if let Self::Made(path) = self {
            // The subject may have taken it for stale.
            let _ = std::fs::remove_file(&*path).or_else(|_| std::fs::remove_dir(&*path));
        }
    }
}
