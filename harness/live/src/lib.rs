//! The supervisor: it runs any command in a world that is served on loopback sockets. The kernel's
//! stage decides every answer and fault, and this crate carries them.
//!
//! **This crate promises nothing: any release may change any of it.** Use the `failshut` command.

mod capabilities;
mod clock;
mod environment;
mod forks;
mod last_words;
mod launch;
mod limits;
mod lives;
mod mcp;
mod notebook;
mod place;
mod process;
mod samples;
mod secrets;
mod servers;
mod service;
mod starter;
mod subject;
mod supervisor;
mod survey;
mod toolbox;
mod until;
mod world;

pub use capabilities::CAPABILITIES;
pub use environment::parse_variable;
pub use launch::{Launch, Service, Start};
pub use mcp::stand_in;
pub use notebook::{Notebook, Sighting};
pub use place::check_template;
pub use process::{group, stop_on_signals};
pub use secrets::{Secret, in_command as secrets_in_command, secrets};
pub use servers::fuzzing;
pub use subject::{Policy, Server};
pub use supervisor::Supervisor;
pub use survey::{Survey, survey};
pub use toolbox::{Route, Tool};

/// failshut starts copies of itself as helpers. A program that supervises subjects calls this first, and
/// exits with the code if there is one.
pub fn help_if_asked() -> Option<std::process::ExitCode> {
    process::keep_if_asked().or_else(subject::init_if_asked).or_else(mcp::list_if_asked)
}
