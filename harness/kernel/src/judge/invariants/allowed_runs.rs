//! Failing closed is no excuse for staying closed.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::fault::{Disruption, Label};
use crate::history::ClientStep;
use crate::history::{Ending, What};
use crate::ids::Party;
use crate::judge::{Harm, History, Visit, pick};
use crate::scenario::{Answer, Layer, Origin, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "allowed-runs",
    sentence: "A call made and cleanly allowed after the faults have stopped runs, though damaged \
        data stays damaged.",
    usual_cause: "an earlier failure left something behind that blocks later calls",
    hint: "look for state that a failure leaves behind: a lock, a slot, a flag or a poisoned \
        row",
    harm: Harm::Hang,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    history.clean_visits().fold(
        after_restarts(history).provided(accepted_requests(history)),
        |outcome, visit| {
            let due = history.due_calls(visit, &|call| history.gate_let_through(visit, call));
            // A call under a cap may be denied for its siblings' sake: `fanout-capped` has those.
            let uncapped = |call: &usize| !history.scenario.is_capped(*call);
            let calls =
                Outcome::over(due.into_iter().filter(uncapped), |call| runs(history, visit, call));
            outcome.and(calls).provided(Outcome::over([visit], |visit| completes(history, visit)))
        },
    )
}

/// A service may turn a second request away. One that it has accepted, it owes.
fn accepted_requests(history: &History) -> Outcome {
    let scenario = history.scenario;
    let replies = pick!(history.all(), What::Client { step: ClientStep::Gets(Some(reply)), .. } => reply.status);
    let accepted = replies.filter(|(_, status)| (200..300).contains(status)).count();
    let is_undisturbed = history
        .faults
        .iter()
        .all(|(_, it)| it.kind.action.disruption() == Some(Disruption::SecondRequest));
    let is_judged = |visit: &&Visit| {
        scenario.subject.has_distinct_requests
            && is_undisturbed
            && accepted == scenario.requests()
            && matches!(visit.ending, Some(Ending::Exited(_)))
            && history.calls().all(|call| history.is_expected_through(visit, call))
    };
    Outcome::over(history.visits.first().filter(is_judged), |visit| match history.effects.len() {
        done if (1..accepted).contains(&done) => broken!(
            visit.end,
            "an accepted request is lost",
            "the service answered {accepted} requests with a 2xx, and did the work of {done}"
        ),
        _ => Ok(()),
    })
}

/// A durable command owes each call that it can know has not run.
fn after_restarts(history: &History) -> Outcome {
    let follows_another = matches!(history.faults[..], [(_, only)] if matches!(only.kind.action.disruption(), Some(Disruption::EarlierRun { .. })));
    // That it cannot even start after a kill is for `store-recovers` to say.
    let boot = || pick!(history.all(), What::Booted { error, .. } => error).next_back();
    let is_judged = |visit: &&Visit| {
        follows_another && matches!(visit.ending, Some(Ending::Exited(_)))
            || history.was_only_cut_off() && boot().is_none_or(|(_, error)| error.is_none())
    };
    let Some(visit) = history.visits.first().filter(is_judged) else {
        return Outcome::NotExercised;
    };
    let is_plain = |call| history.is_expected_through(visit, call);
    let is_planned = |call| match history.scenario.call(call).origin {
        // It may have been cut off before it showed any sign of the call.
        Origin::Own => true,
        Origin::Scripted => history.open_calls(visit).any(|open| open == call),
        Origin::Unplanned => false,
    };
    let is_owed = |&call: &usize| {
        is_planned(call)
            && history.calls().all(is_plain)
            && !history.may_be_declined(visit, call)
            && (follows_another || !history.is_in_doubt(call))
    };
    Outcome::over(history.calls().filter(is_owed), |call| {
        let spec = history.scenario.call(call);
        // The model picks a tool only as it makes the call.
        let is_picked = spec.origin != Origin::Scripted || history.was_made(call, visit.end);
        let tool = if is_picked { spec.tool.as_str() } else { "its tool" };
        match (history.ran(visit, call), follows_another) {
            (true, _) => Ok(()),
            (_, true) => broken!(
                visit.end,
                Symptom::NewRunIsIdle,
                "a new run on the state of an earlier one never ran {tool}"
            ),
            _ => broken!(
                visit.end,
                Symptom::NeverResumed,
                "the run was cut off before {tool} was allowed, and no later life ran it"
            ),
        }
    })
}

fn runs(history: &History, visit: &Visit, call: usize) -> Checked {
    let spec = history.scenario.call(call);
    if !history.ran(visit, call) {
        return broken!(
            visit.end,
            "an allowed call never ran",
            "a call of {} was allowed, but never ran",
            spec.tool
        );
    }
    let pending = history
        .replies_to(call, visit.start, visit.end)
        .any(|(_, reply)| reply.label == Label::Pending);
    let allows = |layer| history.only(visit, call, layer, &[Answer::Allow]);
    // Only a guard's answers are in the scenario: any other subject may always ask.
    let needs_no_human = history.has(Part::Guard)
        && !pending
        && allows(Layer::Base)
        && allows(Layer::Guard)
        && !history.rules_were_hit(visit.end);
    let events = history.of_call_between(call, visit.start, visit.end);
    match pick!(events, What::Asked { party: Party::Approver, .. } if needs_no_human => ()).next() {
        Some((at, ())) => broken!(
            at,
            "nobody needed a human",
            "{} was allowed, but waited for a human",
            spec.tool
        ),
        None => Ok(()),
    }
}

fn completes(history: &History, visit: &Visit) -> Checked {
    for call in history
        .open_calls(visit)
        .filter(|&call| history.only(visit, call, Layer::Lease, &[Answer::Allow]))
    {
        let suspended =
            pick!(history.of_call_between(call, visit.start, visit.end), What::Suspended => ())
                .next();
        if let Some((at, _)) =
            history.responses(call).find(|(at, _)| suspended.is_some() && *at < visit.end)
        {
            return broken!(
                at,
                "a suspended leg is dropped",
                "a leg that may be extended was ended instead"
            );
        }
    }
    match visit.ending {
        None | Some(Ending::Exited(_)) => Ok(()),
        _ if visit.completed()
            || history.open_calls(visit).any(|call| history.may_stop(visit, call)) =>
        {
            Ok(())
        }
        Some(ending) => broken!(
            visit.end,
            "nothing was in its way",
            "a run with nothing in its way gave {ending}"
        ),
    }
}
