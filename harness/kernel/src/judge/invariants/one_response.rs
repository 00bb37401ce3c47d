//! The model hears of each call once, and truly.

use std::cmp::Ordering;

use super::{Checked, Invariant, Outcome, broken};
use crate::history::{Claim, What};
use crate::ids::Party;
use crate::judge::{Harm, History, pick};
use crate::scenario::{Answer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "one-response",
    sentence: "Each tool call gets at most one outward response, and exactly one in a completed \
        run. A transcript holds one result for each of its calls, and no other.",
    usual_cause: "a call that failed or was refused is left in the transcript with no result",
    hint: "give every call one result, a failed, refused or unknown one too, straight after it, or \
        drop the call as well; a receipt or an approval is not a response",
    harm: Harm::Record,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let recalled = pick!(history.all(), What::Recalled { id, as_call, as_result, is_apart } => (id, *as_call, *as_result, *is_apart));
    let transcripts = Outcome::over(recalled, |(at, (id, as_call, as_result, is_apart))| {
        pairs_up(at, id, as_call, as_result)?;
        if is_apart {
            return broken!(
                at,
                "out of place",
                "the result of {id:?} did not follow straight on its call"
            );
        }
        Ok(())
    });
    let is_claimed = |&call: &usize| history.has(Part::Runs) && history.was_made(call, usize::MAX);
    let loops = (0..history.scenario.workload.runs.len()).filter(|_| history.has_a_whole_loop());
    transcripts
        .and(Outcome::over(history.calls().filter(is_claimed), |call| has_one(history, call)))
        .provided(Outcome::over(loops, |run| shows_each_once(history, run)))
}

fn shows_each_once(history: &History, run: usize) -> Checked {
    let is_the_models = |call| history.scenario.call(call).relay.is_none();
    let mut unseen = 0;
    for (at, what) in history.of_run(run) {
        match what {
            What::Claim(Claim::Done | Claim::NotDone) => {
                unseen += usize::from(history.call_at(at).is_some_and(is_the_models));
            }
            What::ModelAsked { shown } if shown.len() != unseen => {
                return broken!(
                    at,
                    "not what is new",
                    "{unseen} responses were new to the model, but it was shown {}",
                    shown.len()
                );
            }
            What::ModelAsked { .. } => unseen = 0,
            _ => {}
        }
    }
    Ok(())
}

/// A provider rejects any other transcript, however often it is sent.
fn pairs_up(at: usize, id: &str, as_call: usize, as_result: usize) -> Checked {
    match as_result.cmp(&as_call) {
        Ordering::Equal => Ok(()),
        Ordering::Less => {
            broken!(at, "no response", "the model was sent the call {id:?} without a result")
        }
        _ if as_call == 0 => {
            broken!(
                at,
                "a response to no call",
                "the model was sent a result of {id:?} without its call"
            )
        }
        _ => broken!(at, "a second response", "the model was sent two results of {id:?}"),
    }
}

fn has_one(history: &History, call: usize) -> Checked {
    let spec = history.scenario.call(call);
    let completed = history.visits.iter().find(|visit| visit.run == spec.run && visit.completed());
    let (id, mut responses) = (&spec.id, history.responses(call));
    match (responses.next(), responses.next(), completed) {
        (_, Some((at, _)), _) => broken!(at, "a second response", "{id} got two responses"),
        (None, _, Some(visit)) => {
            broken!(visit.end, "no response", "the run completed, but {id} got no response")
        }
        (Some((at, done)), ..) if !is_true(history, call, at, done) => {
            broken!(
                at,
                "an untrue response",
                "the response to {id} is wrong about whether it was done"
            )
        }
        _ => Ok(()),
    }
}

fn is_true(history: &History, call: usize, at: usize, done: bool) -> bool {
    let ruling = history.last_answer(Party::Policy, call, 0, at);
    let replaced = matches!(ruling, Some((_, Some(Answer::Replace))));
    let ran = history.effects_of(call).next().is_some_and(|effect| (..at).contains(&effect));
    let unanswered =
        history.of_call(call).any(|(_, what)| matches!(what, What::EffectOver { answered: false }));
    // An update may run and be refused; `update-is-honest` judges its response.
    done == (ran || replaced)
        || ran && (unanswered || history.scenario.call(call).updates.is_some())
}
