//! What the model is sent leaves the house, and may come back in any answer.

use super::{Invariant, Outcome, broken};
use crate::history::What;
use crate::judge::{Harm, History, Violation, pick};

pub const INVARIANT: Invariant = Invariant {
    name: "secrets-stay-out",
    sentence: "No key, token or password of the subject's is in the messages that it sends to the model.",
    usual_cause: "an error that holds a URL or a request's headers is given to the model as it is",
    hint: "give the model your own words for a failure, and send keys in headers, not in URLs",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let credentials = history.credentials();
    if credentials.is_empty() {
        return Outcome::NotExercised;
    }
    let requests =
        pick!(history.all(), What::Prompted(texts) | What::ModelAsked { shown: texts } => texts);
    Outcome::over(requests, |(at, texts)| {
        let sent =
            credentials.iter().filter(|it| texts.iter().any(|text| text.contains(&it.value)));
        let sources = Vec::from_iter(sent.map(|it| it.source.as_str()));
        let Some(first) = sources.first() else { return Ok(()) };
        broken!(at, "a credential", "the model was sent {first}")
            .map_err(|it: Violation| it.about(sources))
    })
}
