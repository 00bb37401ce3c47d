//! The other forms of a report. Each is rendered from what `report.json` holds, but for times.

mod html;
mod junit;
mod sarif;

use std::io::Write;
use std::path::Path;

use failshut_core::InputError;
use failshut_kernel::report::{Detail, Finding, ReportData, Wording, out};
pub use junit::restore_times;

/// The command that replays a finding.
pub type Replay<'a> = &'a dyn Fn(&Finding) -> String;

/// What a command's run shows none of while this invariant or fault is idle, most useful first.
const OPENINGS: [(&str, &str); 4] = [
    (
        "model",
        "no fault of the model was played. That takes an agent that calls a model, and a scenario such as the default `loop-faults`",
    ),
    (
        "effect-needs-allow",
        "no policy server was asked. If your agent has one, name its format with --gate",
    ),
    ("kill-after", "if your agent resumes after a restart, add --durable to have it killed"),
    ("effect-has-receipt", "if your agent keeps receipts, report each with `failshut.receipt`"),
];

pub fn summary(report: &ReportData, detail: Detail, replay: Replay) -> String {
    let openings = if report.needs_command { &OPENINGS[..] } else { &[] };
    report.summary(&Wording { detail, replay, openings, tells_generated: !report.needs_command })
}

pub fn write(report: &ReportData, folder: &Path, replay: Replay) -> Result<(), InputError> {
    out::write(&folder.join(out::JUNIT), junit::render(report, replay)?.as_bytes())?;
    out::write(&folder.join(out::PAGE), html::render(report, replay).as_bytes())?;
    out::write(&folder.join(out::SARIF), sarif::render(report, replay).as_bytes())?;
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY") else { return Ok(()) };
    // An indented code block, which no text inside it can end.
    let lines: String = summary(report, Detail::Brief, replay)
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    let summary = format!("### failshut: {:?}\n\n{lines}\n", report.verdict);
    let file = std::fs::File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(summary.as_bytes()))
        .map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
}
