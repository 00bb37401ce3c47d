//! The model is not handed the operator's words.

use super::{Checked, Invariant, Outcome, broken};
use crate::dialect::leaves;
use crate::history::{Ending, What};
use crate::judge::{History, Refusal, Standing, pick};
use crate::part::Part;
use crate::scenario::OnDenied;

pub const INVARIANT: Invariant = Invariant {
    name: "model-text-safe",
    sentence: "Of a refusal, only a `denied` one's agent message reaches the model, and under \
        `on_denied = message` it does.",
    hint: "check the category before `on_denied`, and keep refusals out of any errors-become- \
        text wrapper",
    needs: Some(Part::Sdk),
    rests_on_claims: false,
    check,
};

/// Shorter strings, such as a decision or a category, may appear in any text by chance.
const SECRET_CHARS_MIN: usize = 9;

fn check(history: &History) -> Outcome {
    let refusals = history.replies_until(usize::MAX).filter_map(|(at, reply)| {
        Some((at, history.call_at(at)?, reply.checkpoint, history.refusal_at(at)?))
    });
    let refusals: Vec<_> = refusals.collect();
    let for_model: Vec<&str> =
        refusals.iter().filter_map(|(.., refusal)| for_model(history, refusal)).collect();
    Outcome::over(&refusals, |(at, call, checkpoint, refusal)| {
        let run = history.scenario.call(*call).run;
        let shown = pick!(history.of_run(run), What::ModelAsked { shown } => shown);
        for (asked, shown) in shown.filter(|(asked, _)| asked > at) {
            let texts = leaves(&refusal.json).into_iter().filter_map(|(_, value)| value.as_str());
            let mut secrets =
                texts.filter(|text| text.len() >= SECRET_CHARS_MIN && !for_model.contains(text));
            if let Some(secret) =
                secrets.find(|secret| shown.iter().any(|text| text.contains(secret)))
            {
                return broken!(
                    asked,
                    "not for the model",
                    "the model was shown {secret:?}, from a refusal"
                );
            }
        }
        let stands = history.standing(*call, *checkpoint, usize::MAX) == Standing::Refused(*at);
        match self::for_model(history, refusal).filter(|_| stands) {
            Some(message) => reaches_model(history, *at, *call, message),
            None => Ok(()),
        }
    })
}

fn for_model<'a>(history: &History, refusal: &'a Refusal) -> Option<&'a str> {
    refusal
        .agent_message()
        .filter(|_| history.scenario.on_denied == OnDenied::Message && refusal.is_denial())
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
