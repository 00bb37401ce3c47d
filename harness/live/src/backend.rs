//! A surveyed command, as the search sees it.

use std::path::Path;
use std::sync::Arc;

use failshut_kernel::fault::{Capabilities, ClockKind};
use failshut_kernel::generate::Repertoire;
use failshut_kernel::history::Record;
use failshut_kernel::input::InputError;
use failshut_kernel::report::Sandboxing;
use failshut_kernel::scenario::{Needs, Scenario};
use failshut_kernel::search::{Abandon, Backend};
use failshut_kernel::stage::Case;

use crate::case::{Profile, Runner};
use crate::config::{Config, Limits};

pub struct Live {
    pub runner: Arc<Runner>,
    pub profile: Profile,
}

impl Backend for Live {
    fn engine(&self) -> &'static str {
        "live"
    }

    fn capabilities(&self) -> &'static Capabilities {
        self.runner.capabilities(&self.profile)
    }

    fn clock(&self) -> ClockKind {
        self.profile.start.clock
    }

    fn needs_to_replay(&self) -> Needs {
        Needs { command: true, clock: Some(self.clock()) }
    }

    /// The program and the files that it is given. Other arguments may be secret.
    fn subject(&self) -> String {
        let Config { command, folder, .. } = &self.runner.config;
        let words = command.iter().map(Path::new).enumerate();
        let named = words.filter(|(index, word)| *index == 0 || folder.join(word).is_file());
        let names = named.filter_map(|(_, word)| Some(word.file_name()?.to_string_lossy()));
        names.collect::<Vec<_>>().join(" ")
    }

    /// The variables' values are left out, as a path or a key may rightly differ between machines.
    fn arguments(&self) -> String {
        let Config { command, env, tool, tools, timeout, is_durable, service, files, .. } =
            &self.runner.config;
        let mut names: Vec<_> = env.iter().map(|(name, _)| name).collect();
        names.sort_unstable();
        let (limit, kind) = (
            Limits::on_quiet(*timeout, self.clock()).own,
            (is_durable, service, files, self.sandbox()),
        );
        format!("{:?}", (&command[1..], names, tool, limit, tools, kind))
    }

    fn sandbox(&self) -> Option<Sandboxing> {
        Some(if self.runner.config.sandbox.is_off { Sandboxing::Off } else { Sandboxing::On })
    }

    fn blocked(&self) -> Vec<String> {
        self.runner.blocked()
    }

    fn repertoire(&self) -> Option<Repertoire> {
        self.profile.for_generated.as_ref().map(|(_, uses)| Repertoire::Uses(uses.clone()))
    }

    fn fit(&self, scenario: Scenario) -> Scenario {
        self.profile
            .for_generated
            .as_ref()
            .map(|(calls, _)| calls.apply(&scenario))
            .unwrap_or(scenario)
    }

    fn run(&self, case: &Case, _: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        Ok(self.runner.run(&self.profile, case)?.history.record)
    }
}
