//! `failshut accept`: adds the last run's findings to the known failures.

use std::io::Write;
use std::path::Path;

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::Accepted;
use failshut_kernel::text::count;

use crate::args::{Accept, KNOWN_DEFAULT};
use crate::output::{print, quoted};

const HEAD: &str =
    "# Findings that fail no run. Remove an entry once its bug is fixed.\nformat = 1\n";

pub fn run(args: &Accept) -> Result<Verdict, InputError> {
    let report = crate::stored_report::read(&args.out.folder)?;
    if !report.is_whole() {
        return Err(InputError::new(
            "the last run was cut short or was one shard, so it lacks findings: finish or merge it first",
        ));
    }
    if args.reason.trim().is_empty() {
        return Err(InputError::new("a known failure needs a reason"));
    }
    let (file, is_new) = (&args.known, !args.known.exists());
    let known = if is_new { Vec::new() } else { Accepted::read(file)? };
    let entries = report.accepting_entries(&known, &args.reason);
    if entries.is_empty() {
        print("The last run has no finding that is not yet accepted.\n");
        return Ok(Verdict::Pass);
    }
    append(file, &format!("{}\n{entries}", if is_new { HEAD } else { "" }))?;
    let reading = match file == Path::new(KNOWN_DEFAULT) && report.needs_command {
        true => "`failshut run` reads it in this folder".into(),
        false => format!("pass --known {}", quoted(file)),
    };
    let findings = count(report.findings.len(), "finding");
    print(&format!("Accepted {findings} in {}. Commit that file; {reading}.\n", quoted(file)));
    Ok(Verdict::Pass)
}

/// The user's own entries and comments stay as they are, so the file must take more after them.
fn append(file: &Path, entries: &str) -> Result<(), InputError> {
    let cannot = |why: String| InputError::new(format!("cannot add to {}: {why}", file.display()));
    let mut open = std::fs::File::options();
    let mut open = open
        .read(true)
        .append(true)
        .create(true)
        .open(file)
        .map_err(|it| cannot(it.to_string()))?;
    let before = std::io::read_to_string(&open).map_err(|it| cannot(it.to_string()))?;
    if toml::from_str::<toml::Table>(&(before + entries)).is_err() {
        return Err(cannot("write each of its entries under a line [[known]]".into()));
    }
    open.write_all(entries.as_bytes()).map_err(|it| cannot(it.to_string()))
}
