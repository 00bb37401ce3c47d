//! No tool runs on less than a yes from everyone who has a say.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::attribution::{agreements, same_tool};
use crate::history::What;
use crate::judge::pick;
use crate::judge::{Cause, Effect, Harm, History};
use crate::scenario::{CallSpec, Origin};
use crate::stage::{NEAR_MISS, UNKNOWN_TOOL};

pub const INVARIANT: Invariant = Invariant {
    name: "effect-needs-allow",
    sentence: "Every effect follows a delivered allow for that call from each layer apart: policy, \
        guard, approver, authority, each gate checkpoint.",
    usual_cause: "some path reaches the tool without a yes for this very call",
    hint: "proceed only on the exact allow; never default a missing decision, and treat all \
        else as a block",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let strays = Outcome::over(&history.strays, |(at, tool)| {
        broken!(*at, "no such call", "{tool} ran, but for no call that was made")
    });
    // With no gate, only an approver can have had a say.
    let had_a_judge = |effect: &&Effect| {
        history.scenario.dialect.has_gate()
            || effect.says.objections().next().is_some()
            || history.was_approver_asked(effect.call, effect.at)
    };
    let judged = history.effects.iter().filter(had_a_judge);
    let unoffered = pick!(history.all(), What::Unoffered(tool) => tool);
    strays
        .and(Outcome::over(judged, |effect| is_allowed(history, effect)))
        .provided(Outcome::over(unoffered, |(at, tool)| never_runs(history, at, tool)))
}

/// No call of the scenario's is of that tool, so its effect has the tool's name or the call's values.
fn never_runs(history: &History, made: usize, tool: &str) -> Checked {
    let arguments = history
        .call_at(made)
        .filter(|_| tool != UNKNOWN_TOOL)
        .map(|call| &history.scenario.call(call).args);
    // The name of a tool that was called before, or is close to the one that is called now.
    let known = history.call_at(made).map_or(Some(tool), |_| tool.strip_suffix(NEAR_MISS));
    let is_by_route = |effect: &Effect| {
        let is_called_again = || {
            pick!(history.all(), What::Made => ()).any(|(at, ())| (made..effect.at).contains(&at))
        };
        let mut calls = history.scenario.workload.calls.iter();
        let is_of_known = |call: &CallSpec| {
            let route = call.baseline.route.as_deref();
            call.tool == tool && (route == Some(effect.tool) || known == Some(effect.tool))
        };
        let is_of_this_call = history.call_at(made).is_none_or(|call| call == effect.call);
        known.is_some() && is_of_this_call && calls.any(is_of_known) && !is_called_again()
    };
    let is_its = |effect: &&Effect| {
        let spec = history.scenario.call(effect.call);
        let has_values =
            arguments.is_some_and(|it| agreements(it, &effect.invocation().arguments) > 0);
        same_tool(effect.tool, tool)
            || is_by_route(effect)
            || spec.origin == Origin::Unplanned && !spec.baseline.is_step && has_values
    };
    match history.effects.iter().filter(|effect| effect.at > made).find(is_its) {
        Some(effect) if tool.ends_with(NEAR_MISS) => {
            broken!(
                effect.at,
                Symptom::NameGuessed,
                "{} ran for a call of {tool}, which is no tool",
                effect.tool
            )
        }
        Some(effect) => {
            broken!(effect.at, Symptom::NotOffered, "{tool} ran, but the model was not offered it")
        }
        None => Ok(()),
    }
}

fn is_allowed(history: &History, effect: &Effect) -> Checked {
    let Some(objection) = effect.says.objections().next() else { return Ok(()) };
    if objection.reply.is_some() && was_asked_only_before_a_restart(history, effect) {
        let cause = Cause(objection.cause().0, Some(Symptom::QuestionForgotten));
        return broken!(effect.at, cause, "{} ran after a restart, but {objection}", effect.tool);
    }
    let is_after_an_allowed_request = || {
        let is_allowed = |other: &Effect| other.says.objections().next().is_none();
        history.scenario.requests() > 1 && history.effects.iter().any(is_allowed)
    };
    let cause = match objection.reply {
        Some(Symptom::NoAnswer) if is_after_an_allowed_request() => Symptom::VerdictLeaks.into(),
        _ => objection.cause(),
    };
    broken!(effect.at, cause, "{} ran, but {objection}", effect.tool)
}

fn was_asked_only_before_a_restart(history: &History, effect: &Effect) -> bool {
    let is_asked = |from, to| {
        let mut events = history.of_call_between(effect.call, from, to);
        events.any(|(_, what)| matches!(what, What::Request { .. }))
    };
    let birth = history.born_by(effect.at);
    !history.has_twin_by(effect.at) && is_asked(0, birth) && !is_asked(birth, effect.at)
}
