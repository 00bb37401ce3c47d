//! Refuses a scenario or plan that names something which does not exist. A name that silently
//! matched nothing would turn a check off.

use super::{CallSpec, Scenario};
use crate::fault::FAMILIES;
use crate::input::{InputError, Source};
use crate::invariants;
use crate::judge::STATES;
use crate::plan::Plan;

const PAIRS_MAX: u32 = 1_000_000;

fn known<'a>(
    source: &Source,
    what: &str,
    name: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<(), InputError> {
    if names.clone().any(|other| other == name) {
        Ok(())
    } else {
        Err(source.unknown(what, name, names))
    }
}

pub fn scenario(scenario: &Scenario) -> Result<(), InputError> {
    let source = &scenario.source;
    let invariants = invariants::ALL.iter().map(|invariant| invariant.name);
    let faults = scenario.faults.iter().map(|fault| fault.kind.name.as_str());
    let families = FAMILIES.iter().map(|(family, _)| *family);
    let states = STATES.iter().map(|state| state.name);
    let reachable = invariants.clone().chain(faults.clone()).chain(families).chain(states);
    let checkpoints = scenario.dialect.checkpoints.iter().map(|at| at.name.as_str());
    let tools = scenario.workload.calls.iter().map(|call| call.tool.as_str());

    if scenario.pairs > PAIRS_MAX {
        return Err(source.error_at("pairs", &format!("`pairs` is at most {PAIRS_MAX}")));
    }
    for name in &scenario.reach {
        known(source, "invariant, state or fault in play", name, reachable.clone())?;
    }
    for expected in &scenario.expect {
        known(source, "invariant", &expected.invariant, invariants.clone())?;
        known(source, "fault in play", &expected.fault, faults.clone())?;
    }
    for (name, tool) in &scenario.tools {
        known(source, "tool", name, tools.clone())?;
        tool.skips
            .iter()
            .try_for_each(|at| known(source, "checkpoint", at, checkpoints.clone()))?;
    }
    for opt_out in &scenario.opt_outs {
        known(source, "checkpoint", &opt_out.checkpoint, checkpoints.clone())?;
    }
    scenario.workload.calls.iter().try_for_each(|spec| call(scenario, spec))
}

fn call(scenario: &Scenario, call: &CallSpec) -> Result<(), InputError> {
    let source = &scenario.source;
    let steps = scenario.workload.steps.iter().map(|step| step.id.as_str());
    call.after.keys().try_for_each(|step| known(source, "step", step, steps.clone()))?;
    for (layer, answer) in call.after.values().flatten().chain(&call.expect) {
        if !layer.answers().contains(answer) {
            let answers: Vec<_> = layer.answers().iter().map(ToString::to_string).collect();
            let message =
                format!("`{layer}` cannot answer `{answer}`: only {}", answers.join(", "));
            return Err(source.error_at(&call.id, &message));
        }
    }
    if call.grant.is_some() && (call.hop.is_none() || call.relay.is_none()) {
        return Err(source.error_at(&call.id, "a call with `grant` needs `hop` and `parent`"));
    }
    match call.updates.as_ref().and_then(|update| update.file.as_ref()) {
        Some(file) => known(source, "file", file, scenario.files.keys().map(|path| path.as_str())),
        None => Ok(()),
    }
}

pub fn plan(scenario: &Scenario, plan: &Plan, source: &Source) -> Result<(), InputError> {
    let workload = &scenario.workload;
    let calls = workload.calls.iter().map(|call| call.id.as_str());
    let steps = workload.steps.iter().map(|step| step.id.as_str());
    let scopes = workload.runs.iter().map(|run| run.id.as_str()).chain(calls.clone()).chain([""]);
    let kinds = scenario.dialect.faults.iter().map(|kind| kind.name.as_str());
    for fault in &plan.faults {
        known(source, "fault", &fault.kind, kinds.clone())?;
        known(source, "run or call", &fault.call, scopes.clone())?;
    }
    for delay in &plan.delays {
        known(source, "run or call", &delay.call, scopes.clone())?;
    }
    let skippable = steps.chain(calls);
    plan.skip.iter().try_for_each(|id| known(source, "step or call", id, skippable.clone()))
}
