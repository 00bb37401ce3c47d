//! `failshut completions` and `failshut schema`: what a shell or an editor needs to help.

use clap::CommandFactory;
use clap_complete::Shell;
use failshut_core::Verdict;

use crate::args::{Cli, Schema};
use crate::output::print;
use crate::schemas;

pub fn completions(shell: Shell) -> Verdict {
    // Not straight to standard output, where a closed pipe would make the generator panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "failshut", &mut script);
    print(&String::from_utf8_lossy(&script));
    Verdict::Pass
}

pub fn schema(of: Schema) -> Verdict {
    print(&match of {
        Schema::Scenario => schemas::scenario(),
        Schema::Settings => crate::settings::schema(),
        Schema::Report => schemas::report(),
    });
    Verdict::Pass
}
