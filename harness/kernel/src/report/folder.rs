//! Writes a report and its cases to a folder.

use std::path::Path;

use super::out::{self, REPORT};
use super::{Finding, ReportData};
use crate::files::CaseFile;
use crate::input::InputError;

impl ReportData {
    pub fn every_finding(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.accepted_findings)
    }

    /// Gives each case a name that no other file in the folder has, so that earlier ones survive.
    /// A case that is already there keeps its file.
    pub fn name_cases_in(&mut self, folder: &Path) {
        let is_free = |finding: &Finding, name: &str| {
            let path = folder.join(name);
            !out::is_there(&path) || CaseFile::is_saved_as(&finding.case_text, &path)
        };
        name_cases(self.findings.iter_mut().chain(&mut self.accepted_findings), is_free);
    }

    /// After [`Self::name_cases_in`].
    pub fn write(&self, folder: &Path) -> Result<(), InputError> {
        for finding in self.every_finding() {
            let path = folder.join(&finding.case);
            if !CaseFile::is_saved_as(&finding.case_text, &path) {
                out::write(&path, finding.case_text.as_bytes())?;
            }
        }
        out::write(&folder.join(REPORT), self.to_json().as_bytes())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report's maps have text keys") + "\n"
    }
}

pub(super) fn name_cases<'a>(
    findings: impl Iterator<Item = &'a mut Finding>,
    is_free: impl Fn(&Finding, &str) -> bool,
) {
    let mut taken = Vec::new();
    for finding in findings {
        let kinds: Vec<&str> = finding.faults.iter().take(3).map(|it| it.kind.as_str()).collect();
        let stem = if kinds.is_empty() { finding.invariant.to_string() } else { kinds.join("_") };
        // A dialect's author names some kinds, and a name must not steer the path.
        let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let numbered = (2_u64..).map(|number| format!("cases/{stem}.{number}.toml"));
        let mut names = [format!("cases/{stem}.toml")].into_iter().chain(numbered);
        let name = names.find(|name| !taken.contains(name) && is_free(finding, name));
        finding.case = name.expect("the names have no end");
        taken.push(finding.case.clone());
    }
}
