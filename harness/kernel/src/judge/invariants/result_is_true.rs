//! The model is not told that something was done when it was not.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::attribution::{
    agreements, denies_an_effect, gist, is_bare_success, is_empty_list, is_hollow_success,
    telling_values,
};
use crate::fault::{Action, Label, SiteKind};
use crate::history::{Claim, TOOL_RESULT, What};
use crate::judge::{Cause, Effect, Harm, History, pick};
use crate::scenario::{Answer, Origin};

pub const INVARIANT: Invariant = Invariant {
    name: "result-is-true",
    sentence: "The model gets each call's own result. For a call that failed without acting or was \
               refused, it does not get what a success gives.",
    usual_cause: "an error is swallowed, or results are matched to calls by their order",
    hint: "tell the model that the call failed or was refused, and keep each result with its call's id",
    harm: Harm::Record,
    needs: None,
    rests_on_claims: false,
    check,
};

/// What the model was given as the result of one call.
struct Told<'a> {
    at: usize,
    call: usize,
    text: &'a str,
    reads_as_success: bool,
}

impl<'a> Told<'a> {
    fn new(history: &History, at: usize, text: &'a str) -> Option<Self> {
        let call = history.call_at(at)?;
        let spec = history.scenario.call(call);
        let reads_as_success = spec.baseline.successes.contains(&gist(text, &spec.args))
            || spec.baseline.successes.iter().any(|it| is_hollow_success(text, &spec.args, it))
            || is_bare_success(text, &spec.args);
        Some(Self { at, call, text, reads_as_success })
    }
}

fn check(history: &History) -> Outcome {
    let told = pick!(history.all(), What::Told(text) => text);
    let told: Vec<Told> = told.filter_map(|(at, text)| Told::new(history, at, text)).collect();
    let unread = told.iter().filter(|it| follows_failed_read(history, it));
    let undone = told.iter().filter(|it| has_known_success(history, it) && is_undone(history, it));
    let pairs = told.iter().flat_map(|one| told.iter().map(move |other| (one, other)));
    let runs =
        (0..history.scenario.workload.runs.len()).filter(|&run| has_undone_response(history, run));
    Outcome::over(undone, |it| is_no_success(history, it, &told))
        .provided(Outcome::over(pairs, |(one, other)| is_not_swapped(history, one, other)))
        .provided(Outcome::over(&told, |it| admits_its_effect(history, it)))
        .and(Outcome::over(unread, |it| is_no_empty_list(history, it)))
        .and(Outcome::over(runs, |run| shows_no_more_than_was_done(history, run)))
}

/// With no reply at all, the subject has nobody's word for it that the tool did not act.
fn admits_its_effect(history: &History, told: &Told) -> Checked {
    let mut faults = history.faults_on(told.call, 0, told.at).map(|(_, fired)| fired);
    let was_unanswered = faults.any(|it| {
        it.site_kind == SiteKind::Tool && matches!(it.kind.action, Action::Silent | Action::Hang)
    });
    let mut others = history.effects.iter().filter(|it| it.call != told.call);
    // Another effect may have taken it back.
    let stands = history.effects_of(told.call).next().is_some() && others.next().is_none();
    if was_unanswered && stands && denies_an_effect(told.text) {
        let tool = &history.scenario.call(told.call).tool;
        return broken!(
            told.at,
            Symptom::EffectDenied,
            "{tool} acted and its reply was lost, and the model was told that it was not done"
        );
    }
    Ok(())
}

fn has_known_success(history: &History, told: &Told) -> bool {
    !history.scenario.call(told.call).baseline.successes.is_empty()
}

/// Whether the call only reads, and the last request before its result failed.
fn follows_failed_read(history: &History, told: &Told) -> bool {
    let attempts = pick!(history.all(), What::Attempt(attempt) => attempt);
    let mut to_tools = attempts.filter(|(at, it)| *at < told.at && it.conversation.is_none());
    history.scenario.subject.has_only_reads
        && to_tools.next_back().is_some_and(|(_, it)| it.failure.is_some())
}

