//! The folder that a run writes to. Only a file that failshut wrote is ever replaced or removed.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::Value;

use crate::input::InputError;

pub const REPORT: &str = "report.json";
pub const JUNIT: &str = "junit.xml";
pub const PAGE: &str = "report.html";
pub const SARIF: &str = "report.sarif";
/// What a search writes, beside its cases. The file with the verdict is first.
pub const OF_SEARCH: &[&str] = &[REPORT, JUNIT, PAGE, SARIF];
pub const OF_MUTANTS: &[&str] = &["mutants.json", "mutants.md"];

/// Each page has one of these near its start.
const PAGE_MARKS: [&str; 4] = [
    "<testsuites name=\"failshut\"",
    "<title>failshut: pass</title>",
    "<title>failshut: fail</title>",
    "<title>failshut: inconclusive</title>",
];
const KILL_TABLE_START: &str = "| Mutant | To be caught by | Result |";
/// Beside its format and verdict, a search, an audit and a kill table each have one of these.
const REPORT_KEYS: [&str; 3] = ["digest", "chained", "mutants"];

/// Removes the last run's `files`, lest a run that never ends seem to have passed. A failure is
/// kept until it is replaced, since it holds findings.
pub fn withdraw_pass(folder: &Path, files: &[&str]) {
    let last = fs::read(folder.join(files[0])).ok().and_then(|bytes| own_report(&bytes));
    if last.is_none_or(|report| report["verdict"] != "fail") {
        remove_own(folder, files);
    }
}

fn remove_own(folder: &Path, files: &[&str]) {
    for path in files.iter().map(|name| folder.join(name)).filter(|path| is_own(path)) {
        // A folder in which this fails is refused by `prepare`.
        let _ = fs::remove_file(path);
    }
}

/// Fails before the work, not after it, if `files` could not be written.
pub fn prepare(folder: &Path, files: &[&str]) -> Result<(), InputError> {
    fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(|error| {
        InputError::new(format!("cannot write to {}: {error}", folder.display()))
    })?;
    files.iter().try_for_each(|name| require_free(&folder.join(name)))
}

/// Keeps other runs out of the folder for as long as what this gives is kept. A file system that has no
/// locks keeps none out.
pub fn claim(folder: &Path) -> Result<Option<fs::File>, InputError> {
    let open = fs::File::open(folder).ok();
    match open.as_ref().map(fs::File::try_lock) {
        Some(Err(fs::TryLockError::WouldBlock)) => Err(InputError::new(format!(
            "another run is writing to {}: wait for it, or give --out another folder",
            folder.display()
        ))),
        _ => Ok(open),
    }
}

/// Writes the whole file or nothing, so that no reader sees half of it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<(), InputError> {
    require_free(path)?;
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // `tempfile` would make it private to this user, which a CI's uploader may not be.
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}

/// A link that leads nowhere is there too.
pub(super) fn is_there(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn require_free(path: &Path) -> Result<(), InputError> {
    if !is_there(path) || is_own(path) {
        return Ok(());
    }
    Err(InputError::new(format!(
        "{} was not written by failshut, and is left as it is: move it, or give --out another folder",
        path.display()
    )))
}

fn is_own(path: &Path) -> bool {
    let is_page = |bytes: &[u8]| {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(300)]);
        start.starts_with(KILL_TABLE_START) || PAGE_MARKS.iter().any(|mark| start.contains(mark))
    };
    path.symlink_metadata().is_ok_and(|it| it.is_file())
        && fs::read(path).is_ok_and(|bytes| {
            is_page(&bytes) || own_report(&bytes).is_some() || is_own_sarif(&bytes)
        })
}

fn is_own_sarif(bytes: &[u8]) -> bool {
    let log: Value = serde_json::from_slice(bytes).unwrap_or_default();
    matches!(log["runs"].as_array().map(Vec::as_slice), Some([run]) if run["tool"]["driver"]["name"] == "failshut")
}

fn own_report(bytes: &[u8]) -> Option<Value> {
    let report: Value = serde_json::from_slice(bytes).ok()?;
    let has = |key: &str| report.get(key).is_some();
    (has("format") && has("verdict") && REPORT_KEYS.into_iter().any(has)).then_some(report)
}
