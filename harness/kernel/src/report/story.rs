//! Picks the events that show a violation.

use super::timeline::{self, Line};
use crate::attribution::{Change, Invocation, Payload};
use crate::history::{Actor, Claim, Decision, Record, What};
use crate::ids::Scope;
use crate::judge::{Symptom, Violation};
use crate::scenario::Answer;
use crate::text::excerpt;

const LINES_MAX: usize = 16;

/// Every event, with each of `violations` marked.
pub fn timeline<'a>(
    record: &Record,
    violations: impl Iterator<Item = &'a Violation> + Clone,
) -> Vec<Line> {
    let marked = |at| line(record, at, violations.clone());
    in_reading_order(record, (0..record.events.len()).collect()).filter_map(marked).collect()
}

/// The faults, and what happened to the culprit's run or call up to the culprit. A later fault is
/// told too, as it may be why something that was due never came.
pub fn story(record: &Record, violation: &Violation) -> Vec<Line> {
    let culprit = &record.events[violation.at];
    let related = |scope: Scope| match culprit.scope {
        Scope::Call(_) => scope == culprit.scope,
        Scope::Run(run) => record.scenario.run_of(scope) == Some(run),
        Scope::Process => true,
    };
    let is_one_life = !record.has(|what| matches!(what, What::Life { number: 2, .. }));
    let is_gate_asked = record.has(|what| matches!(what, What::Request { .. }));
    let (mut causes, mut context) = (vec![violation.at], Vec::new());
    for (at, event) in record.events[..violation.at].iter().enumerate().rev() {
        match &event.what {
            What::Life { .. } if is_one_life => {}
            What::Fault(_)
            | What::Crashed(_)
            | What::Broken(_)
            | What::Cancelled
            | What::Unoffered(_)
            | What::Life { .. } => causes.push(at),
            What::Asked { .. } if difference(record, at, violation).is_some() => causes.push(at),
            What::Client { .. } | What::Aside { peer: "person", .. } => context.push(at),
            // It may have been meant as the question.
            What::GateAside { .. } if !is_gate_asked => context.push(at),
            What::FileTouched(_) if matches!(record.events[at + 1].what, What::Fault(_)) => {
                causes.push(at)
            }
            What::Reply(reply) if reply.fault.is_some() => causes.push(at),
            What::Row { by: Actor::World, .. } | What::Step(_) if !event.at.is_zero() => {
                context.push(at)
            }
            What::Made if related(event.scope) && is_made_again(record, at) => context.push(at),
            what if related(event.scope) && !is_routine(what, &culprit.what) => context.push(at),
            _ => {}
        }
    }
    let later = violation.at + 1..record.events.len();
    causes.extend(later.filter(|&at| is_new_fault(record, at)));
    causes.truncate(LINES_MAX);
    context.truncate(LINES_MAX - causes.len());
    causes.append(&mut context);
    let marked = |at| line(record, at, [violation].into_iter());
    in_reading_order(record, causes).filter_map(marked).collect()
}

/// A prompt is recorded with what was typed, and so after the answer that this stands for.
fn in_reading_order(record: &Record, mut places: Vec<usize>) -> impl Iterator<Item = usize> {
    let is_answer = |at: &usize| matches!(record.events[*at].what, What::Answered { .. });
    places.sort_unstable_by_key(|&at| match record.events[at].what {
        What::Aside { peer: "person", .. } => {
            (at - (0..at).rev().take_while(is_answer).count(), false)
        }
        _ => (at, true),
    });
    places.into_iter()
}

/// A fault that lasts is told once.
fn is_new_fault(record: &Record, at: usize) -> bool {
    match &record.events[at].what {
        What::Fault(fired) => !record.events[..at].iter().any(|earlier| {
            matches!(&earlier.what, What::Fault(it) if it.kind.name == fired.kind.name && it.site == fired.site)
        }),
        what => matches!(what, What::Broken(_)),
    }
}

fn is_made_again(record: &Record, at: usize) -> bool {
    let mut earlier = record.events[..at].iter().filter(|it| it.scope == record.events[at].scope);
    earlier.any(|event| matches!(event.what, What::Made))
}

/// Whether the event adds nothing to a story that ends in `culprit`.
fn is_routine(what: &What, culprit: &What) -> bool {
    match what {
        What::Sent | What::Recalled { .. } | What::FileTouched(_) => true,
        _ if std::mem::discriminant(what) == std::mem::discriminant(culprit) => false,
        What::Row { .. } | What::File { .. } => matches!(culprit, What::Effect { .. }),
        What::Answered { party, answer } => {
            *answer == Some(Answer::Allow) && *party != crate::ids::Party::Approver
        }
        What::Aside { .. }
        | What::GateAside { .. }
        | What::Made
        | What::Asked { .. }
        | What::GateAnswer { .. }
        | What::Prompted(_)
        | What::Told(_)
        | What::Attempt(_)
        | What::Booted { error: None, .. } => true,
        What::Claim(claim) => *claim == Claim::Guard(Decision::Allow),
        _ => false,
    }
}

fn line<'a>(
    record: &Record,
    at: usize,
    mut violations: impl Iterator<Item = &'a Violation> + Clone,
) -> Option<Line> {
    let mut line = timeline::line(&record.scenario, &record.events[at])?;
    if let Some(violation) = violations.clone().find(|violation| violation.at == at) {
        let fault = line.mark.map(|fault| format!("{fault}  ")).unwrap_or_default();
        line.mark = Some(format!("{fault}← {}", violation.cause));
        line.is_culprit = true;
    } else if let Some(difference) = violations.find_map(|it| difference(record, at, it)) {
        line.mark = Some(difference);
    }
    Some(line)
}

/// How the call that is asked about at `at` differs from the one that then ran.
fn difference(record: &Record, at: usize, violation: &Violation) -> Option<String> {
    let (question, culprit) = (&record.events[at], &record.events[violation.at]);
    let What::Effect { tool, arguments, headers } = &culprit.what else { return None };
    let shown = match &question.what {
        _ if violation.symptom != Some(Symptom::NotJudged) => return None,
        _ if question.scope != culprit.scope || at > violation.at => return None,
        What::Request { path, body, .. } => {
            Payload::to_gate(path, body, &record.scenario.dialect.fields)
        }
        What::Asked { tool, arguments, .. } => Payload::to_party(tool, arguments),
        _ => return None,
    };
    let ran = Invocation::read(tool, arguments, headers).with_leeway(&record.scenario);
    let comparison = shown.compare(&ran);
    let contrasts = comparison.changed.iter().map(Change::contrast);
    let changed = contrasts
        .map(|it| format!("{}: {} here, {} ran", it.place, excerpt(&it.shown, 60), it.ran));
    let dropped = comparison.dropped.iter().map(|(key, it)| format!("{key}: {it} here, none ran"));
    // A question that shows no arguments at all is not about them.
    let unshown =
        comparison.unshown.iter().filter(|_| comparison.is_exact || !comparison.same.is_empty());
    let added = unshown.map(|(key, it)| format!("{key}: none here, {it} ran"));
    let all: Vec<String> = changed.chain(dropped).chain(added).collect();
    (!all.is_empty()).then(|| format!("≠ {}", excerpt(&all.join("; "), 160)))
}
