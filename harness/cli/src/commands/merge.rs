//! `failshut merge`: joins the reports of shards.

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::Data;

use crate::args::Merge;
use crate::publisher::{Publisher, built_in_subject};

pub fn run(args: &Merge) -> Result<Verdict, InputError> {
    let shards =
        args.folders.iter().map(|folder| Ok((folder.display().to_string(), Data::read(folder)?)));
    let shards = shards.collect::<Result<_, InputError>>()?;
    let report =
        Data::merge(shards).ok_or_else(|| InputError::new("name the folder of each shard"))?;
    // A report never holds a live subject's arguments, which may be secret.
    let subject = if report.engine == "live" {
        " -- COMMAND".into()
    } else {
        built_in_subject(&report.subject)
    };
    Publisher::new(&args.out.folder, subject)?.publish(report, args.verbosity.detail())
}
