//! The built-in scenarios and dialects, as text.
//!
//! **This crate promises nothing: any release may change any of it.** Depend on `failshut-core`.

/// Each file's name without its ending, and its text.
pub type Files = &'static [(&'static str, &'static str)];

/// The scenarios of one command.
pub struct Catalogue {
    pub command: &'static str,
    pub scenarios: Files,
}

pub const SIMULATED: Catalogue = Catalogue { command: "conformance", scenarios: SIMULATED_FILES };
pub const LIVE: Catalogue = Catalogue { command: "run", scenarios: LIVE_FILES };
pub const CATALOGUES: [Catalogue; 2] = [SIMULATED, LIVE];

include!(concat!(env!("OUT_DIR"), "/files.rs"));
