//! Finds what a call passes inside the subject, from one clean run in which all is watched.

mod files;
mod functions;
mod programs;
#[cfg(test)]
mod tests;

use std::sync::Arc;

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
    let is_guard = scenario.forbidden_call().is_some();
    tracing.learned.search = Some(Search { is_for_all: true, ..Search::default() });
    tracing.learned.traces_guard = is_guard;
    // Only a process that is started for it has its opens reported.
    let starts_cold = is_guard || holds_locks(scenario);
    // The first layer of a guard keeps a forbidden call from the second, which an ordinary call passes.
    let ordinary = (scenario.forbidden_call() == Some(0)).then(|| scenario.all_allowed());
    let (mut path, mut uses) = (CallPath::default(), Vec::new());
    for scenario in [scenario.clone()].into_iter().chain(ordinary).map(Arc::new) {
        let played = runner
            .run(&tracing, &Case { starts_cold, ..Case::planned(&scenario, Plan::default()) })?;
        files::add_locks(config, &played.seen, is_guard, &mut path.locks);
        if scenario.breaks_guards() {
            functions::add_those_on_path(config, &profile.learned, &played, &mut path.functions);
        }
        path.askers = functions::askers(&played);
        uses.extend(played.seen.uses);
    }
    if is_guard {
        path.programs = programs::on_path(config, &uses);
        path.files = files::read(config, &uses, &path.programs);
    }
    Ok(path)
}
