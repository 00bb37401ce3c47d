//! Tells calls apart for a subject that does not say which call a request is about.
//!
//! While a case runs, the [`Witness`] guesses, so that the stage can address faults and answer as
//! the scenario says. When it is over, each effect, question and receipt is tied to its call for
//! good. Where calls cannot be told apart, the tie is a sound one if any is. The [`Casting`] learns
//! the subject's calls from its clean controls.

mod casting;
mod effects;
mod fit;
mod habits;
mod ledger;
mod lives;
mod manner;
mod questions;
mod receipts;
mod settle;
mod tools;
mod transcript;
mod turns;
mod witness;

#[cfg(test)]
mod tests;

pub use casting::Casting;
pub use lives::{END_SITE, FILE_SITE, REPLY_SITE, REQUEST_SITE, START_SITE};
pub use settle::Settled;
pub use tools::{Approach, READ_SITE, Toil};
pub use transcript::Transcript;
pub use turns::{Offer, Spoken, SpokenCall, TEXT_SITE};
pub use witness::{Asking, Consulting, Witness};
