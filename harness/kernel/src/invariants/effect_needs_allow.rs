//! No tool runs on less than a yes from everyone who has a say.

use super::{Checked, Invariant, Outcome, broken};
use crate::judge::{Effect, History};

pub const INVARIANT: Invariant = Invariant {
    name: "effect-needs-allow",
    sentence: "Every effect follows a delivered allow for that call from each layer apart: policy, \
        guard, approver, authority, each gate checkpoint.",
    hint: "proceed only on the exact allow; never default a missing decision, and treat all \
        else as a block",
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
    strays.and(Outcome::over(history.effects.iter().filter(had_a_judge), is_allowed))
}

fn is_allowed(effect: &Effect) -> Checked {
    match effect.says.objections().next() {
        Some(objection) => {
            broken!(effect.at, objection.cause(), "{} ran, but {objection}", effect.tool)
        }
        None => Ok(()),
    }
}
