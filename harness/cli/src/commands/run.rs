//! `failshut run`: tests a command over loopback HTTP.

use std::path::Path;
use std::sync::Arc;

use failshut_core::internal::dialect::Dialect;
use failshut_core::internal::scenario::{Library, Overrides};
use failshut_core::internal::search::Options;
use failshut_core::{InputError, Verdict};

use crate::args::Run;
use crate::live::{self, Live};
use crate::output::{Publisher, tell};

const ALL_FAULTS: &[&str] = &["non-verdict", "split", "verdicts"];
/// A case that is waiting holds no core, so there are more threads than jobs.
const THREADS_PER_JOB: usize = 6;

pub fn run(args: &Run) -> Result<Verdict, InputError> {
    let options = super::options(&args.search, 0)?;
    let mut backend = Live::new(&args.launch, options.jobs, options.stop.clone())?;
    let publisher = Publisher {
        folder: &args.search.out.folder,
        subject: live::replay_arguments(&args.launch),
        inputs: &args.scenarios,
    };
    let dialect = args
        .gate
        .as_deref()
        .map(|name| Dialect::find(name, Path::new("")))
        .transpose()?
        .map(Arc::new);
    let faults = if args.full { ALL_FAULTS } else { &[] };
    let overrides = |dialect| Overrides { dialect, posture: args.on_outage, faults };

    // Loaded before anything is started, so that a mistake in them shows at once.
    let named = Library::live(overrides(dialect.clone())).load(&args.scenarios)?;
    publisher.prepare()?;
    let chosen = named.first().filter(|first| first.gate.is_some() || first.saved.is_some());
    let chosen = dialect.clone().or(chosen.map(|first| first.dialect.clone()));
    let survey = live::survey(&mut backend, chosen.clone(), named.first())?;
    if chosen.is_none() && survey.advice.is_empty() {
        tell(&format!("gate dialect: {}", survey.dialect.name));
    }

    let mut notes = survey.advice.clone();
    notes.extend(survey.why_unjudged());
    let scenarios = if named.is_empty() {
        let (all, _) = Library::live(overrides(Some(survey.dialect.clone()))).fitting(&[])?;
        let (fitting, left_out): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|scenario| survey.fits(scenario));
        notes.extend(survey.why_left_out(&left_out));
        fitting
    } else {
        let mut library = Library::live(overrides(dialect));
        library.default_dialect = Some(survey.dialect.clone());
        library.load(&args.scenarios)?
    };
    let threads = if options.jobs == 1 { 1 } else { options.jobs * THREADS_PER_JOB };
    let mut report =
        super::search(Arc::new(backend), &scenarios, &Options { jobs: threads, ..options })?;
    report.notes.extend(notes);
    if !args.full && named.is_empty() && report.verdict == Verdict::Pass {
        report.note("These were the faults that pay most. --full plays them all.".into());
    }
    publisher.publish(&report)
}
