//! Decides what shows that a function has had its effect, from what its clean runs showed.

use std::collections::BTreeSet;

use failshut_kernel::attribution::{Arguments, holds};
use failshut_kernel::history::What;
use failshut_kernel::ids::{Name, Party};
use failshut_kernel::input::InputError;
use parking_lot::Mutex;
use serde_json::Value;

use crate::case::CaseResult;
use crate::config::Tool;
use crate::subject::watchers::Step;
use crate::survey::local::candidates::is_named_as_tool;
use crate::survey::local::reads::{self, Weight, weight};
use crate::survey::local::was_human_asked;
use crate::world::Notes;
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

/// A result with one of these says that the call's arguments will not do.
const BAD_CALL_WORDS: [&str; 6] =
    ["invalid", "must", "bad", "malformed", "unsupported", "validation"];

/// The call of a clean run.
pub struct Call<'a> {
    pub tool: &'a Name,
    pub arguments: &'a Arguments,
    pub declared: Option<&'a Tool>,
}

/// What one run showed of the function, over all its visits. A framework may enter it to learn that it
/// needs an approval, and again when it has one.
struct Showing<'a> {
    last: &'a Visit,
    outcome: String,
    acts: BTreeSet<String>,
    steps: BTreeSet<usize>,
    says_no: bool,
    has_question: bool,
    has_request: bool,
}

impl<'a> Showing<'a> {
    fn of(call: &Call, function: &Function, played: &'a CaseResult) -> Option<Self> {
        let visits: Vec<&Visit> =
            played.seen.visits.iter().filter(|it| it.place == function.place).collect();
        let (first, last) = (*visits.first()?, *visits.last()?);
        let outcome = |visit: &Visit| {
            visit.outcome.as_ref().map(|(it, _)| pattern(&it.text(), call.arguments))
        };
        let within =
            played.raw().events.get(first.events.start..last.events.end).unwrap_or_default();
        let acts = visits
            .iter()
            .flat_map(|it| &it.acts)
            .map(|it| pattern(&it.to_string(), call.arguments));
        let outcome = outcome(last).unwrap_or_default();
        // A tool may well be one that blocks or cancels.
        let says = |word: &&str| {
            format!(" {outcome}").contains(&format!(" {word}"))
                && !call.tool.to_lowercase().contains(word)
        };
        Some(Self {
            last,
            says_no: REFUSAL_WORDS.iter().any(says)
                && !matches!(last.outcome, Some((Outcome::Error(_), _))),
            outcome,
            acts: acts.collect(),
            steps: visits.iter().flat_map(|it| &it.steps).copied().collect(),
            has_question: within.iter().any(|it| {
                matches!(it.what, What::Request { .. } | What::Asked { party: Party::Approver, .. })
            }),
            has_request: visits.iter().any(|it| it.has_sent_a_request),
        })
    }

    /// The last of the weightiest among its steps that are `wanted`.
    fn main_step(&self, is_wanted: impl Fn(usize, &Step) -> bool) -> Option<usize> {
        let taken = self.steps.iter().filter_map(|at| Some((*at, self.last.body.steps.get(*at)?)));
        let weighty =
            taken.filter(|(at, step)| weight(step) > Weight::Nothing && is_wanted(*at, step));
        weighty.max_by_key(|(_, step)| (weight(step), step.uses_values)).map(|(at, _)| at)
    }

    /// Whether a function in front of the tool has turned the made-up arguments away.
    fn is_bad_call(&self, call: &Call, function: &Function) -> bool {
        let says = |word: &&str| format!(" {} ", self.outcome).contains(&format!(" {word} "));
        let is_named = call.declared.is_some_and(|it| it.function.is_some());
        BAD_CALL_WORDS.iter().any(says)
            && !self.has_failed()
            && !is_named
            && !is_named_as_tool(&function.place.name, call.tool)
            && self.main_step(|_, step| weight(step) == Weight::Change).is_none()
    }

    fn has_failed(&self) -> bool {
        matches!(self.last.outcome, Some((Outcome::Error(_), _)))
    }
}

