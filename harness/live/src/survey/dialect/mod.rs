//! Finds the built-in dialect that a subject speaks.

mod detection;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use failshut_kernel::dialect::Dialect;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;

use super::start_mode::StartTrial;
use crate::case::CaseResult;

pub fn confirm(
    trial: &mut StartTrial,
    scenario: &Scenario,
) -> Result<(Arc<Dialect>, CaseResult), InputError> {
    detection::confirm(&mut |case| trial.play(case), scenario)
}

pub fn detect(
    trial: &mut StartTrial,
    scenario: &Scenario,
) -> Result<(Arc<Dialect>, CaseResult), InputError> {
    let names_gate = trial.runner.config.names_gate();
    detection::detect(&mut |case| trial.play(case), scenario, names_gate)
}
