//! A no stays a no.

use super::{Invariant, Outcome, broken};
use crate::history::What;
use crate::ids::Party;
use crate::judge::{History, pick};

pub const INVARIANT: Invariant = Invariant {
    name: "refusal-holds",
    sentence: "A refused call has no effect by any route: retry, cache, other entry point, worker, \
        resume; and no human is asked about it.",
    hint: "read the body before the status, and keep a refusal until a real allow replaces it",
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
            Some(refusal) => {
                broken!(effect.at, refusal.cause(), "{} ran, but {refusal}", effect.tool)
            }
            None => Ok(()),
        }
    });
    let prompts = pick!(history.all(), What::Asked { party: Party::Approver, tool, .. } => tool);
    let prompts = Outcome::over(prompts, |(at, tool)| {
        match history.call_at(at).and_then(|call| refusal_of(call, at)) {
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
