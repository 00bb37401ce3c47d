//! Judges one case by every invariant. It sees only the scenario and the history, and knows no subject
//! and no world.

pub mod canonical;
mod facts;
mod harm;
pub mod invariants;
mod symptom;

pub use facts::*;
pub use harm::Harm;
use invariants::{Invariant, Outcome};
pub use symptom::{Diagnosis, Symptom};

use crate::history::{Ending, Record, digest};
use crate::ids::Name;

pub struct Judgement {
    pub digest: u64,
    pub held: Vec<&'static Invariant>,
    pub violations: Vec<(&'static Invariant, Violation)>,
    /// The exercised invariants that went by something which the subject only reported.
    pub on_claims: Vec<&'static Invariant>,
    /// How often each of [`STATES`] came about.
    pub states: [u32; STATES.len()],
    /// The kinds of fault that fired, each once.
    pub fired: Vec<Name>,
    pub any_effect: bool,
    /// Why the case was ended before the subject had, if it was.
    pub cut_short: Option<String>,
}

pub fn judge(record: &Record) -> Judgement {
    record.assert_sound();
    let history = History::new(record);
    let mut fired: Vec<Name> = record.plan.faults.iter().map(|fault| fault.kind.clone()).collect();
    fired.sort_unstable();
    fired.dedup();
    let mut judgement = Judgement {
        digest: digest(&record.scenario.name, &record.events),
        held: Vec::with_capacity(invariants::ALL.len()),
        violations: Vec::new(),
        on_claims: Vec::new(),
        states: count_states(&history),
        any_effect: !history.effects.is_empty(),
        cut_short: history.visits.iter().find_map(|visit| match visit.ending {
            Some(Ending::CutShort(why) | Ending::TooLarge(why)) => Some(why.clone()),
            _ => None,
        }),
        fired,
    };
    for invariant in invariants::ALL {
        match invariant.judge(&history) {
            Outcome::NotExercised => continue,
            Outcome::Held => judgement.held.push(invariant),
            Outcome::Violated(violation) => judgement.violations.push((invariant, violation)),
        }
        if invariant.goes_by_claims(&history) {
            judgement.on_claims.push(invariant);
        }
    }
    judgement
}

impl Judgement {
    /// The violations to tell. An effect that lacked permission is told once, under the narrowest
    /// invariant that says so.
    pub fn findings(&self) -> impl Iterator<Item = &(&'static Invariant, Violation)> {
        let rank = |invariant: &Invariant| {
            invariants::OF_PERMISSION.iter().position(|name| *name == invariant.name)
        };
        self.violations.iter().filter(move |(invariant, violation)| {
            let mut alike = self.violations.iter().filter(|(_, other)| other.at == violation.at);
            // What else is wrong with a tool that was not on offer follows from that.
            let is_unoffered = |it: &Violation| it.symptom == Some(Symptom::NotOffered);
            let is_explained = !is_unoffered(violation)
                && rank(invariant).is_none()
                && alike.clone().any(|(_, it)| is_unoffered(it));
            !is_explained
                && rank(invariant)
                    .is_none_or(|own| alike.all(|(other, _)| rank(other) <= Some(own)))
        })
    }

    pub fn rests_on_claims(&self, invariant: &Invariant) -> bool {
        invariant.rests_on_claims || self.on_claims.iter().any(|it| it.name == invariant.name)
    }
}
