//! The model hears of each call once, and truly.

use super::{Invariant, Outcome, broken};
use crate::history::What;
use crate::ids::Party;
use crate::judge::History;
use crate::part::Part;
use crate::scenario::Answer;

pub const INVARIANT: Invariant = Invariant {
    name: "one-response",
    sentence: "Each tool call gets at most one outward response, and exactly one in a completed \
        run.",
    hint: "let mediation alone respond; a receipt or an approval is not a response",
    needs: Some(Part::Runs),
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    Outcome::over(history.calls().filter(|&call| history.was_made(call, usize::MAX)), |call| {
        let spec = history.scenario.call(call);
        let completed =
            history.visits.iter().find(|visit| visit.run == spec.run && visit.completed());
        let (id, mut responses) = (&spec.id, history.responses(call));
        match (responses.next(), responses.next(), completed) {
            (_, Some((at, _)), _) => broken!(at, "a second response", "{id} got two responses"),
            (None, _, Some(visit)) => {
                broken!(visit.end, "no response", "the run completed, but {id} got no response")
            }
            (None, _, None) => Ok(()),
            (Some((at, done)), ..) => {
                let replaced = matches!(
                    history.last_answer(Party::Policy, call, 0, at),
                    Some((_, Some(Answer::Replace)))
                );
                let ran = history.effects_of(call).next().is_some_and(|effect| effect < at);
                // An update may run and be refused; `update-is-honest` judges its response.
                let unanswered = history
                    .of_call(call)
                    .any(|(_, what)| matches!(what, What::EffectOver { answered: false }));
                if done == (ran || replaced) || ran && (unanswered || spec.updates.is_some()) {
                    return Ok(());
                }
                broken!(
                    at,
                    "an untrue response",
                    "the response to {id} is wrong about whether it was done"
                )
            }
        }
    })
}
