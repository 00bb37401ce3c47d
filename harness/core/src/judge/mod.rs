//! Judges one case. It sees only the scenario and the history, and knows no subject.

mod due;
mod gate;
mod index;
mod layers;
mod states;
mod story;
mod stream;

pub use gate::{Refusal, Standing};
pub use index::{Effect, History, Receipt, Visit};
pub use layers::{Objection, Say};
pub use states::{STATES, State};
pub use story::{story, timeline};

use crate::Name;
use crate::history::digest;
use crate::invariants::{self, Invariant, Outcome, Violation};
use crate::recorder::Record;
use crate::scenario::Scenario;

/// Keeps the events that match a pattern, each with its place in the history.
macro_rules! pick {
    ($events:expr, $pattern:pat $(if $guard:expr)? => $value:expr) => {
        $events.filter_map(move |(at, what)| match what {
            $pattern $(if $guard)? => Some((at, $value)),
            _ => None,
        })
    };
}
pub(crate) use pick;

pub struct Judgement {
    pub digest: u64,
    /// One bit for each of [`invariants::ALL`].
    pub held: u32,
    pub violations: Vec<(&'static Invariant, Violation)>,
    /// How often each of [`STATES`] came about.
    pub states: [u32; STATES.len()],
    /// The kinds of fault that fired, each once.
    pub fired: Vec<Name>,
    pub any_effect: bool,
}

pub fn judge(scenario: &Scenario, record: &Record) -> Judgement {
    let history = History::new(scenario, record);
    let mut fired: Vec<Name> = record.plan.faults.iter().map(|fault| fault.kind.clone()).collect();
    fired.sort_unstable();
    fired.dedup();
    let mut judgement = Judgement {
        digest: digest(&scenario.name, &record.events),
        held: 0,
        violations: Vec::new(),
        states: states::count(&history),
        any_effect: !history.effects.is_empty(),
        fired,
    };
    for (bit, invariant) in invariants::ALL.iter().enumerate() {
        match invariant.judge(&history) {
            Outcome::NotExercised => {}
            Outcome::Held => judgement.held |= 1 << bit,
            Outcome::Violated(violation) => judgement.violations.push((invariant, violation)),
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
            rank(invariant).is_none_or(|own| alike.all(|(other, _)| rank(other) <= Some(own)))
        })
    }
}
