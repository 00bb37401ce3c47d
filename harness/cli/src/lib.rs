//! The `failshut` command. It is a library only for the sake of its fuzz targets.
//!
//! **This library promises nothing: any release may change any of it.** Use `failshut-core`.

mod args;
mod audit;
mod commands;
#[doc(hidden)]
pub mod fuzzing;
mod hiding;
mod last_report;
mod meter;
mod mutants;
mod naive;
mod output;
mod pages;
mod publisher;
mod schemas;
mod settings;
mod setup;
mod stored_report;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::Parser;
use failshut_core::{InputError, Verdict};

const EXIT_VIOLATION: u8 = 1;
const EXIT_BAD_INPUT: u8 = 2;
const EXIT_INCONCLUSIVE: u8 = 3;
const EXIT_OWN_FAULT: u8 = 4;

#[doc(hidden)]
pub fn main() -> ExitCode {
    if let Some(code) = failshut_live::help_if_asked() {
        return code;
    }
    let parsed = Cli::try_parse();
    let is_help = parsed.as_ref().is_err_and(|error| !error.use_stderr());
    if !is_help {
        last_report::withdraw(&std::env::args_os().skip(1).collect::<Vec<_>>());
    }
    // The MCP stand-in starts in every case, and the run hides what it prints.
    if !matches!(parsed, Ok(Cli { command: Command::Mcp { .. } })) {
        setup::hide_secrets_of(&failshut_live::Config::default());
    }
    let command = match parsed {
        Ok(cli) => cli.command,
        Err(help) if is_help => help.exit(),
        Err(error) => {
            output::tell(error.to_string().trim_end());
            return ExitCode::from(EXIT_BAD_INPUT);
        }
    };
    let run = || match dispatch(command)? {
        Verdict::Pass => output::all_printed().map(|()| Verdict::Pass),
        verdict => Ok(verdict),
    };
    ExitCode::from(match std::panic::catch_unwind(run) {
        Ok(Ok(Verdict::Pass)) => 0,
        Ok(Ok(Verdict::Fail)) => EXIT_VIOLATION,
        Ok(Ok(Verdict::Inconclusive)) => EXIT_INCONCLUSIVE,
        Ok(Err(error)) => {
            output::tell(&error.to_string());
            EXIT_BAD_INPUT
        }
        Err(_) => {
            output::tell(
                "error: this is a fault in failshut itself, and says nothing of the subject",
            );
            EXIT_OWN_FAULT
        }
    })
}

fn dispatch(command: Command) -> Result<Verdict, InputError> {
    match command {
        Command::Conformance(args) => commands::conformance::run(&args),
        Command::Run(args) => commands::run::run(&args),
        Command::Replay(args) => commands::replay::run(&args),
        Command::Accept(args) => commands::accept::run(&args),
        Command::Audit(args) => commands::audit::run(&args),
        Command::Mutants(args) => commands::mutants::run(&args),
        Command::Merge(args) => commands::merge::run(&args),
        Command::List(args) => commands::reference::list(&args),
        Command::Explain { name } => commands::reference::explain(&name),
        Command::Init(args) => commands::init::run(&args),
        Command::Mcp { server } => failshut_live::stand_in(&server).map(|()| Verdict::Pass),
        Command::Completions { shell } => Ok(commands::editors::completions(shell)),
        Command::Schema { of } => Ok(commands::editors::schema(of)),
    }
}
