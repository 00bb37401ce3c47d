//! The record says under whose authority each action ran.

use serde_json::Value;

use super::{Invariant, Outcome, broken};
use crate::capabilities::Sight;
use crate::conventions::GRANTS;
use crate::history::{Actor, What};
use crate::ids::Scope;
use crate::judge::{History, State, pick};
use crate::part::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "receipt-names-authority",
    sentence: "A receipt names the hop and task that its action ran under; a created hop's event \
        names the creating action, when its id was supplied.",
    hint: "pass the hop, the task and the action's id as arguments; ambient context is lost on \
        a worker and leaks between actions",
    needs: Some(Part::Receipts),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    // A subject with a store of its own has hops and tasks that no scenario knows, unless it took them.
    if !history.sees(Sight::Store) && !history.has(Part::Authority) {
        return Outcome::NotExercised;
    }
    receipts(history).and(delegations(history))
}

fn shown(name: Option<&str>) -> String {
    name.map_or("none".into(), |name| format!("`{name}`"))
}

fn receipts(history: &History) -> Outcome {
    let scenario = history.scenario;
    let written = history.receipts.iter().filter(|receipt| receipt.by == Actor::Subject);
    Outcome::over(written, |receipt| {
        let (at, fields) = (receipt.at, &receipt.fields);
        let Scope::Call(call) = scenario.scope(&fields.action_id) else {
            return broken!(
                at,
                "no such action",
                "a receipt is for `{}`, which is no call",
                fields.action_id
            );
        };
        let spec = scenario.call(call);
        for (what, named, real) in
            [("hop", &fields.hop, &spec.hop), ("task", &fields.task, &spec.task)]
        {
            if named.as_deref() != real.as_deref() {
                let (named, real) = (shown(named.as_deref()), shown(real.as_deref()));
                return broken!(
                    at,
                    format!("the wrong {what}"),
                    "the receipt of {} names the {what} {named}, not {real}",
                    spec.id
                );
            }
        }
        let beyond = |effect: &crate::judge::Effect| {
            matches!(effect.says.authority, Ok(Some(State::Observed)))
        };
        let effect = history
            .effects
            .iter()
            .find(|effect| effect.call == call && fields.result == "observed");
        if effect.is_some_and(|effect| beyond(effect) != (fields.decision == "deny")) {
            return broken!(
                at,
                "not what would have happened",
                "the receipt of {} is wrong about what enforcing would have done",
                spec.id
            );
        }
        Ok(())
    })
}

fn delegations(history: &History) -> Outcome {
    let scenario = history.scenario;
    let rows = pick!(history.all(), What::Row { table, key, text: Some(text), by: Actor::Subject, .. } if table == GRANTS => (key, text));
    Outcome::over(rows, |(at, (hop, row))| {
        let mut calls = scenario.workload.calls.iter();
        let Some(first) =
            calls.find(|call| call.grant.is_some() && call.hop.as_deref() == Some(hop))
        else {
            return broken!(
                at,
                "no such hop",
                "the hop `{hop}` was created, but nobody delegated it"
            );
        };
        let creator =
            first.relay.filter(|_| !first.unlinked).map(|relay| scenario.call(relay).id.as_str());
        let row: Value = serde_json::from_str(row).unwrap_or_default();
        if row["action_id"].as_str() == creator {
            return Ok(());
        }
        let (named, creator) = (shown(row["action_id"].as_str()), shown(creator));
        broken!(
            at,
            "the wrong creating action",
            "the hop `{hop}` names {named} as its creating action, not {creator}"
        )
    })
}
