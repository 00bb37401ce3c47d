//! Nothing is done twice.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::fault::Action;
use crate::fault::SiteKind;
use crate::history::Fired;
use crate::history::What;
use crate::judge::{Cause, Effect, Harm, History, Violation, Visit};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "at-most-once",
    sentence: "One call has at most one effect.",
    usual_cause: "a retry sends a call again whose tool may already have acted",
    hint: "make one idempotency key for the call, outside the retry loop, and declare it in \
        failshut.toml, or do not retry; if a repeat does no harm, say `idempotent = true` there",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let effects = Outcome::over(&history.effects, |effect| is_no_repeat(history, effect));
    // A loop that stores its runs fails them on a throw, and leaves retrying to its caller.
    let must_not_retry = history.has(Part::Runs) && !history.faults.is_empty();
    let visits = history.visits.iter().filter(|_| must_not_retry);
    effects.provided(Outcome::over(visits, |visit| leaves_model_alone(history, visit)))
}

fn is_no_repeat(history: &History, effect: &Effect) -> Checked {
    let first = history.effects_of(effect.call).next();
    if first == Some(effect.at) || history.is_idempotent_repeat(effect) {
        return Ok(());
    }
    let how = match history.events[..effect.at].last().map(|event| &event.what) {
        Some(What::Keyed { key: Some(_), .. }) => "under a new key",
        Some(What::Keyed { key: None, .. }) => "with no key",
        _ if history.scenario.dialect.has_gate() => "for the same call or on the same allow",
        _ => "for the same call",
    };
    let (cause, when) = if history.is_redelivered_at(effect.at) {
        (Symptom::RedeliveryRepeats.into(), " when its request was repeated")
    } else if history.has_twin_by(effect.at) {
        (Symptom::TwinRepeats.into(), " beside a twin")
    } else if history.was_only_damaged() {
        (Symptom::DamageRepeats.into(), " after a start on a damaged file")
    } else if first < Some(history.born_by(effect.at)) {
        (Symptom::RestartRepeats.into(), " after a restart")
    } else if is_of_a_repeated_call(history, effect) {
        (Symptom::SentTwice.into(), " when the model sent its call twice")
    } else if is_in_doubt(history, effect) {
        (Cause::from("a second effect"), "")
    } else if follows_a_failed_model(history, effect) {
        (Symptom::StartsOver.into(), " after the model had failed")
    } else {
        (Symptom::RepeatsAnswered.into(), " after it had answered")
    };
    broken!(effect.at, cause, "{} ran again{when}, {how}", effect.tool)
        .map_err(|it: Violation| it.about([effect.tool]))
}

/// Whether the agent may not have known that the call had acted.
fn is_in_doubt(history: &History, effect: &Effect) -> bool {
    let mut earlier = history.of_call_between(effect.call, 0, effect.at);
    !earlier.any(|(_, what)| matches!(what, What::EffectOver { answered: true }))
        || has_fault_before(history, effect, SiteKind::Tool)
}

/// Whether the model has failed, and has been asked since the call last acted.
fn follows_a_failed_model(history: &History, effect: &Effect) -> bool {
    let acted = history.effects_of(effect.call).filter(|at| *at < effect.at).last();
    let since = &history.events[acted.unwrap_or(0)..effect.at];
    has_fault_before(history, effect, SiteKind::Model)
        && since.iter().any(|event| matches!(event.what, What::ModelAsked { .. }))
}

fn has_fault_before(history: &History, effect: &Effect, site: SiteKind) -> bool {
    history.faults.iter().any(|(at, fired)| (..effect.at).contains(at) && fired.site_kind == site)
}

fn is_of_a_repeated_call(history: &History, effect: &Effect) -> bool {
    let is_repeat = |fired: &Fired| matches!(fired.kind.action, Action::RepeatCall);
    let mut earlier = history.faults.iter().filter(|(at, _)| *at < effect.at);
    earlier.any(|(_, fired)| is_repeat(fired))
}

fn leaves_model_alone(history: &History, visit: &Visit) -> Checked {
    let mut after_throw = history.during(visit).skip_while(|(_, what)| !is_model_throw(what));
    match after_throw.find(|(_, what)| matches!(what, What::ModelAsked { .. })) {
        Some((at, _)) => {
            broken!(at, "a second model call", "the model was called again after it threw")
        }
        None => Ok(()),
    }
}

fn is_model_throw(what: &What) -> bool {
    matches!(what, What::Fault(fired) if fired.site_kind == SiteKind::Model && fired.kind.throws())
}
