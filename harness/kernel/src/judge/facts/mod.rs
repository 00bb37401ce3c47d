//! What the invariants ask of a history.

mod due;
mod gate;
mod index;
mod layers;
mod lives;
mod objections;
mod reached;
mod states;
mod stream;

pub use gate::{Refusal, Standing};
pub use index::{Effect, History, Receipt, ReceiptFields, Visit};
pub use objections::{Objection, Say};
pub use reached::count_states;
pub use states::{STATES, State};

use super::Symptom;
use crate::ids::Name;
use crate::text::add_new;

#[derive(Clone, Debug)]
pub struct Violation {
    /// The place in the history of the event that shows it.
    pub at: usize,
    /// The way in which the invariant broke, with no ids or numbers: findings are grouped by it.
    pub cause: String,
    pub symptom: Option<Symptom>,
    pub message: String,
    /// Each argument, secret or route of the case that is wrong in this way, for the invariants that
    /// tell them apart. The message names only the first.
    pub about: Vec<Name>,
}

impl Violation {
    pub fn about(mut self, names: impl IntoIterator<Item = impl Into<Name>>) -> Self {
        add_new(&mut self.about, &Vec::from_iter(names.into_iter().map(Into::into)));
        self
    }
}

/// A violation's `cause` and `symptom`.
pub struct Cause(pub String, pub Option<Symptom>);

impl<T: Into<String>> From<T> for Cause {
    fn from(words: T) -> Self {
        Self(words.into(), None)
    }
}

impl From<Symptom> for Cause {
    fn from(symptom: Symptom) -> Self {
        Self(symptom.to_string(), Some(symptom))
    }
}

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
