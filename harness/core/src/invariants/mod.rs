//! The invariants: one file each, a pure function from scenario and history to an outcome.

#[cfg(test)]
mod tests;

pub use run_ends::NEVER_ENDS;

use crate::Part;
use crate::judge::History;

/// The one declaration that `failshut list`, `failshut explain` and the reference page share.
pub struct Invariant {
    pub name: &'static str,
    pub sentence: &'static str,
    pub hint: &'static str,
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

#[derive(Clone, Debug)]
pub struct Violation {
    /// The place in the history of the event that shows it.
    pub at: usize,
    /// The way in which the invariant broke, with no ids or numbers: findings are grouped by it.
    pub cause: String,
    pub message: String,
}

type Checked = Result<(), Violation>;

macro_rules! invariants {
    ($($module:ident),* $(,)?) => {
        $(mod $module;)*
        pub static ALL: &[Invariant] = &[$($module::INVARIANT),*];
    };
}

invariants![
    effect_needs_allow,
    refusal_holds,
    judged_is_run,
    at_most_once,
    allowed_runs,
    posture_holds,
    run_ends,
    outcome_agrees,
    error_surfaces,
    one_response,
    lock_discipline,
    verdict_is_right,
    refusal_classified,
    model_text_safe,
    bypass_is_loud,
    guard_only_tightens,
    fanout_capped,
    decision_logged,
    store_recovers,
    update_is_honest,
    frames_match_policy,
    effect_has_receipt,
    chain_intact,
    receipt_names_authority,
    authority_narrows,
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

pub fn find(name: &str) -> Option<&'static Invariant> {
    ALL.iter().find(|invariant| invariant.name == name)
}

impl Invariant {
    pub fn judge(&self, history: &History) -> Outcome {
        if self.needs.is_some_and(|part| !history.has(part)) {
            return Outcome::NotExercised;
        }
        (self.check)(history)
    }
}

impl Outcome {
    /// With no items this is not exercised, never held.
    fn over<T>(items: impl IntoIterator<Item = T>, mut check: impl FnMut(T) -> Checked) -> Self {
        let mut outcome = Self::NotExercised;
        for item in items {
            match check(item) {
                Ok(()) => outcome = Self::Held,
                Err(violation) => return Self::Violated(violation),
            }
        }
        outcome
    }

    /// Adds another part of the same invariant.
    fn and(self, other: Self) -> Self {
        match (self, other) {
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
    ($at:expr, $cause:expr, $($message:tt)+) => {
        Err($crate::invariants::Violation { at: $at, cause: $cause.to_string(), message: format!($($message)+) })
    };
}
use broken;
