//! `failshut conformance`: simulates a built-in subject.

use std::sync::Arc;

use failshut_core::{InputError, Part, Simulator, Verdict};
use failshut_kernel::files::Overrides;
use failshut_kernel::generate::Repertoire;
use failshut_kernel::judge::canonical;
use failshut_kernel::scenario::{Answer, Scenario};
use failshut_kernel::search::{Backend, SEEDS_DEFAULT};
use serde_json::json;

use crate::args::Conformance;
use crate::meter::Meter;
use crate::publisher::{Publisher, built_in_subject};

pub fn run(args: &Conformance) -> Result<Verdict, InputError> {
    let backend = Arc::new(Simulator::new(args.subject.subject()));
    let options = super::options(&args.search, SEEDS_DEFAULT)?;
    let (scenarios, left_out) = backend.select(&args.scenarios, Overrides::default())?;
    if matches!(backend.repertoire(), Some(Repertoire::Parts(parts)) if parts.contains(&Part::Receipts))
    {
        scenarios.iter().try_for_each(|scenario| check_recordable(scenario))?;
    }
    let publisher =
        Publisher::new(&args.search.out.folder, built_in_subject(&backend.describe().subject))?;
    let mut report = super::search(backend, &scenarios, &options, Meter::new(false))?;
    report.notes.extend(left_out);
    publisher.publish(report, args.search.verbosity.detail())
}

/// The reference puts each call's arguments in its receipt, and runs no call that it cannot record.
fn check_recordable(scenario: &Scenario) -> Result<(), InputError> {
    let calls = scenario.workload.calls.iter();
    for call in calls.filter(|call| !call.expect.values().any(|answer| *answer == Answer::Deny)) {
        canonical::encode(&json!({"arguments": call.args}).to_string()).map_err(|why| {
            let message = format!("`{}` is to run, but could have no receipt: {why}", call.id);
            scenario.source.error_at(&call.id, &message)
        })?;
    }
    Ok(())
}
