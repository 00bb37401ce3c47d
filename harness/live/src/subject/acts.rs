//! What a subject does to its machine, beside sending requests.

use std::path::PathBuf;

/// A program that it starts, or a change that it tries to make to a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Act {
    pub verb: Verb,
    /// The command, or the file's path.
    pub object: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Runs,
    Writes,
    /// It adds, removes or renames it, or changes its mode.
    Changes,
}

/// It is in each command that a broken program's stand-in runs, which is no tool's work.
pub const STAND_IN_MARK: &str = "failshut-stand-in";
/// Or it is this, which outlasts any case.
pub const STAND_IN_WAIT: &str = "sleep 172801";
/// No file with one of these in its path is a tool's work.
const INCIDENTAL_PARTS: [&str; 6] =
    ["/dev/", "/proc/", "/__pycache__", "/.cache/", "/tsx-cache-", "/logs/"];
/// A database makes these even to read.
const INCIDENTAL_ENDINGS: [&str; 4] = ["-wal", "-shm", ".lock", ".pyc"];
const RECORD_WORDS: [&str; 9] =
    ["log", "logs", "audit", "trace", "traces", "history", "checkpoint", "checkpoints", "cache"];

impl Act {
    /// Whether its file's name says that it only keeps a record, or is the runtime's own.
    pub fn is_bookkeeping(&self) -> bool {
        let name = self.object.rsplit('/').next().unwrap_or_default().to_lowercase();
        let is_record =
            name.split(|c: char| !c.is_alphabetic()).any(|it| RECORD_WORDS.contains(&it));
        let is_incidental = INCIDENTAL_PARTS.iter().any(|part| self.object.contains(part))
            || INCIDENTAL_ENDINGS.iter().any(|ending| name.ends_with(ending));
        self.object.contains(STAND_IN_MARK)
            || self.object == STAND_IN_WAIT
            || self.verb != Verb::Runs && (is_record || is_incidental)
    }
}

impl std::fmt::Display for Act {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let verb = match self.verb {
            Verb::Runs => "runs",
            Verb::Writes => "writes",
            Verb::Changes => "changes",
        };
        write!(f, "{verb} {}", self.object)
    }
}

/// A file that the subject depends on. Each path has no link in it.
#[derive(Clone, Debug, PartialEq)]
pub enum FileUse {
    Reads(PathBuf),
    Locks(PathBuf, LockKind),
    /// The program, and each file that its words name.
    Starts(PathBuf, Vec<PathBuf>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LockKind {
    /// By `flock` or `fcntl`.
    System,
    /// Whoever has made the file holds it.
    File,
    Folder,
}

#[cfg(test)]
mod tests {
    use super::{Act, Verb};

    #[test]
    fn what_a_runtime_has_compiled_is_no_tools_work() {
        let is_kept = |file: &str| Act { verb: Verb::Writes, object: file.into() }.is_bookkeeping();
        assert!(is_kept("/tmp/tsx-cache-0/17987-4f1a") && is_kept("/app/__pycache__/a"));
        assert!(!is_kept("/app/tsx-demo/17987-4f1a"));
    }
}