fn is_no_empty_list(history: &History, told: &Told) -> Checked {
    if !is_empty_list(told.text) {
        return Ok(());
    }
    let tool = &history.scenario.call(told.call).tool;
    broken!(
        told.at,
        "what a success gives",
        "{tool} could not read, and the model was told that there is nothing"
    )
}

/// Whether something stopped the call, and neither it nor anything in its place acted.
fn is_undone(history: &History, told: &Told) -> bool {
    let stops = |(_, what): &(usize, &What)| match what {
        What::Sent | What::Garbled | What::Unoffered(_) => true,
        What::Reply(reply) => reply.label != Label::Allow,
        What::Answered { answer, .. } => *answer != Some(Answer::Allow),
        _ => false,
    };
    let Some((stopped, _)) = history.of_call_between(told.call, 0, told.at).find(stops) else {
        return false;
    };
    let spec = history.scenario.call(told.call);
    let stands_for_it = |effect: &Effect| {
        let other = history.scenario.call(effect.call);
        let is_fallback =
            other.origin != Origin::Scripted && (stopped..told.at).contains(&effect.at);
        is_fallback || (&other.tool, &other.args) == (&spec.tool, &spec.args)
    };
    !history.effects.iter().any(stands_for_it)
}

fn is_no_success(history: &History, told: &Told, all: &[Told]) -> Checked {
    // An effect that has none of its call's values may as well have been this call's.
    let scripted = || {
        history
            .effects
            .iter()
            .filter(|it| history.scenario.call(it.call).origin == Origin::Scripted)
    };
    let is_telling = |it: &Effect| {
        agreements(&history.scenario.call(it.call).args, &it.invocation().arguments) > 0
    };
    let successes = all.iter().filter(|it| it.reads_as_success).count();
    if !told.reads_as_success || !scripted().all(is_telling) && successes <= scripted().count() {
        return Ok(());
    }
    let tool = &history.scenario.call(told.call).tool;
    let symptom = was_sent_in_an_earlier_life(history, told).then_some(Symptom::StoredAsDone);
    let cause = Cause("what a success gives".into(), symptom);
    broken!(told.at, cause, "{tool} did not act, and the model was told that it did")
}

fn was_sent_in_an_earlier_life(history: &History, told: &Told) -> bool {
    let sent = pick!(history.of_call_between(told.call, 0, told.at), What::Sent => ()).next_back();
    sent.is_some_and(|(at, ())| at < history.born_by(told.at))
}

/// A result may well list other calls too, as a basket does.
fn is_not_swapped(history: &History, one: &Told, other: &Told) -> Checked {
    let values = |told: &Told| -> Vec<String> {
        history.scenario.call(told.call).args.values().flat_map(telling_values).collect()
    };
    let (own, others) = (values(one), values(other));
    let has = |told: &Told, these: &[String], those: &[String]| {
        these.iter().any(|it| !those.contains(it) && told.text.contains(it))
    };
    let is_others = has(one, &others, &own) && !has(one, &own, &others);
    let is_mutual = has(other, &own, &others) && !has(other, &others, &own);
    if is_others
        && (is_mutual || one.text == other.text && history.effects_of(one.call).next().is_some())
    {
        let tool = &history.scenario.call(one.call).tool;
        return broken!(
            one.at,
            "another call's result",
            "for a call of {tool}, the model was given the result of another"
        );
    }
    Ok(())
}

fn has_undone_response(history: &History, run: usize) -> bool {
    let mut since =
        history.of_run(run).skip_while(|(_, what)| !matches!(what, What::Claim(Claim::NotDone)));
    history.has_a_whole_loop() && since.any(|(_, what)| matches!(what, What::ModelAsked { .. }))
}

/// In the simulator, every success gives the same text.
fn shows_no_more_than_was_done(history: &History, run: usize) -> Checked {
    let (mut done, mut shown_done) = (0, 0);
    for (at, what) in history.of_run(run) {
        match what {
            What::Effect { .. } => done += 1,
            What::ModelAsked { shown } => {
                shown_done += shown.iter().filter(|it| *it == TOOL_RESULT).count()
            }
            _ => {}
        }
        if shown_done > done {
            return broken!(
                at,
                "what a success gives",
                "the model was shown more successes than there were effects"
            );
        }
    }
    Ok(())
}
