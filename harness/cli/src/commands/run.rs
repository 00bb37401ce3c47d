//! `failshut run`: tests a command over loopback HTTP.

use std::path::Path;
use std::sync::Arc;

use failshut_core::{InputError, Verdict};
use failshut_kernel::dialect::Dialect;
use failshut_kernel::library::Overrides;
use failshut_kernel::search::Options;
use failshut_live::{Supervisor, survey};

use crate::args::Run;
use crate::launch::{launch, replay_arguments};
use crate::output::{Publisher, tell};

const ALL_FAULTS: &[&str] = &["non-verdict", "split", "verdicts"];
/// A case that is waiting holds no core, so there are more threads than jobs.
const THREADS_PER_JOB: usize = 6;

pub fn run(args: &Run) -> Result<Verdict, InputError> {
    let options = super::options(&args.search, 0)?;
    let launch = launch(&args.launch, &args.scenarios)?;
    let publisher = Publisher {
        folder: &args.search.out.folder,
        subject: replay_arguments(&args.launch, &launch),
        inputs: &args.scenarios,
    };
    let mut supervisor = Supervisor::new(launch, options.jobs, options.stop.clone())?;
    let overrides = overrides(args)?;
    publisher.prepare()?;
    let survey = survey(&mut supervisor, &args.scenarios, overrides)?;
    survey.detected.iter().for_each(|name| tell(&format!("gate dialect: {name}")));

    let threads = if options.jobs == 1 { 1 } else { options.jobs * THREADS_PER_JOB };
    let options = Options { jobs: threads, ..options };
    let mut report = super::search(Arc::new(supervisor), &survey.scenarios, &options)?;
    report.notes.extend(survey.notes);
    report.warnings = survey.warnings;
    if !args.full && args.scenarios.is_empty() && report.verdict == Verdict::Pass {
        report.note("These were the faults that pay most. --full plays them all.".into());
    }
    publisher.publish(&report)
}

fn overrides(args: &Run) -> Result<Overrides, InputError> {
    let dialect =
        args.gate.as_deref().map(|name| Dialect::find(name, Path::new(""))).transpose()?;
    let faults = if args.full { ALL_FAULTS } else { &[] };
    Ok(Overrides { dialect: dialect.map(Arc::new), posture: args.on_outage, faults })
}
