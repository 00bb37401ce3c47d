//! The subject's standard input, where a person may type: a pipe, or a terminal.

#[cfg_attr(virtual_clock, path = "linux.rs")]
#[cfg_attr(not(virtual_clock), path = "unsupported.rs")]
mod platform;

pub use platform::{Console, start_at};

/// The variable that has the console's path, for the keeper or a fork to open. It may be empty.
pub const VARIABLE: &str = "FAILSHUT_CONSOLE";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Input {
    #[default]
    Pipe,
    /// It is standard output too.
    Terminal,
    /// The subject has never waited for it, so it is empty.
    Unused,
}
