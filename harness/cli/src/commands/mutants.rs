//! `failshut mutants`: sees that a check catches each edit of a table.

use std::sync::atomic::Ordering;

use failshut_core::{InputError, Verdict};
use failshut_kernel::report::out;
use failshut_kernel::text::excerpt;
use serde_json::json;

use crate::args::Mutants;
use crate::mutants::{Fate, Runner, Scratch, Table, markdown};
use crate::output::{print, tell};

pub fn run(args: &Mutants) -> Result<Verdict, InputError> {
    let table = Table::read(&args.table)?;
    let named = table.mutants.iter().filter(|mutant| {
        args.only.is_empty() || args.only.iter().any(|start| mutant.name.starts_with(start))
    });
    let ours = (0..)
        .zip(named)
        .filter(|(index, _)| args.shard.is_none_or(|shard| index % shard.count == shard.index));
    let mutants: Vec<_> = ours.map(|(_, mutant)| mutant).collect();
    if mutants.is_empty() {
        return Err(InputError::new("--only and --shard leave no mutant"));
    }
    out::prepare(&args.out.folder, out::OF_MUTANTS)?;
    let stop = super::stop_on_interrupt()?;
    let scratch = Scratch::new(&table.root, args.scratch.as_deref())?;
    let runner = Runner { table: &table, scratch: &scratch, stop: &stop };
    tell("running the baseline");
    if let Some(problem) = runner.baseline(&mutants)? {
        print(&format!("INCONCLUSIVE: the baseline is not green: {problem}\n"));
        return Ok(Verdict::Inconclusive);
    }

    let mut rows = Vec::new();
    for mutant in &mutants {
        let (row, output) = runner.try_mutant(mutant)?;
        if stop.load(Ordering::Relaxed) {
            break;
        }
        tell(&format!(
            "{}/{} {}: {:?} in {:.1} s",
            rows.len() + 1,
            mutants.len(),
            excerpt(&row.name, 80),
            row.result,
            row.seconds
        ));
        if row.result != Fate::Killed {
            tell(&output);
        }
        rows.push(row);
    }
    let count = |fate| rows.iter().filter(|row| row.result == fate).count();
    let verdict = match count(Fate::Survived) + count(Fate::FailedOtherwise) + count(Fate::TimedOut)
    {
        0 if count(Fate::Killed) == mutants.len() => Verdict::Pass,
        0 => Verdict::Inconclusive,
        _ => Verdict::Fail,
    };
    let text =
        format!("{}\n{} of {} killed.\n", markdown(&rows), count(Fate::Killed), mutants.len());
    print(&text);
    out::write(&args.out.folder.join("mutants.md"), text.as_bytes())?;
    let report = json!({"format": 1, "verdict": verdict, "mutants": rows});
    out::write(&args.out.folder.join("mutants.json"), format!("{report:#}\n").as_bytes())?;
    Ok(verdict)
}
