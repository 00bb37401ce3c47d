//! What the invariants ask of a history. It sees only the scenario and the history, and knows no
//! subject and no world.

mod due;
mod gate;
mod index;
mod layers;
mod lives;
mod states;
mod story;
mod stream;

pub use gate::{Refusal, Standing};
pub use index::{Effect, History, Receipt, ReceiptFields, Visit};
pub use layers::{Objection, Say};
pub use states::{STATES, State, count_states};
pub use story::{story, timeline};

/// The cause for which a story marks how the question and the effect differ.
pub const NOT_JUDGED: &str = "not what was judged";

#[derive(Clone, Debug)]
pub struct Violation {
    /// The place in the history of the event that shows it.
    pub at: usize,
    /// The way in which the invariant broke, with no ids or numbers: findings are grouped by it.
    pub cause: String,
    pub message: String,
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
