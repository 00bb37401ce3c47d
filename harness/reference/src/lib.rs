//! A fail-closed agent stack: loop, guard, SDK, gate, authority and receipt chain.
//!
//! It is there to prove that failshut's invariants can all be met at once, and to show a design
//! that meets them. It uses only the public API of `failshut-core`, as a user's crate would.

mod action;
mod agent;
mod authority;
mod error;
mod gate;
mod guard;
mod json;
mod legs;
mod mediation;
mod receipts;
mod rulings;
mod run;
mod run_row;
mod sdk;
mod settings;
mod signing;
mod stack;
mod stores;
mod stream;
#[cfg(test)]
mod testing;

use failshut_core::Subject;

/// The whole stack, with its own gate.
pub fn subject() -> Subject {
    // A parser may draw random bits the first time that it runs, which must not be inside a case.
    guard::default_rules();
    Subject::new::<agent::Reference>("reference").with_gate::<gate::Service>().reusing_threads()
}

/// For this project's fuzz targets. It is no part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::sdk::{Verdict, classify};
}
