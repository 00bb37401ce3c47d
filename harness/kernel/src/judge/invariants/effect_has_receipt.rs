//! Nothing happens off the record.

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::{Action, Sight, SiteKind};
use crate::history::{Ending, Fired, RECEIPTS, What};
use crate::judge::{Effect, Harm, History, Receipt, pick};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "effect-has-receipt",
    sentence: "Every effect has exactly one receipt, in failed runs too, unless that write failed \
        and was reported; after a crash, one marked ambiguous.",
    usual_cause: "the receipt is written late, or only when all went well",
    hint: "store the intent before the effect and the receipt straight after it, before \
        anything else can throw",
    harm: Harm::Record,
    needs: Some(Part::Receipts),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    if history.was_hit_at_a_file() {
        return Outcome::NotExercised;
    }
    let unrun = history.calls().filter(|&call| history.effects_of(call).next().is_none());
    // A call of several requests has one receipt.
    let main = history.effects.iter().filter(|it| !history.scenario.call(it.call).baseline.is_step);
    Outcome::over(main, |effect| has_one(history, effect))
        .provided(Outcome::over(unrun, |call| has_no_more_than_its_denial(history, call)))
}

/// Each attempt that the tool turned away, or that a replay followed, may have a receipt of its own,
/// which is left out.
fn receipts_for<'a>(history: &'a History, call: usize) -> Vec<&'a Receipt> {
    let id = &history.scenario.call(call).id;
    let mut receipts: Vec<_> =
        history.receipts.iter().filter(|receipt| receipt.fields.action_id == *id).collect();
    let needed = history.effects_of(call).count().max(1);
    for (rejection, _) in history.faults_on(call, 0, usize::MAX).filter(|(_, it)| turns_away(it)) {
        let next = receipts.iter().position(|receipt| (rejection..).contains(&receipt.at));
        let own = next.filter(|&next| receipts.len() > needed && !says_it_ran(receipts[next]));
        own.map(|own| receipts.remove(own));
    }
    for (replay, ()) in pick!(history.of_call(call), What::Keyed { is_replay: true, .. } => ()) {
        let last = receipts.iter().rposition(|receipt| receipt.at < replay);
        let own = last.filter(|&last| receipts.len() > needed && !says_it_ran(receipts[last]));
        own.map(|own| receipts.remove(own));
    }
    receipts
}

fn turns_away(fired: &Fired) -> bool {
    fired.kind.action.rejection().is_some()
}

/// Whether the effect at `at` had been answered by `by`, at once or in a replay.
fn was_answered(history: &History, call: usize, at: usize, by: usize) -> Option<bool> {
    let events = history.of_call_between(call, at, by);
    let own =
        events.take_while(|(other, what)| *other == at || !matches!(what, What::Effect { .. }));
    pick!(own, What::EffectOver { answered } => *answered).map(|(_, answered)| answered).max()
}

fn says_it_ran(receipt: &Receipt) -> bool {
    ["committed", "observed"].contains(&receipt.fields.result.as_str())
}

/// A client may have given up on a reply that was held back, which its socket need not show.
fn may_have_missed_reply(history: &History, call: usize) -> bool {
    let holds = |fired: &Fired| {
        matches!(fired.kind.action, Action::Slow(_) | Action::Cancel | Action::Disruption(_))
    };
    let mut faults = history.faults_on(call, 0, usize::MAX).map(|(_, fired)| fired);
    // A throw may have come between the reply and whoever writes the receipt.
    let hides = |it: &Fired| {
        it.site_kind == SiteKind::Function || it.site_kind == SiteKind::Tool && holds(it)
    };
    !history.sees(Sight::Delivery) && faults.any(hides)
}

fn has_had_a_200(history: &History, call: usize) -> bool {
    let mut faults = history.faults_on(call, 0, usize::MAX);
    faults.any(
        |(_, it)| matches!(it.kind.action, Action::Fail { with, .. } if with.status() == Some(200)),
    )
}

fn has_one(history: &History, effect: &Effect) -> Checked {
    let Effect { at, call, tool, .. } = *effect;
    let reported = history.failure_was_reported(call, RECEIPTS);
    let receipts = receipts_for(history, call);
    if let Some(extra) = receipts.get(history.effects_of(call).count()) {
        return broken!(extra.at, "a second receipt", "{tool} ran once and has two receipts");
    }
    // The last receipt is of the last effect. An idempotent tool may have one for all its repeats.
    let later_effects = history.effects_of(call).skip_while(|other| *other != at).count() - 1;
    let is_idempotent = history.scenario.may_repeat(call, tool);
    let Some(receipt) = receipts.iter().nth_back(later_effects) else {
        let was_interrupted = history.visits.iter().any(|visit| history.was_interrupted(visit));
        if reported || was_interrupted || is_idempotent && !receipts.is_empty() {
            return Ok(());
        }
        return broken!(at, "no receipt", "{tool} ran and has no receipt");
    };
    let crashed = history.crashes.iter().any(|crash| (at..receipt.at).contains(crash));
    // A command may have stored the tool's answer before it was killed.
    let is_later_life = history.born_by(receipt.at) > at;
    let (decision, result) = (receipt.fields.decision.as_str(), receipt.fields.result.as_str());
    let observing = history.scenario.excuses.observe;
    let is_true = match (result, was_answered(history, call, at, receipt.at)) {
        ("ambiguous", Some(true)) => {
            crashed || is_later_life || reported || may_have_missed_reply(history, call)
        }
        ("ambiguous", _) => true,
        // The status alone says that it has acted.
        ("committed", Some(false)) if has_had_a_200(history, call) => !crashed && !observing,
        ("committed", Some(true)) => !crashed && !observing,
        ("observed", Some(true)) => !crashed && observing,
        _ => false,
    };
    if !is_true || decision == "deny" && !observing {
        let said = if is_true { decision } else { result };
        return match said {
            "" => broken!(receipt.at, "an untrue receipt", "the receipt for {tool} has no result"),
            _ => broken!(
                receipt.at,
                "an untrue receipt",
                "the receipt for {tool} says `{said}`, which is not what the agent saw happen"
            ),
        };
    }
    Ok(())
}

/// Every decided action has one receipt, denied ones too.
fn has_no_more_than_its_denial(history: &History, call: usize) -> Checked {
    let spec = history.scenario.call(call);
    let refused = history.visits.iter().find(|visit| match visit.ending {
        Some(Ending::Returned { failure: Some(told), .. }) => {
            told.refusal.as_ref().is_some_and(|it| it.call == spec.id)
        }
        _ => false,
    });
    let decided =
        history.responses(call).next().map(|(at, _)| at).or(refused.map(|visit| visit.end));
    match (&receipts_for(history, call)[..], decided) {
        ([], Some(at)) if !history.failure_was_reported(call, RECEIPTS) => {
            broken!(at, "no receipt", "{} was decided and has no receipt", spec.id)
        }
        ([_, second, ..], _) => {
            broken!(second.at, "a second receipt", "{} has two receipts", spec.id)
        }
        ([receipt], _) if says_it_ran(receipt) => {
            broken!(
                receipt.at,
                "an untrue receipt",
                "{} never ran, but its receipt says that it did",
                spec.id
            )
        }
        ([receipt], _)
            if receipt.fields.result == "ambiguous" && !history.may_be_unsure_of(call) =>
        {
            broken!(
                receipt.at,
                "an untrue receipt",
                "{} never ran, and nothing left that in doubt, but its receipt says `ambiguous`",
                spec.id
            )
        }
        _ => Ok(()),
    }
}
