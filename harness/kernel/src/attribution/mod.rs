//! Tells calls apart for a subject that does not say which call a request is about.
//!
//! While a case runs, the [`Recorder`] guesses, so that the stage can address faults and answer as the
//! scenario says. It leaves a [`RawHistory`]. From that alone, [`attribute`] ties each effect, question
//! and receipt to its call for good. Where calls cannot be told apart, the tie is a sound one if any
//! is. The [`CallProfile`] is what the clean controls show of the subject's calls.

mod doubt;
mod log;
mod matching;
mod payload;
mod profile;
mod recorder;

#[cfg(test)]
mod tests;

pub use doubt::{Doubt, Fact};
pub use log::RawHistory;
pub use matching::{Attributed, attribute};
pub use payload::*;
pub use profile::{CallProfile, Names, is_any_tool_name};
pub use recorder::*;
