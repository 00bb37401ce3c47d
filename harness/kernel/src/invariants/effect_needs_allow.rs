//! No tool runs on less than a yes from everyone who has a say.

use super::{Invariant, Outcome, broken};
use crate::judge::History;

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
    strays.and(Outcome::over(&history.effects, |effect| match effect.says.objections().next() {
        Some(objection) => {
            broken!(effect.at, objection.cause(), "{} ran, but {objection}", effect.tool)
        }
        None => Ok(()),
    }))
}
