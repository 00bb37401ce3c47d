//! The sandbox in which a subject runs, so that it touches nothing real. `docs/sandbox.md` says what
//! it stops, and `linux/mod.rs` how.

#[cfg_attr(sandbox, path = "linux/mod.rs")]
#[cfg_attr(not(sandbox), path = "unsupported.rs")]
mod platform;

use std::io;
use std::sync::Arc;

pub use platform::{enter_if_asked, init_if_asked};

use super::machine::{Machine, RealMachine, Shared};
use super::scratch::Scratch;
use crate::config::Policy;
use crate::config::environment::{GOOGLE_ACCOUNT, SHARED_FOLDER};

/// The variable that tells a keeper which sandbox to enter.
pub const ENTRY_VARIABLE: &str = "FAILSHUT_SANDBOX";
/// Where a sandbox shows the files that failshut has for it, such as the clock's.
pub const OWN_FOLDER: &str = "/dev/failshut";

/// Opens one machine after another.
pub type Machines = Box<dyn Fn() -> io::Result<Arc<dyn Machine>> + Send + Sync>;

pub fn machines(
    policy: &Policy,
    runtime: tokio::runtime::Handle,
) -> io::Result<(Machines, Arc<Shared>)> {
    let scratch = Scratch::new()
        .map_err(|error| io::Error::other(format!("cannot make a scratch folder: {error}")))?;
    let folder = tempfile::tempdir_in(scratch.path())?;
    let seen_as = if policy.is_off { folder.path().into() } else { SHARED_FOLDER.into() };
    super::trust::write_bundle(folder.path(), policy)?;
    super::watchers::write_files(folder.path())?;
    std::fs::write(folder.path().join(GOOGLE_ACCOUNT.0), GOOGLE_ACCOUNT.1)?;
    let (is_sealed, hosts) = (policy.is_sealed(), Default::default());
    let shared = Arc::new(Shared { folder, seen_as, is_sealed, hosts, scratch });
    let real = Arc::new(RealMachine(shared.clone()));
    match policy.is_off {
        true => Ok((Box::new(move || Ok(real.clone())), shared)),
        false => Ok((platform::sandboxes(policy, shared.clone(), runtime)?, shared)),
    }
}

/// The error of a system that allows no sandbox.
fn refusal(why: impl std::fmt::Display, fixes: &[&str]) -> io::Error {
    let fixes: String = fixes.iter().map(|fix| format!("\n  {fix}")).collect();
    io::Error::other(format!(
        "this system allows no sandbox ({why}), so nothing was started.{fixes}\n  \
         To go without one, add --sandbox off. The tool calls that failshut makes up then reach real \
         files and servers."
    ))
}
