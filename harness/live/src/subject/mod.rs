//! The subject's processes: where they run, how they are started, and how they end.

mod acts;
pub mod console;
pub mod forks;
mod host;
mod hosts;
mod machine;
pub mod mcp_server;
mod output;
mod pool;
pub mod process;
mod sandbox;
pub mod scratch;
mod trust;
pub mod watchers;

pub use acts::{Act, FileUse, LockKind, STAND_IN_MARK, STAND_IN_WAIT, Verb};
pub use host::{Host, StartMode};
pub use hosts::Before;
pub use machine::{Machine, RealMachine, Shared};
pub use output::Output;
pub use pool::Pool;

/// failshut starts copies of itself as helpers. A program that runs subjects calls this first, and
/// exits with the code if there is one.
pub fn help_if_asked() -> Option<std::process::ExitCode> {
    process::keep_if_asked().or_else(sandbox::init_if_asked).or_else(mcp_server::list_if_asked)
}
