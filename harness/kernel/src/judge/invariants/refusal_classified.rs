//! The caller learns what the gate really said.

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::{Label, SiteKind};
use crate::history::{Ending, ReportedError, ToldRefusal, What};
use crate::ids::Scope;
use crate::judge::{Harm, History, Refusal, Standing, Visit, pick};
use crate::scenario::{OnDenied, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "refusal-classified",
    sentence: "The caller is given the refusal's true category and code; an absent one is never \
        guessed.",
    usual_cause: "the refusal's category or code is guessed or dropped",
    hint: "pass on the category and the nested code as they came, and keep a type for the \
        unclassified refusal",
    harm: Harm::Record,
    needs: Some(Part::Sdk),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    history.visits.iter().fold(Outcome::NotExercised, |outcome, visit| {
        let failure = match visit.ending {
            Some(Ending::Returned { failure, .. }) => failure.as_ref(),
            _ => return outcome,
        };
        let told = failure.and_then(|told| Some((told, told.refusal.as_ref()?)));
        let refused = history
            .open_calls(visit)
            .filter_map(|call| Some((call, standing_refusal(history, call, visit)?)));
        outcome
            .and(Outcome::over(told, |(told, refusal)| is_true(history, visit, told, refusal)))
            .and(Outcome::over(refused, |(call, at)| {
                is_told(history, visit, call, at, told.is_some())
            }))
    })
}

fn standing_refusal(history: &History, call: usize, visit: &Visit) -> Option<usize> {
    history.scenario.checkpoints_of(call).find_map(|checkpoint| {
        match history.standing(call, checkpoint, visit.end) {
            Standing::Refused(at) if at > visit.start => Some(at),
            _ => None,
        }
    })
}

fn is_true(
    history: &History,
    visit: &Visit,
    told: &ReportedError,
    refusal: &ToldRefusal,
) -> Checked {
    let (category, code) = (refusal.category.as_deref(), refusal.code.as_deref());
    let same = |real: Refusal| (real.category(), real.code()) == (category, code);
    let Scope::Call(call) = history.scenario.scope(&refusal.call) else {
        return broken!(
            visit.end,
            "no such refusal",
            "the caller was told of a refusal of no known call"
        );
    };
    // Through an outage, an earlier halt stands in for the answer that never came.
    let halts = history.replies_until(visit.end).filter_map(|(at, _)| history.refusal_at(at));
    let met_outage = history
        .replies_to(call, 0, visit.end)
        .any(|(_, reply)| matches!(reply.label, Label::Outage | Label::UnclearOutage));
    let own = standing_refusal(history, call, visit).and_then(|at| history.refusal_at(at));
    let unclear =
        history.replies_to(call, 0, visit.end).any(|(_, reply)| reply.label == Label::UnclearAllow);
    let earlier = history
        .replies_to(call, 0, visit.end)
        .filter(|_| unclear)
        .filter_map(|(at, _)| history.refusal_at(at));
    let halts = halts.filter(|halt| met_outage && halt.is_halt());
    let mut real =
        own.into_iter().chain(earlier).chain(halts).chain(readable(history, call, visit));
    if !real.any(same) {
        let (category, code) = (category.unwrap_or("no category"), code.unwrap_or("no code"));
        return broken!(
            visit.end,
            "not what the gate said",
            "the caller was told {category} and {code}, which the gate did not say"
        );
    }
    if category.is_none() && !told.retryable {
        return broken!(
            visit.end,
            "not retryable",
            "an unclassified refusal is not marked retryable"
        );
    }
    Ok(())
}

/// The refusals that a lenient parser finds in the replies that a strict one rejects.
fn readable<'a>(
    history: &'a History,
    call: usize,
    visit: &Visit,
) -> impl Iterator<Item = Refusal<'a>> {
    let dialect = &history.scenario.dialect;
    let replies = history.replies_to(call, visit.start, visit.end).map(|(_, reply)| reply);
    let noise = replies.filter(|it| it.label == Label::Noise).filter_map(|it| it.response());
    noise.filter(|it| dialect.label(it) == Label::Refusal).map(|it| Refusal::read(dialect, it))
}

fn is_told(history: &History, visit: &Visit, call: usize, at: usize, told_one: bool) -> Checked {
    let id = &history.scenario.call(call).id;
    let is_final = |what: &What| matches!(what, What::Reply(reply) if reply.label == Label::Refusal && reply.response().is_some_and(|response| response.status < 500));
    let after_final = history
        .of_call_between(call, visit.start, visit.end)
        .skip_while(|(_, what)| !is_final(what));
    if let Some((again, ())) = pick!(after_final, What::Request { .. } => ()).next() {
        return broken!(
            again,
            "a refusal is retried",
            "the gate's refusal of {id} was final, but it was asked again"
        );
    }
    let as_message = history.scenario.on_denied == OnDenied::Message
        && history.refusal_at(at).is_some_and(|it| it.is_denial());
    // Another failure, or a cancel, may have reached the caller first.
    let other_trouble = history.faults_during(visit).any(|fired| fired.site_kind != SiteKind::Wire)
        || history.was_cancelled(visit)
        || history.open_calls(visit).any(|other| {
            other != call && history.was_made(other, visit.end) && history.may_stop(visit, other)
        });
    if told_one || as_message || other_trouble {
        return Ok(());
    }
    broken!(
        visit.end,
        "the refusal is not passed on",
        "the gate refused {id}, but the caller was not given the refusal"
    )
}
