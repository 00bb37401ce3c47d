//! Prints a report, and writes its files.

use std::fs::File;
use std::path::{Path, PathBuf};

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::{Detail, Finding, ReportData, out};

use crate::output::{print, quoted, tell};

/// Where a report goes, and how its findings are replayed.
pub struct Publisher {
    folder: PathBuf,
    /// The arguments of `replay` that name the subject.
    subject: String,
    _claim: Option<File>,
}

impl Publisher {
    /// Fails now, not after the search, if the report could not be written.
    pub fn new(folder: &Path, subject: String) -> Result<Self, InputError> {
        out::prepare(folder, out::OF_SEARCH)?;
        Ok(Self { folder: folder.into(), subject, _claim: out::claim(folder)? })
    }

    pub fn publish(&self, mut report: ReportData, detail: Detail) -> Result<Verdict, InputError> {
        crate::hiding::hide_secrets(&mut report);
        report.name_cases_in(&self.folder);
        let replay = |finding: &Finding| self.replay_command(finding);
        // Printed first, so that a full disk loses no finding.
        print(&crate::pages::summary(&report, detail, &replay));
        report.write(&self.folder)?;
        crate::pages::write(&report, &self.folder, &replay)?;
        if !report.findings.is_empty() && detail != Detail::Outcome {
            tell(&format!("diagrams: {}", quoted(self.folder.join(out::PAGE))));
        }
        Ok(report.verdict)
    }

    fn replay_command(&self, finding: &Finding) -> String {
        // `cargo xtask` sets this, since its users have no `failshut` on their path.
        let program = std::env::var("FAILSHUT_INVOKED_AS").unwrap_or("failshut".into());
        let case = self.folder.join(&finding.case);
        let case =
            if case.to_string_lossy().starts_with('-') { Path::new(".").join(case) } else { case };
        format!("{program} replay {}{}", quoted(case), self.subject)
    }
}

/// The arguments that name a built-in subject.
pub fn built_in_subject(name: &str) -> String {
    if name == "reference" { String::new() } else { format!(" --subject {}", quoted(name)) }
}
