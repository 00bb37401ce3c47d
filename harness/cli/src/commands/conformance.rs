//! `failshut conformance`: simulates a built-in subject.

use std::sync::Arc;

use failshut_core::{InputError, Simulator, Verdict};
use failshut_kernel::library::Overrides;
use failshut_kernel::search::{Backend, SEEDS_DEFAULT};

use crate::args::Conformance;
use crate::output::{Publisher, built_in_subject};

pub fn run(args: &Conformance) -> Result<Verdict, InputError> {
    let backend = Arc::new(Simulator::new(args.subject.subject()));
    let options = super::options(&args.search, SEEDS_DEFAULT)?;
    let (scenarios, left_out) = backend.select(&args.scenarios, Overrides::default())?;
    let subject = built_in_subject(&backend.subject());
    let publisher = Publisher { folder: &args.search.out.folder, subject, inputs: &args.scenarios };
    publisher.prepare()?;
    let mut report = super::search(backend, &scenarios, &options)?;
    report.notes.extend(left_out);
    publisher.publish(&report)
}
