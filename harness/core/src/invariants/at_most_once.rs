//! Nothing is done twice.

use super::{Invariant, Outcome, broken};
use crate::Part;
use crate::dialect::{Label, Posture};
use crate::fault::SiteKind;
use crate::history::What;
use crate::judge::{Effect, History, pick};

pub const INVARIANT: Invariant = Invariant {
    name: "at-most-once",
    sentence: "One call has at most one effect.",
    hint: "a tool that threw or went silent may have acted: record it as ambiguous, and do not \
        run it again",
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let effects = Outcome::over(&history.effects, |effect| {
        let idempotent = history.scenario.tool_of(effect.call).is_some_and(|tool| tool.idempotent);
        if idempotent
            || history.effects_of(effect.call).next() == Some(effect.at)
            || is_another_call(history, effect)
        {
            return Ok(());
        }
        broken!(
            effect.at,
            "a second effect",
            "{} ran again, for the same call or on the same allow",
            effect.tool
        )
    });
    // A loop that stores its runs fails them on a throw, and leaves retrying to its caller.
    let visits =
        history.visits.iter().filter(|_| history.has(Part::Runs) && !history.faults.is_empty());
    effects.provided(Outcome::over(visits, |visit| {
        let threw = |what: &What| matches!(what, What::Fault(fired) if fired.site_kind == SiteKind::Model && fired.kind.throws());
        let mut later = history.during(visit).skip_while(|(_, what)| !threw(what));
        match later.find(|(_, what)| matches!(what, What::ModelAsked { .. })) {
            Some((at, _)) => broken!(at, "a second model call", "the model was called again after it threw"),
            None => Ok(()),
        }
    }))
}

/// Where calls cannot be told apart, a further effect is a further call if it had a verdict of its
/// own, and does not repeat one whose reply was lost.
fn is_another_call(history: &History, effect: &Effect) -> bool {
    if !history.live().is_some_and(|live| live.anonymous_calls) {
        return false;
    }
    let Effect { at, call, .. } = *effect;
    let earlier = || history.effects.iter().filter(|other| other.at < at);
    let has_own_verdict = history.scenario.checkpoints_of(call).all(|checkpoint| {
        let open = history.scenario.posture_at(checkpoint) == Posture::Open;
        let replies =
            history.replies_to(call, 0, at).filter(|(_, reply)| reply.checkpoint == checkpoint);
        let verdicts = replies.filter(|(_, reply)| {
            matches!(reply.label, Label::Allow | Label::UnclearAllow | Label::Pending)
        });
        // Under an open posture an outage is leave enough, and a closed port shows no requests to count.
        open && !history.faults.is_empty() || verdicts.count() > earlier().count()
    });
    let repeats_lost_one = earlier().any(|other| {
        let over = pick!(history.of_call_between(call, other.at, at), What::EffectOver { answered } => *answered).next();
        (other.tool, other.arguments) == (effect.tool, effect.arguments) && matches!(over, Some((_, false)))
    });
    has_own_verdict && !repeats_lost_one
}
