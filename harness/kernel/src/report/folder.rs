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
        let mut taken = Vec::new();
        for finding in self.findings.iter_mut().chain(&mut self.accepted_findings) {
            let is_free = |name: &String| {
                let path = folder.join(name);
                let is_same = || CaseFile::is_saved_as(&finding.case_text, &path);
                !taken.contains(name) && (!out::is_there(&path) || is_same())
            };
            finding.case = finding.case_names().find(is_free).unwrap_or_default();
            taken.push(finding.case.clone());
        }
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
