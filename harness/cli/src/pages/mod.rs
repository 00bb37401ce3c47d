//! The other forms of a report. Each is rendered from what `report.json` holds, but for times.

mod html;
mod junit;

use std::io::Write;
use std::path::Path;

use failshut_core::InputError;
use failshut_kernel::report::{Data, Detail, Finding, out};

pub use junit::restore_times;

/// The command that replays a finding.
pub type Replay<'a> = &'a dyn Fn(&Finding) -> String;

pub fn write(report: &Data, folder: &Path, replay: Replay) -> Result<(), InputError> {
    out::write(&folder.join(out::JUNIT), junit::render(report, replay)?.as_bytes())?;
    out::write(&folder.join(out::PAGE), html::render(report, replay).as_bytes())?;
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    // An indented code block, which no text inside it can end.
    let lines: String =
        report.summary(Detail::Brief, replay).lines().map(|line| format!("    {line}\n")).collect();
    let summary = format!("### failshut: {:?}\n\n{lines}\n", report.verdict);
    let file = std::fs::File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(summary.as_bytes()))
        .map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}
