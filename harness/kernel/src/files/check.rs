//! Refuses a scenario or plan that names something which does not exist. A name that silently
//! matched nothing would turn a check off.

use crate::fault::{FAMILIES, Plan};
use crate::ids::OWN_CALL_MARK;
use crate::input::{InputError, Source};
use crate::judge::{STATES, invariants};
use crate::scenario::{CallSpec, Scenario};

const PAIRS_MAX: u32 = 1_000_000;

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
        source.require_known("invariant, state or fault in play", name, reachable.clone())?;
    }
    for expected in &scenario.expect {
        source.require_known("invariant", &expected.invariant, invariants.clone())?;
        source.require_known("fault in play", &expected.fault, faults.clone())?;
    }
    for (name, tool) in &scenario.tools {
        source.require_known("tool", name, tools.clone())?;
        for other in &tool.shares_cap_with {
            source.require_known("tool", other, tools.clone())?;
        }
        if tool.cap.is_none() && !tool.shares_cap_with.is_empty() {
            return Err(source.error_at("shares_cap_with", "`shares_cap_with` needs a `cap`"));
        }
        tool.skips
            .iter()
            .try_for_each(|at| source.require_known("checkpoint", at, checkpoints.clone()))?;
    }
    for opt_out in &scenario.opt_outs {
        source.require_known("checkpoint", &opt_out.checkpoint, checkpoints.clone())?;
    }
    scenario.workload.calls.iter().try_for_each(|spec| call(scenario, spec))
}

fn call(scenario: &Scenario, call: &CallSpec) -> Result<(), InputError> {
    let source = &scenario.source;
    let steps = scenario.workload.steps.iter().map(|step| step.id.as_str());
    call.after.keys().try_for_each(|step| source.require_known("step", step, steps.clone()))?;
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
        Some(file) => {
            source.require_known("file", file, scenario.files.keys().map(|path| path.as_str()))
        }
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
        source.require_known("fault", &fault.kind, kinds.clone())?;
        // The ids of a command's own calls are known only once it has run.
        if !(scenario.needs_to_replay().command && fault.call.contains(OWN_CALL_MARK)) {
            source.require_known("run or call", &fault.call, scopes.clone())?;
        }
    }
    for delay in &plan.delays {
        source.require_known("run or call", &delay.call, scopes.clone())?;
    }
    let skippable = steps.chain(calls);
    plan.skip.iter().try_for_each(|id| source.require_known("step or call", id, skippable.clone()))
}
