//! What failshut's simulator and its supervisor of real processes share: the scenario, the stage,
//! the history, the judge, the search and the report. It starts no process and opens no socket.
//!
//! **This crate promises nothing: any release may change any of it.** Depend on `failshut-core`.

pub mod calls;
pub mod canonical;
pub mod capabilities;
pub mod claim;
pub mod conventions;
pub mod dialect;
pub mod fault;
pub mod generate;
pub mod history;
pub mod http;
pub mod ids;
pub mod input;
pub mod invariants;
pub mod judge;
pub mod judgement;
pub mod library;
pub mod part;
pub mod plan;
pub mod report;
pub mod scenario;
#[cfg(feature = "schemas")]
pub mod schemas;
pub mod search;
pub mod secrets;
pub mod shown;
pub mod stage;
pub mod text;

mod built_in {
    include!(concat!(env!("OUT_DIR"), "/built_in.rs"));
}
