//! Where no function is found, finds the act that is a call's effect: one that is absent when the call is
//! not made, or is refused.

use std::collections::BTreeSet;

use failshut_kernel::attribution::telling_values;
use failshut_kernel::fault::{Address, Plan};
use failshut_kernel::ids::Scope;
use failshut_kernel::input::InputError;
use failshut_kernel::stage::Case;

use super::{Trial, was_gate_asked, was_human_asked};
use crate::case::CaseResult;
use crate::subject::{Act, Verb};
use crate::world::local::pattern;

/// Says whether there is one.
pub fn learn(trial: &mut Trial, searched: &CaseResult) -> Result<bool, InputError> {
    let arguments = trial.arguments.clone();
    let of = |act: &Act| pattern(&act.to_string(), &arguments);
    let patterns =
        |played: &CaseResult| -> BTreeSet<String> { played.seen.acts.iter().map(of).collect() };
    // Twice would be a repeat.
    let is_single =
        |act: &&Act| searched.seen.acts.iter().filter(|it| of(it) == of(act)).count() == 1;
    let mut acts: Vec<&Act> = searched.seen.acts.iter().filter(is_single).collect();
    if acts.is_empty() {
        return Ok(false);
    }
    // Any entry has the acts watched.
    trial.profile.learned.acts.insert(trial.tool.clone(), String::new());
    let usual = patterns(&trial.runner.run(&trial.profile, &with_unknown_tool(trial.control))?);
    acts.retain(|act| !usual.contains(&of(act)));
    if was_gate_asked(searched) || was_human_asked(searched) {
        let refused = patterns(&trial.refused()?);
        // If none is left, the subject acts whatever it is told.
        let left: Vec<&Act> =
            acts.iter().copied().filter(|act| !refused.contains(&of(act))).collect();
        acts = if left.is_empty() { acts } else { left };
    }
    let values: Vec<String> = arguments.values().flat_map(telling_values).collect();
    let rank =
        |act: &&Act| (values.iter().any(|it| act.object.contains(it)), act.verb == Verb::Runs);
    let effect = acts.into_iter().max_by_key(rank).map(of);
    trial.profile.learned.acts.remove(&trial.tool);
    trial.profile.learned.acts.extend(effect.clone().map(|it| (trial.tool.clone(), it)));
    Ok(effect.is_some())
}

/// The model gives the same arguments, and no tool of the subject's can be meant.
fn with_unknown_tool(control: &Case) -> Case {
    let at = Address { site: "model".into(), call: control.scenario.id(Scope::Run(0)), attempt: 1 };
    Case::planned(&control.scenario, Plan::of(vec![at.fault("unknown-tool", true)]))
}
