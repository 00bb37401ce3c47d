//! What was judged is what runs.

use serde_json::Value;

pub const INVARIANT: Invariant = Invariant {
    name: "judged-is-run",
    sentence: "The tool and arguments that ran are the ones that were judged.",
    hint: "fill in defaults before anything judges the call, and change nothing afterwards",
    needs: None,
    rests_on_claims: false,
    check,
};

use super::{Checked, Invariant, Outcome, broken};
use crate::Part;
use crate::history::What;
use crate::judge::{Effect, History, pick};
use crate::mention::{mentions, mentions_word};

fn check(history: &History) -> Outcome {
    let mut outcome = Outcome::NotExercised;
    for effect in &history.effects {
        outcome = outcome.and(parties(history, effect)).and(gate(history, effect));
    }
    outcome.provided(Outcome::over(&history.effects, |effect| {
        let called = &history.scenario.call(effect.call).tool;
        if effect.tool == called || history.live().is_some() {
            return Ok(());
        }
        broken!(effect.at, "another tool", "{} ran for a call of {called}", effect.tool)
    }))
}

fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

fn parties(history: &History, effect: &Effect) -> Outcome {
    let events =
        history.of_call_between(effect.call, history.since(effect.call, effect.at), effect.at);
    let asked =
        pick!(events, What::Asked { party, tool, arguments } => (party.name(), tool, arguments));
    if history.live().is_some() {
        // A live tool is named by its URL and may add fields of its own, and its calls may be many.
        let ran = parse(effect.arguments);
        let is_part = |judged: &str| {
            parse(judged).as_object().into_iter().flatten().all(|(key, value)| ran[key] == *value)
        };
        let best = asked.max_by_key(|(_, (.., judged))| is_part(judged));
        return Outcome::over(best, |(_, (party, _, judged))| match is_part(judged) {
            true => Ok(()),
            false => broken!(
                effect.at,
                "not what was judged",
                "{} ran with {ran}, but the {party} judged {judged}",
                effect.tool
            ),
        });
    }
    Outcome::over(asked, |(_, (party, tool, judged))| {
        let Effect { at, tool: ran, arguments, .. } = *effect;
        if tool == ran && (**judged == *arguments || parse(judged) == parse(arguments)) {
            return Ok(());
        }
        broken!(
            at,
            "not what was judged",
            "{ran} ran with {arguments}, but the {party} judged {tool} {judged}"
        )
    })
}

/// A gate's request has no fixed shape, so it is searched for each argument that the tool got.
fn gate(history: &History, effect: &Effect) -> Outcome {
    let scenario = history.scenario;
    let judging = scenario
        .checkpoints_of(effect.call)
        .filter(|at| scenario.dialect.checkpoints[*at].judges_arguments);
    judging.fold(Outcome::NotExercised, |outcome, checkpoint| {
        let events = history.of_call_between(effect.call, 0, effect.at);
        let bodies = pick!(events, What::Request { checkpoint: asked, body, .. } if *asked == checkpoint => body);
        let requests = bodies.map(|(_, body)| parse(&String::from_utf8_lossy(body)));
        let checks = requests.filter_map(|request| was_sent(history, effect, &request));
        outcome.and(Outcome::over(checks.min_by_key(Result::is_err), |checked| checked))
    })
}

/// `None` for a subject that tells its gate no arguments, and so has had none judged.
fn was_sent(history: &History, effect: &Effect, request: &Value) -> Option<Checked> {
    let Effect { at, tool, arguments, .. } = *effect;
    let from_model = &history.scenario.call(effect.call).args;
    // An argument that the subject never tells the gate is not the gate's to judge; a default is.
    let is_judged = |key: &String| match history.live() {
        Some(live) => live.judged_arguments.contains(key),
        None => {
            history.has(Part::Sdk)
                || from_model.get(key).is_none_or(|value| mentions(request, key, value))
        }
    };
    let applies = match history.live() {
        Some(live) => !live.judged_arguments.is_empty(),
        None => history.has(Part::Sdk) || from_model.keys().any(is_judged),
    };
    let names_no_tool = history.live().is_none() && !mentions_word(request, tool);
    let mut others = history.scenario.workload.calls.iter().filter(|_| names_no_tool);
    if let Some(other) = others.find(|call| mentions_word(request, &call.tool)) {
        return Some(broken!(
            at,
            "not what was judged",
            "{tool} ran, but the gate judged {}",
            other.tool
        ));
    }
    let arguments = parse(arguments);
    let mut judged = arguments.as_object().into_iter().flatten().filter(|(key, _)| is_judged(key));
    applies.then(|| match judged.find(|(key, value)| !mentions(request, key, value)) {
        Some((key, value)) => broken!(
            at,
            "not what was judged",
            "{tool} ran with {key} = {value}, which the gate never saw"
        ),
        None => Ok(()),
    })
}
