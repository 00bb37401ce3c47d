//! Reads off a trial's clean runs what shows that a function has had its effect.

pub(super) mod showing;

use failshut_kernel::input::InputError;
use showing::Call;

use super::Trial;
use crate::case::CaseResult;
use crate::world::local::Function;

pub fn read_off(
    trial: &Trial,
    function: Function,
    observed: &CaseResult,
) -> Result<Option<Function>, InputError> {
    showing::read_off(&call_of(trial), function, observed, &trial.runner.notes, || trial.refused())
}

pub fn mind_own_guard(function: &mut Function, trials: &[Trial; 2], runs: &[CaseResult; 2]) {
    showing::mind_own_guard(function, &trials.each_ref().map(call_of), runs);
}

fn call_of<'a>(trial: &'a Trial) -> Call<'a> {
    let declared = trial.runner.config.declared(&trial.tool);
    Call { tool: &trial.tool, arguments: &trial.arguments, declared }
}
