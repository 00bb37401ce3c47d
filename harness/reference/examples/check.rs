//! The conformance run with no command line to rebuild, which stops at its first finding: the quick
//! way to judge an edit to the reference. The first argument names the invariant to look for, and
//! any others the scenarios.

use std::process::ExitCode;

use failshut_core::{Harness, Verdict};
use failshut_kernel::search::SEEDS_DEFAULT;
use serde_json::Value;

fn main() -> ExitCode {
    let invariant = std::env::args().nth(1).unwrap_or("*".into());
    let harness =
        Harness::new(failshut_reference::subject()).seeds(0..SEEDS_DEFAULT).until(&invariant);
    let report = match std::env::args().skip(2).fold(harness, Harness::scenario).run() {
        Ok(report) => report,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    println!("{report}");
    // One line a finding, from which `mutants/known-bugs.toml` takes the columns of its table.
    let json: Value = serde_json::from_str(&report.to_json()).unwrap_or_default();
    for finding in json["findings"].as_array().into_iter().flatten() {
        let text = |key: &str| finding[key].as_str().unwrap_or_default();
        let (cases, faults) =
            (&finding["found_at_case"], finding["faults"].as_array().map_or(0, Vec::len));
        println!(
            "found {} in {} at case {cases} with {faults} faults",
            text("invariant"),
            text("scenario")
        );
    }
    ExitCode::from(match report.verdict() {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Inconclusive => 3,
    })
}
