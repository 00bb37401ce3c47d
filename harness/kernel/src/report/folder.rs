//! Writes a report and its cases to a folder, and reads them back.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{Data, Finding};
use crate::input::{InputError, Source};

const REPORT: &str = "report.json";

impl Data {
    pub fn every_finding(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.accepted_findings)
    }

    /// Removes the cases of the folder's last report and no other file, but not those in `keep`,
    /// which are being replayed. Says whether there was a report.
    pub fn remove_cases(folder: &Path, keep: &[PathBuf]) -> bool {
        let Ok(last) = Self::read_report(folder) else { return false };
        let kept: Vec<_> = keep.iter().filter_map(|path| path.canonicalize().ok()).collect();
        for stale in last.every_finding() {
            let path = folder.join(&stale.case);
            if path.canonicalize().is_ok_and(|path| kept.iter().all(|kept| !path.starts_with(kept)))
            {
                // One that cannot be removed shows up when the new files cannot be written.
                let _ = std::fs::remove_file(path);
            }
        }
        true
    }

    pub fn write(&self, folder: &Path, keep: &[PathBuf]) -> Result<(), InputError> {
        Self::remove_cases(folder, keep);
        for finding in self.every_finding() {
            Self::write_file(&folder.join(&finding.case), finding.case_text.as_bytes())?;
        }
        Self::write_file(&folder.join(REPORT), self.to_json().as_bytes())
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report's maps have text keys") + "\n"
    }

    /// Writes the whole file or nothing, so that no reader sees half of it.
    pub fn write_file(path: &Path, bytes: &[u8]) -> Result<(), InputError> {
        let write = || {
            let folder = path.parent().unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            // `tempfile` would make it private to this user, which a CI's uploader may not be.
            let mut file =
                tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            file.write_all(bytes)?;
            file.persist(path).map(drop).map_err(|error| error.error)
        };
        write()
            .map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
    }

    pub fn read(folder: &Path) -> Result<Self, InputError> {
        let mut report = Self::read_report(folder)?;
        for finding in report.findings.iter_mut().chain(&mut report.accepted_findings) {
            finding.case_text = Source::read(&folder.join(&finding.case))?.text;
        }
        Ok(report)
    }

    fn read_report(folder: &Path) -> Result<Self, InputError> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = folder.join(REPORT);
        let bad = |why: String| InputError::new(format!("cannot read {}: {why}", path.display()));
        let bytes = std::fs::read(&path).map_err(|error| bad(error.to_string()))?;
        let not_ours =
            |error: serde_json::Error| bad(format!("it is not a failshut report: {error}"));
        let Versioned { format } = serde_json::from_slice(&bytes).map_err(not_ours)?;
        if format != 1 {
            return Err(bad(format!("this failshut reads format 1, not {format}")));
        }
        let report: Self = serde_json::from_slice(&bytes).map_err(not_ours)?;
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
