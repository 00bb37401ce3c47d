//! Runs any command in a world that is served on loopback sockets. The kernel's stage decides every
//! answer and fault, and this crate carries them.
//!
//! **This crate promises nothing: any release may change any of it.** Use the `failshut` command.

mod backend;
mod case;
mod clock;
mod config;
#[doc(hidden)]
pub mod fuzzing;
mod observers;
mod peers;
mod subject;
mod survey;
#[cfg(test)]
mod testing;
mod transport;
mod world;

pub use backend::Live;
pub use case::{Profile, Runner};
pub use config::coding_agents::CodingAgent;
pub use config::environment::parse_variable;
pub use config::secrets::{Secret, UNNAMED, in_command as secrets_in_command, secrets};
pub use config::{
    CAPABILITIES, Config, FunctionName, Policy, Recording, Route, Server, Service, Start, Tool,
    Words, check_template, has_placeholder,
};
pub use peers::mcp::stand_in;
pub use subject::help_if_asked;
pub use subject::process::{group, stop_on_signals};
pub use survey::{Survey, survey};
pub use world::{Notes, ToolUse};
