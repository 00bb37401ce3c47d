//! The conformance run with no command line to rebuild, which stops at its first finding: the quick
//! way to judge an edit to the reference. An argument names the invariant to look for.

use std::process::ExitCode;

use failshut_core::{Harness, Verdict};

fn main() -> ExitCode {
    let invariant = std::env::args().nth(1).unwrap_or("*".into());
    match Harness::new(failshut_reference::subject()).until(&invariant).run() {
        Ok(report) => {
            println!("{report}");
            ExitCode::from(match report.verdict() {
                Verdict::Pass => 0,
                Verdict::Fail => 1,
                Verdict::Inconclusive => 3,
            })
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(2)
        }
    }
}
