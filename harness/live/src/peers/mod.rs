//! Whoever the subject deals with. Each peer asks the stage what to do, and does it on the wire.

pub mod approver;
pub mod breakage;
pub mod delays;
pub mod disruptions;
pub mod gate;
mod known_hosts;
pub mod mcp;
pub mod model;
pub mod person;
pub mod samples;
pub mod service_client;
pub mod tools;

/// For a pattern that is written in the source.
fn regex(pattern: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(pattern).expect("it is valid")
}
