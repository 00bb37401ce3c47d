//! Writes a report and its cases to a folder, and reads them back.

use std::path::Path;

use super::out::{self, REPORT};
use super::upgrade::upgrade;
use super::{Finding, ReportData};
use crate::files::CaseFile;
use crate::input::{InputError, Source};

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

    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let mut report = Self::read_report(folder)?;
        for finding in report.findings.iter_mut().chain(&mut report.accepted_findings) {
            finding.case_text = Source::read(&folder.join(&finding.case))?.text;
        }
        Ok(report)
    }

    fn read_report(folder: &Path) -> Result<Self, InputError> {
        let path = folder.join(REPORT);
        let bad = |why: String| InputError::new(format!("cannot read {}: {why}", path.display()));
        let bytes = std::fs::read(&path).map_err(|error| bad(error.to_string()))?;
        let not_ours =
            |error: serde_json::Error| bad(format!("it is not a failshut report: {error}"));
        let mut json: serde_json::Value = serde_json::from_slice(&bytes).map_err(not_ours)?;
        if let Some(format) = json["format"].as_u64().filter(|format| *format != 1) {
            return Err(bad(format!("this failshut reads format 1, not {format}")));
        }
        upgrade(&mut json);
        let report: Self = serde_json::from_value(json).map_err(not_ours)?;
        let stray = report.every_finding().find(|finding| {
            Path::new(&finding.case).parent() != Some(Path::new("cases"))
                || !finding.case.ends_with(".toml")
        });
        match stray {
            Some(finding) => {
                Err(bad(format!("the case {:?} is not in its `cases` folder", finding.case)))
            }
            None => Ok(report),
        }
    }
}
