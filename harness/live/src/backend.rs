//! A surveyed command, as the search sees it.

use std::collections::BTreeSet;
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
use crate::config::{Config, Limits, identity_of, name_of};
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
            agent: identity_of(command, &config.folder),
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
