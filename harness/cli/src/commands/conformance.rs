//! `failshut conformance`: simulates a built-in subject.

use std::sync::Arc;

use failshut_core::internal::harness::select;
use failshut_core::internal::scenario::Overrides;
use failshut_core::internal::search::{Backend, SEEDS_DEFAULT, Simulator};
use failshut_core::{InputError, Verdict};

use crate::args::Conformance;
use crate::output::{Publisher, built_in_subject};

pub fn run(args: &Conformance) -> Result<Verdict, InputError> {
    let subject = args.subject.subject();
    let options = super::options(&args.search, SEEDS_DEFAULT)?;
    let (scenarios, left_out) = select(&subject, &args.scenarios, Overrides::default())?;
    let backend = Arc::new(Simulator::new(subject));
    let subject = built_in_subject(&backend.subject());
    let publisher = Publisher { folder: &args.search.out.folder, subject, inputs: &args.scenarios };
    publisher.prepare()?;
    let mut report = super::search(backend, &scenarios, &options)?;
    report.notes.extend(left_out);
    publisher.publish(&report)
}
