//! What failshut's simulator and its runner of real programs share. It starts no process and opens
//! no socket.
//!
//! **This crate promises nothing: any release may change any of it.** Depend on `failshut-core`.

pub mod attribution;
pub mod dialect;
pub mod fault;
pub mod files;
pub mod generate;
pub mod history;
pub mod http;
pub mod ids;
pub mod input;
pub mod judge;
pub mod last_words;
pub mod report;
pub mod scenario;
pub mod search;
pub mod secrets;
pub mod stage;
pub mod text;
