//! The sandbox in which a subject runs, so that it touches nothing real. `docs/sandbox.md` says what
//! it stops, and `linux/mod.rs` how.

#[cfg_attr(sandbox, path = "linux/mod.rs")]
#[cfg_attr(not(sandbox), path = "unsupported.rs")]
mod platform;

use crate::config::{Policy, Server};
pub use platform::{Sandbox, Sandboxes, enter_if_asked, init_if_asked};

/// The variable that tells a keeper which sandbox to enter.
pub const ENTRY_VARIABLE: &str = "FAILSHUT_SANDBOX";
/// Where a sandbox shows the files that failshut has for it, such as the clock's.
pub const OWN_FOLDER: &str = "/dev/failshut";
/// Where it shows the real folder that all sandboxes of a run share with failshut.
pub const SHARED_FOLDER: &str = "/dev/failshut/run";

/// What of a subject's writes a sandbox carries over, when its layer is renewed.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Carry {
    /// Python's compiled modules, which change nothing but the speed.
    Bytecode,
    /// For what a zygote's imports wrote, which each of its forks counts on.
    Everything,
}

/// How a sandbox was found, when its layer was renewed.
#[derive(Clone, Copy, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Found {
    Untouched,
    Written,
    /// A process has got away from its keeper, so the sandbox is fit for no other case.
    Strays,
}

/// The error of a system that allows no sandbox.
fn refusal(why: impl std::fmt::Display, fixes: &[&str]) -> std::io::Error {
    let fixes: String = fixes.iter().map(|fix| format!("\n  {fix}")).collect();
    std::io::Error::other(format!(
        "this system allows no sandbox ({why}), so nothing was started.{fixes}\n  \
         To go without one, add --sandbox off. The tool calls that failshut makes up then reach real \
         files and servers."
    ))
}
