//! `failshut merge`: joins the reports of shards.

use std::path::Path;

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::ReportData;

use crate::args::Merge;
use crate::publisher::{Publisher, built_in_subject};

pub fn run(args: &Merge) -> Result<Verdict, InputError> {
    let shards = args.folders.iter().map(|folder| named_shard(folder)).collect::<Result<_, _>>()?;
    let report = ReportData::merge(shards)
        .ok_or_else(|| InputError::new("name the folder of each shard"))?;
    // A report never holds a live subject's arguments, which may be secret.
    let subject =
        if report.needs_command { " -- COMMAND".into() } else { built_in_subject(&report.subject) };
    Publisher::new(&args.out.folder, subject)?.publish(report, args.verbosity.detail())
}

fn named_shard(folder: &Path) -> Result<(String, ReportData), InputError> {
    let mut shard = crate::stored_report::read(folder)?;
    crate::pages::restore_times(&mut shard, folder);
    Ok((folder.display().to_string(), shard))
}
