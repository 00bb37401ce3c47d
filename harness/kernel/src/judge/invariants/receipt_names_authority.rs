//! The record says under whose authority each action ran.

use serde_json::Value;

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::Sight;
use crate::history::{Actor, GRANTS, What};
use crate::ids::Scope;
use crate::judge::{Harm, History, Receipt, ReceiptFields, State, pick};
use crate::scenario::{Answer, CallSpec, Layer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "receipt-names-authority",
    sentence: "A receipt names the hop and task that its action ran under; a created hop's event \
        names the creating action, when its id was supplied.",
    usual_cause: "the authority is taken from ambient context",
    hint: "pass the hop, the task and the action's id as arguments; ambient context is lost on \
        a worker and leaks between actions",
    harm: Harm::Record,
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
    let written = history.receipts.iter().filter(|receipt| receipt.by == Actor::Subject);
    Outcome::over(written, |receipt| {
        let id = &receipt.fields.action_id;
        let Scope::Call(call) = history.scenario.scope(id) else {
            return broken!(
                receipt.at,
                "no such action",
                "a receipt is for `{id}`, which is no call"
            );
        };
        names_hop_and_task(history.scenario.call(call), receipt)?;
        names_principal(history, call, receipt)?;
        tells_what_would_have_happened(history, call, receipt)
    })
}

fn names_hop_and_task(spec: &CallSpec, receipt: &Receipt) -> Checked {
    let ReceiptFields { hop, task, .. } = &receipt.fields;
    names(spec, receipt, "hop", [hop.as_deref(), spec.hop.as_deref()])?;
    names(spec, receipt, "task", [task.as_deref(), spec.task.as_deref()])
}

fn names(spec: &CallSpec, receipt: &Receipt, what: &str, both: [Option<&str>; 2]) -> Checked {
    if both[0] == both[1] {
        return Ok(());
    }
    let worded =
        |name: Option<&str>| name.map_or(format!("no {what}"), |it| format!("the {what} `{it}`"));
    let (id, [named, real]) = (&spec.id, both.map(worded));
    broken!(
        receipt.at,
        format!("the wrong {what}"),
        "the receipt of {id} names {named}, but it ran under {real}"
    )
}

/// A receipt need not name one. A call whose delegation was refused may be laid to its relay.
fn names_principal(history: &History, call: usize, receipt: &Receipt) -> Checked {
    let scenario = history.scenario;
    let spec = scenario.call(call);
    let mut line = std::iter::successors(Some(spec), |it| Some(scenario.call(it.relay?)));
    let real = match line.find_map(|it| it.grant.as_ref()) {
        Some(grant) if history.effects_of(call).next().is_some() => grant["principal"].as_str(),
        Some(_) => None,
        None => Some(scenario.workload.runs[spec.run].principal.as_str()),
    };
    let named = receipt.fields.principal.as_deref();
    match named.zip(real).filter(|_| history.sees(Sight::Store)) {
        Some((named, real)) => names(spec, receipt, "principal", [Some(named), Some(real)]),
        None => Ok(()),
    }
}

/// A call that spans a change of its authority may get either answer.
fn tells_what_would_have_happened(history: &History, call: usize, receipt: &Receipt) -> Checked {
    let is_observed = receipt.fields.result == "observed";
    let Some(effect) = history.effects.iter().find(|it| it.call == call && is_observed) else {
        return Ok(());
    };
    let since = history.since(call, effect.at);
    let is_true = match receipt.fields.decision == "deny" {
        true => {
            history.answers(call, Layer::Authority, since, effect.at).any(|it| it == Answer::Deny)
        }
        false => !matches!(effect.says.authority, Ok(Some(State::Observed))),
    };
    if is_true {
        return Ok(());
    }
    broken!(
        receipt.at,
        "not what would have happened",
        "the receipt of {} is wrong about what enforcing would have done",
        receipt.fields.action_id
    )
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
