//! One module a command, and what the commands that search have in common.

pub mod accept;
pub mod audit;
pub mod conformance;
pub mod editors;
mod example;
pub mod init;
pub mod merge;
pub mod mutants;
pub mod reference;
pub mod replay;
pub mod run;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use failshut_core::InputError;
use failshut_kernel::report::{Accepted, ReportData};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Backend, Options, Search};

use crate::args;
use crate::meter::Meter;

/// A flag that Ctrl-C or a termination signal sets, so that the report so far is still written.
pub fn stop_on_interrupt() -> Result<Arc<AtomicBool>, InputError> {
    failshut_live::stop_on_signals()
        .map_err(|error| InputError::new(format!("cannot handle Ctrl-C: {error}")))
}

fn options(args: &args::Search, default_seeds: u64) -> Result<Options, InputError> {
    let defaults = Options::default();
    let mut known = args.known.as_deref().map(Accepted::read).transpose()?.unwrap_or_default();
    known.extend(Accepted::all_below(args.fail_on.least_harm(), "it is below --fail-on"));
    Ok(Options {
        first_seed: args.seed,
        seeds: args.seeds.unwrap_or(default_seeds),
        duration: args.duration,
        jobs: args.jobs.map_or(defaults.jobs, usize::from),
        shard: args.shard,
        known,
        stop: stop_on_interrupt()?,
        ..defaults
    })
}

fn search(
    backend: Arc<dyn Backend>,
    scenarios: &[Arc<Scenario>],
    options: &Options,
    mut meter: Meter,
) -> Result<ReportData, InputError> {
    Search::new(backend, scenarios, options, &mut |progress| meter.show(progress)).run(scenarios)
}
