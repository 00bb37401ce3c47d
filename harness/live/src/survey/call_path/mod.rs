//! Finds what a call passes inside the subject, from one clean run in which all is watched.

mod files;
mod functions;
mod programs;

use failshut_kernel::fault::{Action, Plan};
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;

use crate::case::{Profile, Runner};
use crate::subject::watchers::Search;
use crate::world::call_path::CallPath;

/// Whether the scenario has a fault that needs it.
pub fn is_needed(scenario: &Scenario) -> bool {
    scenario.breaks_guards() || scenario.forbidden_call().is_some() || holds_locks(scenario)
}

fn holds_locks(scenario: &Scenario) -> bool {
    scenario.faults.iter().any(|it| matches!(it.kind.action, Action::LockHeld))
}

pub fn trace(
    runner: &Runner,
    profile: &Profile,
    scenario: &Scenario,
) -> Result<CallPath, InputError> {
    let (config, mut tracing) = (&runner.config, profile.clone());
    tracing.learned.search = Some(Search { is_for_all: true, ..Search::default() });
    let is_guard = scenario.forbidden_call().is_some();
    // Only a process that is started for it has its opens reported.
    let starts_cold = is_guard || holds_locks(scenario);
    let case = Case { starts_cold, ..Case::planned(&scenario.clone().into(), Plan::default()) };
    let played = runner.run(&tracing, &case)?;
    let mut path =
        CallPath { locks: files::locks(config, &played.seen, is_guard), ..CallPath::default() };
    if scenario.breaks_guards() {
        path.functions = functions::on_path(config, &profile.learned, &played);
    }
    if is_guard {
        path.programs = programs::on_path(config, &played.seen);
        path.files = files::read(config, &played.seen, &path.programs);
    }
    Ok(path)
}
