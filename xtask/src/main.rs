//! The project's tasks: `cargo xtask TASK [ARGUMENTS]`.

mod bench;
mod build;
mod clients;
mod dist;
mod docs;
mod engines;
mod environments;
mod fuzz;
mod layout;
mod lint;
mod mutants;
mod subjects;

use std::process::ExitCode;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK [ARGUMENTS]

  conformance [SCENARIO]...    simulate the reference under every fault (--help for more)
  replay SCENARIO --seed N     print one case's timeline (--help for more)
  subjects [--quick] [--bless] [NAME]...
                               check real packages against their expected results
  clients [--bless]            take real clients through each fault of the model, for docs/clients.md
  mutants [known-bugs|reference|invariants|judge|attribution|search|live]...
          [--shard K/N] [--in-diff FILE] [--resume]
                               see that edits to the code are caught
  fuzz [--for 60s] [--seed N] [TARGET]...
                               share a time among the fuzz targets
  bench [ROW]...               measure each speed target beside its baseline
  dist                         build the packages, and try each install in an empty folder
  installs                     build and try only the wheel and the npm package, unoptimised
  docs                         run the commands that the manual shows
  engines                      test on the tokio engine, and replay each engine's cases on the other
  lint                         run the formatters, linters and type checkers
  failshut ARGUMENTS           run any command of the optimised build";

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

fn run() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let Some((task, rest)) = arguments.split_first() else { bail!("no task\n\n{USAGE}") };
    match task.to_string_lossy().as_ref() {
        "conformance" | "replay" => build::hand_over(&arguments),
        "failshut" => build::hand_over(rest),
        "subjects" => subjects::run(rest),
        "clients" => clients::run(rest),
        "mutants" => mutants::run(rest),
        "fuzz" => fuzz::run(rest),
        "bench" => bench::run(rest),
        "dist" => dist::run(),
        "installs" => dist::installs(),
        "docs" => docs::run(),
        "engines" => engines::run(),
        "lint" => lint::run(),
        "help" | "--help" | "-h" => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        other => bail!("unknown task `{other}`\n\n{USAGE}"),
    }
}
