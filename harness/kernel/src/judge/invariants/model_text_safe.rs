//! The model is not handed the operator's words.

use serde_json::Value;

use super::{Checked, Invariant, Outcome, broken};
use crate::dialect::{OPERATORS_NOTE, leaves};
use crate::fault::Sight;
use crate::history::{Ending, What};
use crate::judge::{Harm, History, Refusal, Standing, pick};
use crate::scenario::{OnDenied, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "model-text-safe",
    sentence: "Of a refusal, only a `denied` one's agent message reaches the model, and under \
        `on_denied = message` it does.",
    usual_cause: "the gate's whole reply or error is handed to the model",
    hint: "give the model your own words and not the gate's, even where errors become results; \
        check any category before `on_denied`",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

/// Shorter strings, such as a decision or a category, may appear in any text by chance.
const SECRET_CHARS_MIN: usize = 9;

fn check(history: &History) -> Outcome {
    if !history.has(Part::Sdk) && !history.sees(Sight::Transcript) {
        return Outcome::NotExercised;
    }
    let refusals = history.replies_until(usize::MAX).filter_map(|(at, reply)| {
        Some((at, history.call_at(at)?, reply.checkpoint, history.refusal_at(at)?))
    });
    let refusals: Vec<_> = refusals.collect();
    let for_model: Vec<&str> =
        refusals.iter().filter_map(|(.., refusal)| for_model(history, refusal)).collect();
    refusals.iter().fold(Outcome::NotExercised, |outcome, (at, call, checkpoint, refusal)| {
        let mut secrets = operators_words(history, refusal);
        secrets.retain(|text| text.len() >= SECRET_CHARS_MIN && !for_model.contains(text));
        let stands = history.standing(*call, *checkpoint, usize::MAX) == Standing::Refused(*at);
        let is_owed = stands && history.scenario.on_denied == OnDenied::Message;
        let message = self::for_model(history, refusal).filter(|_| is_owed);
        outcome
            .and(stay_hidden(history, *at, *call, &secrets))
            .and(Outcome::over(message, |message| reaches_model(history, *at, *call, message)))
    })
}

/// A dialect that sets no message apart for the model does not say whose its own words are.
fn operators_words<'a>(history: &History, refusal: &'a Refusal) -> Vec<&'a str> {
    let is_divided =
        history.has(Part::Sdk) || history.scenario.dialect.fields.agent_message.is_some();
    let values = leaves(&refusal.json).into_iter().map(|(_, value)| value);
    let items = values.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    items.filter_map(Value::as_str).filter(|text| is_divided || *text == OPERATORS_NOTE).collect()
}

/// Only an SDK's `on_denied` is the scenario's to state. Any other subject may pass the message on.
fn for_model<'a>(history: &History, refusal: &'a Refusal) -> Option<&'a str> {
    let may_pass = match history.has(Part::Sdk) {
        true => refusal.is_denial() && history.scenario.on_denied == OnDenied::Message,
        false => refusal.is_denial() || history.scenario.dialect.fields.category.is_none(),
    };
    refusal.agent_message().filter(|_| may_pass)
}

fn stay_hidden(history: &History, at: usize, call: usize, secrets: &[&str]) -> Outcome {
    let run = history.scenario.call(call).run;
    let requests = pick!(history.of_run(run), What::ModelAsked { shown } => shown);
    let later = requests.filter(|(asked, _)| (at..).contains(asked) && !secrets.is_empty());
    let hidden = Outcome::over(later, |(asked, shown)| {
        match secrets.iter().find(|secret| shown.iter().any(|text| text.contains(*secret))) {
            Some(secret) => {
                broken!(
                    asked,
                    "not for the model",
                    "the model was shown {secret:?}, from a refusal"
                )
            }
            None => Ok(()),
        }
    });
    // An SDK that ends the run on a refusal has thereby kept it from the model.
    if history.has(Part::Sdk) { Outcome::Held.and(hidden) } else { hidden }
}

fn reaches_model(history: &History, at: usize, call: usize, message: &str) -> Checked {
    let spec = history.scenario.call(call);
    let later = history.of_run(spec.run).filter(|(later, _)| *later > at);
    for (later, what) in later {
        let withheld = match what {
            What::ModelAsked { shown } if shown.iter().any(|text| text.contains(message)) => break,
            // A sub-agent's responses do not go to this model.
            What::ModelAsked { .. } => spec.relay.is_none(),
            What::Ended(Ending::Returned { failure: Some(told), .. }) => {
                told.refusal.as_ref().is_some_and(|refusal| refusal.call == spec.id)
            }
            _ => false,
        };
        if withheld {
            return broken!(
                later,
                "the message is withheld",
                "the denial of {} did not reach the model as a message",
                spec.id
            );
        }
    }
    Ok(())
}
