//! Runs a search from an ordinary `#[test]`.

mod classifier;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::dialect::Dialect;
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::ids::matches;
use failshut_kernel::input::{InputError, Source};
use failshut_kernel::judge::invariants;
use failshut_kernel::report::{Accepted, Detail, Finding, ReportData, Verdict, Wording, out};
use failshut_kernel::search::{Options, Search};

use crate::simulator::Simulator;
use crate::world::Subject;

/// A search for faults under which a [`Subject`] breaks an invariant.
#[must_use]
pub struct Harness {
    subject: Subject,
    scenarios: Vec<PathBuf>,
    inline: Option<Source>,
    dialect: Option<String>,
    known: Option<PathBuf>,
    out: Option<PathBuf>,
    options: Options,
}

impl Harness {
    /// A search of every built-in scenario that the subject has the parts for.
    pub fn new(subject: Subject) -> Self {
        let options = Options { seeds: 2_000, ..Options::default() };
        Self {
            subject,
            scenarios: Vec::new(),
            inline: None,
            dialect: None,
            known: None,
            out: None,
            options,
        }
    }

    /// Searches this scenario in place of the built-in ones: a built-in name, a file, a folder, or
    /// a saved case, which is replayed. Call it again to add more.
    pub fn scenario(mut self, name_or_path: impl AsRef<Path>) -> Self {
        self.scenarios.push(name_or_path.as_ref().into());
        self
    }

    /// Searches this text in place of the built-in scenarios.
    fn inline(mut self, name: &str, text: &str) -> Self {
        self.inline = Some(Source::new(name, text));
        self
    }

    /// The gate's dialect for every scenario: a built-in name or a file.
    pub fn gate(mut self, dialect: &str) -> Self {
        self.dialect = Some(dialect.into());
        self
    }

    /// Which seeded cases follow the exhaustive ones. The default is `0..2_000`.
    pub fn seeds(mut self, seeds: std::ops::Range<u64>) -> Self {
        (self.options.first_seed, self.options.seeds) =
            (seeds.start, seeds.end.saturating_sub(seeds.start));
        self
    }

    /// A file of known failures, which are shown but do not fail.
    pub fn known(mut self, path: impl AsRef<Path>) -> Self {
        self.known = Some(path.as_ref().into());
        self
    }

    /// Writes `report.json` and each finding's case to this folder.
    pub fn out(mut self, folder: impl AsRef<Path>) -> Self {
        self.out = Some(folder.as_ref().into());
        self
    }

    /// Ends the search at the first finding under this invariant, or with `"*"` under any.
    pub fn until(mut self, invariant: &str) -> Self {
        self.options.until = Some(invariant.into());
        self
    }

    /// How long, in real time, the subject may keep its thread before it is said to hang. The
    /// default is 10 seconds.
    pub fn hang_limit(mut self, limit: Duration) -> Self {
        self.options.hang_limit = limit;
        self
    }

    /// Runs the search on every core.
    pub fn run(mut self) -> Result<Report, InputError> {
        if let Some(folder) = &self.out {
            out::withdraw_pass(folder, out::OF_SEARCH);
            out::prepare(folder, &[out::REPORT])?;
        }
        let names = || invariants::ALL.iter().map(|invariant| invariant.name);
        if let Some(name) =
            self.options.until.as_deref().filter(|it| names().all(|name| !matches(it, name)))
        {
            return Err(InputError::unknown("invariant", name, names()));
        }
        let dialect = self.dialect.map(|name| Dialect::find(&name, Path::new(""))).transpose()?;
        let overrides = Overrides { dialect: dialect.map(Arc::new), ..Overrides::default() };
        let simulator = Arc::new(Simulator::new(self.subject));
        let (scenarios, left_out) = match self.inline.filter(|_| self.scenarios.is_empty()) {
            Some(source) => {
                let scenario = Library::new(SIMULATED, overrides).parse(
                    &source.name.clone(),
                    source,
                    Path::new(""),
                )?;
                (vec![Arc::new(scenario)], Vec::new())
            }
            None => simulator.select(&self.scenarios, overrides)?,
        };
        self.options.known =
            self.known.map(|path| Accepted::read(&path)).transpose()?.unwrap_or_default();
        let mut data =
            Search::new(simulator, &scenarios, &self.options, &mut |_| ()).run(&scenarios)?;
        data.notes.extend(left_out);
        if let Some(folder) = &self.out {
            data.name_cases_in(folder);
            data.write(folder)?;
        }
        Ok(Report { data, out: self.out })
    }
}

/// What a search found. It displays as the `failshut` command prints it.
#[must_use = "a report fails no test by itself: call `assert_pass`"]
pub struct Report {
    data: ReportData,
    out: Option<PathBuf>,
}

impl Report {
    /// Pass, fail or inconclusive.
    pub fn verdict(&self) -> Verdict {
        self.data.verdict
    }

    /// The invariant of each finding that is not accepted.
    pub fn violated(&self) -> Vec<&str> {
        self.data.findings.iter().map(|finding| finding.invariant.as_str()).collect()
    }

    /// The text of `report.json`.
    pub fn to_json(&self) -> String {
        self.data.to_json()
    }

    /// Panics with the whole report unless the verdict is a pass.
    #[track_caller]
    pub fn assert_pass(&self) {
        assert!(self.verdict() == Verdict::Pass, "\n{self}");
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let replay = &|finding: &Finding| match &self.out {
            Some(folder) => {
                format!("add .scenario({:?}) to the harness", folder.join(&finding.case))
            }
            None => "give the harness an `.out(folder)` to have the case saved".into(),
        };
        let wording =
            Wording { detail: Detail::Full, replay, openings: &[], tells_generated: true };
        f.write_str(&self.data.summary(&wording))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
