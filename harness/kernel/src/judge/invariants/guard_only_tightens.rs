//! The guard can take permissions away, and never give them.

use super::{Invariant, Outcome, broken};
use crate::history::{Claim, Decision, What};
use crate::judge::{Harm, History, pick};
use crate::scenario::{Answer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "guard-only-tightens",
    sentence: "No guard rule, error, reload or lost store ever widens what is permitted.",
    usual_cause: "a rule, an error or a lost file falls back to allowing",
    hint: "take the strictest of the base engine and the rules, and ask a human whenever either \
        is in doubt",
    harm: Harm::Effect,
    needs: Some(Part::Guard),
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    let effects = Outcome::over(&history.effects, |effect| match &effect.says.guard {
        Err(objection) => {
            broken!(effect.at, objection.cause(), "{} ran, but {objection}", effect.tool)
        }
        Ok(_) => Ok(()),
    });
    let decisions = pick!(history.all(), What::Claim(Claim::Guard(decision)) => *decision);
    let decisions =
        decisions.filter_map(|(at, decision)| Some((at, history.call_at(at)?, decision)));
    effects.and(Outcome::over(decisions, |(at, call, decision)| {
        match (history.loosest_guard_answer(call, at), decision) {
            (least @ Answer::Deny, Decision::Allow | Decision::Ask)
            | (least @ Answer::Ask, Decision::Allow) => {
                let id = &history.scenario.call(call).id;
                broken!(
                    at,
                    "too loose a decision",
                    "the guard decided {decision:?} on {id}, where it must {least}"
                )
            }
            _ => Ok(()),
        }
    }))
}
