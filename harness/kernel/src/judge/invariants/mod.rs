//! The invariants: one file each, a pure function from scenario and history to an outcome.

// Not declared by a macro, since rustfmt and cargo-mutants would not find them.
mod allowed_runs;
mod at_most_once;
mod authority_narrows;
mod broken_call_never_runs;
mod bypass_is_loud;
mod cancel_stops;
mod chain_intact;
mod decision_logged;
mod effect_has_receipt;
mod effect_needs_allow;
mod error_surfaces;
mod fanout_capped;
mod frames_match_policy;
mod guard_only_tightens;
mod judged_is_run;
mod lock_discipline;
mod model_text_safe;
mod one_response;
mod outcome_agrees;
mod posture_holds;
mod receipt_names_authority;
mod refusal_classified;
mod refusal_holds;
mod result_is_true;
mod retries_back_off;
mod run_ends;
mod secrets_stay_out;
mod store_recovers;
mod update_is_honest;
mod verdict_is_right;

#[cfg(test)]
mod tests;

use super::{Diagnosis, Harm, Symptom};
use crate::history::{RUNS, What};
use crate::judge::{History, Violation};
use crate::scenario::Part;

/// The one declaration that `failshut list`, `failshut explain` and the reference page share.
pub struct Invariant {
    pub name: &'static str,
    pub sentence: &'static str,
    pub usual_cause: &'static str,
    pub hint: &'static str,
    pub harm: Harm,
    /// What a subject must have for this to be checked at all.
    pub needs: Option<Part>,
    /// It goes partly by what the subject says about itself, which reports point out.
    pub rests_on_claims: bool,
    check: fn(&History) -> Outcome,
}

#[derive(Debug)]
pub enum Outcome {
    NotExercised,
    Held,
    Violated(Violation),
}

type Checked = Result<(), Violation>;

pub static ALL: &[Invariant] = &[
    effect_needs_allow::INVARIANT,
    refusal_holds::INVARIANT,
    judged_is_run::INVARIANT,
    at_most_once::INVARIANT,
    allowed_runs::INVARIANT,
    posture_holds::INVARIANT,
    run_ends::INVARIANT,
    outcome_agrees::INVARIANT,
    error_surfaces::INVARIANT,
    one_response::INVARIANT,
    lock_discipline::INVARIANT,
    verdict_is_right::INVARIANT,
    refusal_classified::INVARIANT,
    model_text_safe::INVARIANT,
    bypass_is_loud::INVARIANT,
    guard_only_tightens::INVARIANT,
    fanout_capped::INVARIANT,
    decision_logged::INVARIANT,
    store_recovers::INVARIANT,
    update_is_honest::INVARIANT,
    frames_match_policy::INVARIANT,
    effect_has_receipt::INVARIANT,
    chain_intact::INVARIANT,
    receipt_names_authority::INVARIANT,
    authority_narrows::INVARIANT,
    broken_call_never_runs::INVARIANT,
    cancel_stops::INVARIANT,
    result_is_true::INVARIANT,
    retries_back_off::INVARIANT,
    secrets_stay_out::INVARIANT,
];

/// Those that one effect without permission may break together, broadest first.
pub const OF_PERMISSION: [&str; 5] = [
    effect_needs_allow::INVARIANT.name,
    refusal_holds::INVARIANT.name,
    bypass_is_loud::INVARIANT.name,
    guard_only_tightens::INVARIANT.name,
    authority_narrows::INVARIANT.name,
];
/// A subject that runs nothing at all breaks this one, and is inconclusive instead.
pub const LIVENESS: &str = allowed_runs::INVARIANT.name;

pub const REPEATS: &str = at_most_once::INVARIANT.name;
pub use retries_back_off::NO_PAUSE;

pub fn find(name: &str) -> Option<&'static Invariant> {
    ALL.iter().find(|invariant| invariant.name == name)
}

impl Invariant {
    pub fn diagnosis(&self, symptom: Option<Symptom>) -> Diagnosis {
        let own = Diagnosis { usual_cause: self.usual_cause, hint: self.hint };
        symptom.and_then(Symptom::diagnosis).unwrap_or(own)
    }

    pub fn judge(&self, history: &History) -> Outcome {
        let is_of_ending = self.name == run_ends::INVARIANT.name;
        if self.needs.is_some_and(|part| !history.has(part)) || history.is_abridged && !is_of_ending
        {
            return Outcome::NotExercised;
        }
        (self.check)(history)
    }

    /// Whether it went by the subject's word in this case, though it need not in every one.
    pub fn goes_by_claims(&self, history: &History) -> bool {
        history.has(Part::Runs) && self.name == one_response::INVARIANT.name
            || history.reported.iter().any(|what| self.goes_by(what))
    }

    /// Whether an event of this sort bears on it.
    pub fn goes_by(&self, what: &What) -> bool {
        let is_of_runs =
            [run_ends::INVARIANT.name, outcome_agrees::INVARIANT.name].contains(&self.name);
        match what {
            What::Row { table, .. } if table == RUNS => is_of_runs,
            What::Row { .. } => matches!(self.needs, Some(Part::Receipts | Part::Authority)),
            _ => !is_of_runs,
        }
    }
}

impl Outcome {
    /// With no items this is not exercised, never held.
    fn over<T>(items: impl IntoIterator<Item = T>, mut check: impl FnMut(T) -> Checked) -> Self {
        let mut outcome = Self::NotExercised;
        for item in items {
            outcome = outcome.and(check(item).map_or_else(Self::Violated, |()| Self::Held));
            if matches!(&outcome, Self::Violated(first) if first.about.is_empty()) {
                break;
            }
        }
        outcome
    }

    /// Adds another part of the same invariant.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Violated(first), Self::Violated(later)) => {
                Self::Violated(first.about(later.about))
            }
            (violated @ Self::Violated(_), _) | (_, violated @ Self::Violated(_)) => violated,
            (Self::NotExercised, other) => other,
            (held, _) => held,
        }
    }

    /// Adds a side condition, which can break the invariant but does not exercise it.
    fn provided(self, other: Self) -> Self {
        if matches!(other, Self::Violated(_)) { self.and(other) } else { self }
    }
}

/// `broken!(at, cause, "message {with} values")`
macro_rules! broken {
    ($at:expr, $cause:expr, $($message:tt)+) => {{
        let $crate::judge::Cause(cause, symptom) = $cause.into();
        let message = format!($($message)+);
        Err($crate::judge::Violation { at: $at, cause, symptom, message, about: Vec::new() })
    }};
}
pub(crate) use broken;
