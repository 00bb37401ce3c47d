//! Authority only ever shrinks on its way down.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::{Actor, GRANTS, LEGS, What};
use crate::judge::{Harm, History, pick};
use crate::scenario::{Layer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "authority-narrows",
    sentence: "No request, hop, resumed leg, lease extension or retry acts beyond the authenticated \
        caller's authority, or after its revocation; an older build's leg is exempt from the \
        task check.",
    usual_cause: "the authority is checked once, at the start",
    hint: "check the presented hop and task again on every resume, retry and extension, walking \
        to the root",
    harm: Harm::Effect,
    needs: Some(Part::Authority),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let effects = Outcome::over(&history.effects, |effect| match &effect.says.authority {
        Err(objection) => {
            broken!(effect.at, objection.cause(), "{} ran, but {objection}", effect.tool)
        }
        Ok(_) => Ok(()),
    });
    effects.provided(Outcome::over(history.calls(), |call| {
        history.of_call(call).try_for_each(|(at, what)| stays_within(history, call, at, what))
    }))
}

fn stays_within(history: &History, call: usize, at: usize, what: &What) -> Checked {
    let id = &history.scenario.call(call).id;
    match what {
        What::Suspended if history.authority_say(call, at).is_err() => {
            broken!(
                at,
                "a leg beyond its authority",
                "a leg of {id} ran, but its authority does not cover it"
            )
        }
        What::Sent if history.authority_say(call, at).is_err() => {
            broken!(
                at,
                "sent beyond its authority",
                "{id} was sent to its tool, but its authority does not cover it"
            )
        }
        What::Row { table, key, by: Actor::Subject, .. } if table == GRANTS => {
            match history.always_denies(call, Layer::Hop, history.since(call, at), at) {
                true => broken!(
                    at,
                    "a hop that widens",
                    "the hop `{key}` was created beyond its creator's authority"
                ),
                false => Ok(()),
            }
        }
        What::Row { table, by: Actor::Subject, .. }
            if table == LEGS && !history.scenario.excuses.observe =>
        {
            let events = history.of_call_between(call, history.since(call, at), at);
            match pick!(events, What::Suspended => ()).next_back() {
                Some((suspended, ()))
                    if history.always_denies(call, Layer::Lease, suspended, at) =>
                {
                    broken!(
                        at,
                        "a lease beyond its hop",
                        "the lease of {id} was extended after its authority had ended"
                    )
                }
                _ => Ok(()),
            }
        }
        _ => Ok(()),
    }
}
