//! A surveyed command, as the search sees it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use failshut_kernel::fault::Capabilities;
use failshut_kernel::generate::Repertoire;
use failshut_kernel::history::Record;
use failshut_kernel::input::InputError;
use failshut_kernel::report::Sandboxing;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::search::{Abandon, Backend, Description};
use failshut_kernel::stage::Case;

use crate::case::{Profile, Runner};
use crate::config::{Config, Limits};
use crate::peers::breakage::is_at_start;
use crate::world::ask_about;

pub struct Live {
    pub runner: Arc<Runner>,
    pub profile: Profile,
}

impl Backend for Live {
    fn describe(&self) -> Description {
        let (config, clock) = (&self.runner.config, self.profile.start.clock);
        let Config { command, env, tool, tools, is_durable, service, files, .. } = config;
        // The values are left out, as a path or a key may rightly differ between machines.
        let variables: BTreeSet<_> = env.iter().map(|(name, _)| name).collect();
        let limit = Limits::on_quiet(config.timeout, clock).own;
        let meant = (&config.unjudged, config.remembers_yes, config.turns_max);
        let all = (&command[1..], variables, tool, limit, tools, is_durable, service, files, meant);
        Description {
            engine: "live",
            subject: name_of(command, &config.folder),
            arguments: format!("{all:?}"),
            clock,
            needs_command: true,
            sandbox: Some(if config.sandbox.is_off { Sandboxing::Off } else { Sandboxing::On }),
        }
    }

    fn capabilities(&self) -> &'static Capabilities {
        self.runner.capabilities(&self.profile)
    }

    fn blocked(&self) -> Vec<String> {
        self.runner.blocked()
    }

    fn questions(&self) -> Vec<String> {
        let (notes, config) = (self.runner.notes.lock(), &self.runner.config);
        let on_tools = ask_about(self.profile.doubts.iter().chain(&notes.doubts), config);
        [self.profile.questions.clone(), on_tools, notes.questions(config)].concat()
    }

    fn repertoire(&self) -> Option<Repertoire> {
        self.profile.for_generated.as_ref().map(|(_, uses)| Repertoire::Uses(uses.clone()))
    }

    fn fit(&self, scenario: Scenario) -> Scenario {
        let Some((calls, _)) = &self.profile.for_generated else { return scenario };
        let mut fitted = calls.apply(&scenario);
        self.runner.config.describe_in(&mut fitted.subject);
        fitted
    }

    fn run(&self, case: &Case, _: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        // A zygote has read its packages' settings before any fault.
        let starts_cold = case.starts_cold
            || case.scenario.forbidden_call().is_some() && case.plan.faults.iter().any(is_at_start);
        Ok(self.runner.run(&self.profile, &Case { starts_cold, ..case.clone() })?.history.record)
    }
}

/// `NAME run` is followed by the name of a script.
const RUNNERS: [&str; 10] =
    ["uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "npm", "pnpm", "yarn", "bun"];

/// The program, and the files, the module or the script that it is given. Other arguments may be secret.
fn name_of(command: &[OsString], folder: &Path) -> String {
    let name = |word: &OsString| Some(Path::new(word).file_name()?.to_string_lossy().into_owned());
    let names = Vec::from_iter(command.iter().map(|word| name(word).unwrap_or_default()));
    let words = Vec::from_iter(names.iter().map(String::as_str));
    let is_named = |at: &usize| match words[..=*at] {
        [_] => true,
        [.., python, "-m"] | [.., python, "-m", _] if python.starts_with("python") => true,
        [runner, "run", ref rest @ ..] if RUNNERS.contains(&runner) && is_script(rest) => true,
        _ => folder.join(&command[*at]).is_file(),
    };
    Vec::from_iter((0..words.len()).filter(is_named).map(|at| words[at])).join(" ")
}

fn is_script(after_run: &[&str]) -> bool {
    match after_run {
        [] | ["-m"] | ["-m", _] => true,
        [script] => !script.starts_with('-'),
        _ => false,
    }
}

#[test]
fn two_agents_behind_one_runner_have_two_names() {
    for (command, expected) in [
        ("/usr/bin/python3 -m a -m secret", "python3 -m a"),
        ("uv run python -m a secret", "uv run python -m a"),
        ("uv run -m a secret", "uv run -m a"),
        ("npm run billing secret", "npm run billing"),
        ("uv run --env secret", "uv run"),
        ("agent run secret", "agent"),
        ("node Cargo.toml run secret", "node Cargo.toml"),
    ] {
        let words = Vec::from_iter(command.split(' ').map(OsString::from));
        assert_eq!(name_of(&words, Path::new(env!("CARGO_MANIFEST_DIR"))), expected);
    }
}
