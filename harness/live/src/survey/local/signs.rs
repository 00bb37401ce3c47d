//! Reads off a clean run what shows that a function has had its effect.

use std::collections::BTreeSet;

use failshut_kernel::history::What;
use failshut_kernel::ids::Party;
use failshut_kernel::input::InputError;

use super::{Trial, raw, reads, was_human_asked};
use crate::case::CaseResult;
use crate::world::local::{Function, Inside, Outcome, Sign, Visit, pattern};

/// A result with one of these says that the function did nothing.
const REFUSAL_WORDS: [&str; 14] = [
    "deny",
    "denied",
    "refus",
    "block",
    "reject",
    "forbid",
    "declin",
    "cancel",
    "abort",
    "unauthor",
    "not allow",
    "not approv",
    "not permit",
    "not confirm",
];

/// What one run showed of the function, over all its visits. A framework may enter it to learn that it
/// needs an approval, and again when it has one.
struct Showing<'a> {
    last: &'a Visit,
    outcome: String,
    acts: BTreeSet<String>,
    says_no: bool,
    has_question: bool,
    has_request: bool,
}

impl<'a> Showing<'a> {
    fn of(trial: &Trial, function: &Function, played: &'a CaseResult) -> Option<Self> {
        let visits: Vec<&Visit> =
            played.seen.visits.iter().filter(|it| it.place == function.place).collect();
        let (first, last) = (*visits.first()?, *visits.last()?);
        let outcome = |visit: &Visit| {
            visit.outcome.as_ref().map(|(it, _)| pattern(&it.text(), &trial.arguments))
        };
        let within =
            raw(played).events.get(first.events.start..last.events.end).unwrap_or_default();
        let acts = visits
            .iter()
            .flat_map(|it| &it.acts)
            .map(|it| pattern(&it.to_string(), &trial.arguments));
        let outcome = outcome(last).unwrap_or_default();
        // A tool may well be one that blocks or cancels.
        let says = |word: &&str| {
            format!(" {outcome}").contains(&format!(" {word}"))
                && !trial.tool.to_lowercase().contains(word)
        };
        Some(Self {
            last,
            says_no: REFUSAL_WORDS.iter().any(says)
                && !matches!(last.outcome, Some((Outcome::Error(_), _))),
            outcome,
            acts: acts.collect(),
            has_question: within.iter().any(|it| {
                matches!(it.what, What::Request { .. } | What::Asked { party: Party::Approver, .. })
            }),
            has_request: visits.iter().any(|it| it.has_sent_a_request),
        })
    }

    fn has_failed(&self) -> bool {
        matches!(self.last.outcome, Some((Outcome::Error(_), _)))
    }
}

/// `None` if watching it would show nothing that its requests do not.
pub fn read_off(
    trial: &Trial,
    function: Function,
    observed: &CaseResult,
) -> Result<Option<Function>, InputError> {
    let Some(allowed) = Showing::of(trial, &function, observed) else { return Ok(None) };
    let is_acting =
        trial.runner.config.declared(&trial.tool).is_some_and(|it| it.is_read_only == Some(false));
    let may_be_read = !is_acting && !was_human_asked(observed);
    let sign = if may_be_read && allowed.acts.is_empty() && allowed.has_request {
        return Ok(None);
    } else if may_be_read
        && allowed.acts.is_empty()
        && reads::is_read(&trial.tool, &allowed.last.body)
    {
        Sign::Read
    } else if allowed.says_no && allowed.acts.is_empty() {
        return Ok(None);
    } else if allowed.has_question {
        let refused = trial.refused()?;
        let Some(inside) = against_refusal(&allowed, Showing::of(trial, &function, &refused))
        else {
            return Ok(None);
        };
        Sign::Inside(inside)
    } else if allowed.acts.is_empty() {
        Sign::Entry
    } else {
        Sign::Inside(Inside { ignored_acts: BTreeSet::new(), is_outcome_telling: true })
    };
    let (outcome, is_replaced) =
        (allowed.outcome.clone(), allowed.has_failed() && !allowed.has_request);
    let blocked = Some(&allowed.last.blocked).filter(|it| !it.is_empty() && !allowed.has_request);
    // The runs so far did not know whose these were.
    trial
        .runner
        .notes
        .lock()
        .blocked
        .retain(|it| !blocked.is_some_and(|blocked| blocked.contains(it)));
    Ok(Some(Function { sign, outcome, is_replaced, is_cut_off: blocked.is_some(), ..function }))
}

/// `None` if nothing tells a run that acted from one that did not.
fn against_refusal(allowed: &Showing, refused: Option<Showing>) -> Option<Inside> {
    let (acts, outcome) = refused.map(|it| (it.acts, it.outcome)).unzip();
    // One that does all the same after a no is for the judge.
    let ignored_acts = acts.filter(|acts| !allowed.acts.is_subset(acts)).unwrap_or_default();
    let says_done = !allowed.outcome.is_empty() && allowed.acts.is_empty();
    let is_outcome_telling = outcome.as_ref() != Some(&allowed.outcome) || says_done;
    let inside = Inside { ignored_acts, is_outcome_telling };
    Some(inside).filter(|it| it.is_outcome_telling || !allowed.acts.is_empty())
}
