//! Withdraws the pass that an earlier run left, so that CI cannot take it for this run's.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use failshut_kernel::report::out;

use crate::args::{OUT_DEFAULT, OUT_OF_REPLAY};

/// It reads the words itself, since a run whose arguments are refused must leave no pass either.
pub fn withdraw(arguments: &[OsString]) {
    let is_flag = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
    let Some(command) = arguments.iter().find(|word| !is_flag(word)) else { return };
    let (default, files) = match command.to_str() {
        Some("conformance" | "run" | "audit" | "merge") => (OUT_DEFAULT, out::OF_SEARCH),
        Some("replay") => (OUT_OF_REPLAY, out::OF_SEARCH),
        Some("mutants") => (OUT_DEFAULT, out::OF_MUTANTS),
        _ => return,
    };
    // What follows `--` is the agent's, but for `merge`, to which it names more folders.
    let is_own = |word: &&OsString| *word != "--" || command == "merge";
    let mut words: Vec<&OsString> = arguments.iter().take_while(is_own).collect();
    let folder = take_out(&mut words).unwrap_or(default.into());
    let is_folder =
        |word: &&OsString| Path::new(word).canonicalize().ok() == folder.canonicalize().ok();
    let is_input = command == "merge" && words.iter().any(is_folder);
    if !is_input {
        out::withdraw_pass(&folder, files);
    }
}

/// Takes `--out DIR` or `--out=DIR` from among the words.
fn take_out(words: &mut Vec<&OsString>) -> Option<PathBuf> {
    match words.iter().position(|word| *word == "--out") {
        Some(at) => words.get(at + 1).is_some().then(|| words.remove(at + 1).into()),
        None => words.iter().find_map(|word| Some(word.to_str()?.strip_prefix("--out=")?.into())),
    }
}
