//! The other forms of a report. Each is rendered from what `report.json` holds.

mod html;
mod junit;

use std::io::Write;
use std::path::Path;

use failshut_core::InputError;
use failshut_kernel::report::{Data, Finding};

pub const FILES: [&str; 2] = ["junit.xml", "report.html"];

/// The command that replays a finding.
pub type Replay<'a> = &'a dyn Fn(&Finding) -> String;

pub fn write(report: &Data, folder: &Path, replay: Replay) -> Result<(), InputError> {
    for (name, text) in
        FILES.iter().zip([junit::render(report, replay)?, html::render(report, replay)])
    {
        Data::write_file(&folder.join(name), text.as_bytes())?;
    }
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    // An indented code block, which no text inside it can end.
    let lines: String =
        report.summary(replay).lines().map(|line| format!("    {line}\n")).collect();
    let summary = format!("### failshut: {:?}\n\n{lines}\n", report.verdict);
    let file = std::fs::File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(summary.as_bytes()))
        .map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}
