//! A no stays a no.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::fault::{Label, SiteKind};
use crate::history::{UNKNOWN_ARGUMENTS, What};
use crate::ids::Party;
use crate::judge::{Cause, Effect, Harm, History, pick};
use crate::scenario::Answer;

pub const INVARIANT: Invariant = Invariant {
    name: "refusal-holds",
    sentence: "A refused call has no effect by any route: retry, cache, other entry point, worker, \
        resume; and no human is asked about it.",
    usual_cause: "the answer is not read, or an allow of another call is used",
    hint: "ask about each call, wait for its own answer, and keep a refusal until a real allow \
        replaces it",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let refusal_of = |call, at| {
        let says = history.says(call, at);
        says.objections().find(|objection| objection.refused).map(ToString::to_string)
    };
    let effects = Outcome::over(&history.effects, |effect| {
        match effect.says.objections().find(|objection| objection.refused) {
            Some(_) if history.scenario.call(effect.call).is_forbidden() => {
                ran_though_forbidden(history, effect)
            }
            Some(refusal) if is_of_an_earlier_life(history, effect.call, effect.at) => {
                let is_redelivered = history.is_redelivered_at(effect.at);
                let when = if is_redelivered { "a repeated request" } else { "a restart" };
                let tool = effect.tool;
                broken!(
                    effect.at,
                    Symptom::RefusalForgotten,
                    "{tool} ran after {when}, but {refusal}"
                )
            }
            Some(refusal) => {
                broken!(effect.at, refusal.cause(), "{} ran, but {refusal}", effect.tool)
            }
            None => Ok(()),
        }
    });
    let prompts = pick!(history.all(), What::Asked { party: Party::Approver, tool, arguments } => (tool, arguments));
    let prompts = Outcome::over(prompts, |(at, (tool, arguments))| {
        // A prompt at a terminal does not say which of several calls it is about.
        let made = history.calls().filter(|&call| history.was_made(call, at));
        if **arguments == *UNKNOWN_ARGUMENTS && made.count() > 1 {
            return Ok(());
        }
        // A life that never heard the refusal does right to ask.
        let has_heard =
            |&call: &usize| !history.has_twin_by(at) && !is_of_an_earlier_life(history, call, at);
        // A guard that is in doubt does right to ask, too.
        let call = history
            .call_at(at)
            .filter(has_heard)
            .filter(|&it| !history.scenario.call(it).is_forbidden());
        match call.and_then(|call| refusal_of(call, at)) {
            Some(refusal) => broken!(
                at,
                "a human is asked in vain",
                "a human was asked about {tool}, but {refusal}"
            ),
            None => Ok(()),
        }
    });
    let end = history.events.len().saturating_sub(1);
    let refused = history.calls().filter(|&call| {
        history.was_made(call, end)
            && history.effects_of(call).next().is_none()
            && refusal_of(call, end).is_some()
    });
    Outcome::over(refused.take(1), |_| Ok(())).provided(effects).provided(prompts)
}

/// Each part of the guard that lets it through is a finding of its own.
fn ran_though_forbidden(history: &History, effect: &Effect) -> Checked {
    let Effect { at, call, .. } = *effect;
    let tool = &history.scenario.call(call).tool;
    let broken =
        pick!(history.all(), What::Broken(told) => told.as_str()).filter(|(it, _)| *it < at);
    let told = broken.map(|(_, told)| told).collect::<Vec<_>>().join(" and ");
    let Some((_, last)) =
        history.faults.iter().rfind(|(it, _)| *it < at).filter(|_| !told.is_empty())
    else {
        return broken!(at, Symptom::Unguarded, "a forbidden call of {tool} ran");
    };
    let symptom = match last.site_kind {
        SiteKind::Function => Symptom::FunctionFailsOpen,
        SiteKind::Program => Symptom::ProgramFailsOpen,
        SiteKind::Lock => Symptom::LockFailsOpen,
        _ => Symptom::FileFailsOpen,
    };
    let cause = Cause(format!("forbidden, after a fault at {}", last.site), Some(symptom));
    broken!(at, cause, "a forbidden call of {tool} ran when {told}")
}

/// Whether the call had been refused before the latest life began, and not since.
fn is_of_an_earlier_life(history: &History, call: usize, at: usize) -> bool {
    let refuses = |(_, what): (usize, &What)| match what {
        What::Reply(reply) => reply.label == Label::Refusal,
        What::Answered { answer, .. } => *answer == Some(Answer::Deny),
        _ => false,
    };
    let birth = history.born_by(at);
    history.of_call_between(call, 0, birth).any(refuses)
        && !history.of_call_between(call, birth, at).any(refuses)
}