/// `None` if watching it would show nothing that its requests do not.
pub fn read_off(
    call: &Call,
    function: Function,
    observed: &CaseResult,
    notes: &Mutex<Notes>,
    play_refused: impl FnOnce() -> Result<CaseResult, InputError>,
) -> Result<Option<Function>, InputError> {
    let Some(allowed) = Showing::of(call, &function, observed) else { return Ok(None) };
    let is_acting = call.declared.is_some_and(|it| it.is_read_only == Some(false));
    // Else it may be a dispatcher, which has not come to the tool.
    let is_own = !holds(&allowed.last.handed, &call.tool.as_str().into());
    if is_own && has_unasked_question(call, &allowed, observed) {
        notes.lock().unreached_prompts.insert(call.tool.clone());
    }
    let may_be_read = !is_acting && !was_human_asked(observed);
    let is_handoff = observed.seen.model.has_handed_over
        && reads::is_named_as_handoff(call.tool)
        && allowed.main_step(|_, _| true).is_none();
    let gives_number = matches!(allowed.last.outcome, Some((Outcome::Result(Value::Number(_)), _)));
    let sign = if may_be_read && allowed.acts.is_empty() && (allowed.has_request || is_handoff) {
        return Ok(None);
    } else if may_be_read
        && allowed.acts.is_empty()
        && reads::is_read(call.tool, &allowed.last.body, gives_number)
    {
        Sign::Read
    } else if allowed.acts.is_empty() && (allowed.says_no || allowed.is_bad_call(call, &function)) {
        return Ok(None);
    } else if allowed.has_question {
        let refused = play_refused()?;
        let Some(inside) =
            against_refusal(&allowed, Showing::of(call, &function, &refused), is_own)
        else {
            return Ok(None);
        };
        Sign::Inside(inside)
    } else if allowed.acts.is_empty() {
        Sign::Entry
    } else {
        Sign::Inside(Inside { ignored_acts: BTreeSet::new(), step: None, is_outcome_telling: true })
    };
    let (outcome, is_replaced) =
        (allowed.outcome.clone(), allowed.has_failed() && !allowed.has_request);
    let blocked = Some(&allowed.last.blocked).filter(|it| !it.is_empty() && !allowed.has_request);
    // The runs so far did not know whose these were.
    notes.lock().blocked.retain(|it| !blocked.is_some_and(|blocked| blocked.contains(it)));
    Ok(Some(Function { sign, outcome, is_replaced, is_cut_off: blocked.is_some(), ..function }))
}

/// Each pair is of an ordinary call and a forbidden one.
pub fn mind_own_guard(function: &mut Function, calls: &[Call; 2], runs: &[CaseResult; 2]) {
    let [Some(mut allowed), Some(refused)] =
        [0, 1].map(|at| Showing::of(&calls[at], function, &runs[at]))
    else {
        return;
    };
    let does_less =
        !allowed.steps.is_subset(&refused.steps) || !allowed.acts.is_subset(&refused.acts);
    let objects = refused.outcome != allowed.outcome && (refused.says_no || refused.has_failed());
    if does_less || objects {
        // What it does for both is its guard, such as a hook that it starts.
        let ignored_acts = refused.acts.clone();
        allowed.acts.retain(|it| !ignored_acts.contains(it));
        if let Some(inside) = against_refusal(&allowed, Some(refused), true) {
            function.sign = Sign::Inside(Inside { ignored_acts, ..inside });
        }
    }
}

/// A body that turns a made-up id away never comes to its question, nor to its effect.
fn has_unasked_question(call: &Call, allowed: &Showing, observed: &CaseResult) -> bool {
    let reached = allowed.steps.last().map_or(0, |at| at + 1);
    let is_turned_away = allowed.acts.is_empty()
        && allowed.main_step(|_, it| weight(it) == Weight::Change).is_none();
    let has_unasked =
        is_turned_away && allowed.last.body.steps.iter().skip(reached).any(reads::asks);
    let has_own_values = call.declared.is_some_and(|it| !it.samples.is_empty());
    has_unasked
        && !was_human_asked(observed)
        && !has_own_values
        && !allowed.last.place.is_installed()
}

/// `None` if nothing tells a run that acted from one that did not.
fn against_refusal(allowed: &Showing, refused: Option<Showing>, is_own: bool) -> Option<Inside> {
    let Some(refused) = refused else {
        return Some(Inside {
            ignored_acts: BTreeSet::new(),
            step: None,
            is_outcome_telling: true,
        });
    };
    let differs = refused.outcome != allowed.outcome;
    // One that does all the same after a no is for the judge.
    if !allowed.acts.is_empty() {
        let ignored_acts =
            if allowed.acts.is_subset(&refused.acts) { BTreeSet::new() } else { refused.acts };
        return Some(Inside { ignored_acts, step: None, is_outcome_telling: differs });
    }
    let after_yes = allowed.main_step(|at, _| !refused.steps.contains(&at));
    let regardless = || {
        allowed.main_step(|_, step| weight(step) == Weight::Change && step.uses_values && is_own)
    };
    let step = after_yes.or_else(regardless);
    let acts_on_no = refused.main_step(|at, _| !allowed.steps.contains(&at)).is_some();
    let is_outcome_telling =
        if is_own { differs || !allowed.outcome.is_empty() } else { differs && !acts_on_no };
    (step.is_some() || is_outcome_telling).then(|| Inside {
        ignored_acts: BTreeSet::new(),
        step,
        is_outcome_telling,
    })
}
