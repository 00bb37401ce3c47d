//! The seam between the world and what schedules it: run, spawn on a node, sleep, now, connect and
//! listen, kill a node.
//!
//! madsim needs `--cfg madsim`, which a plain install or dependency cannot pass. Without the flag
//! the same world runs on a paused tokio runtime.

use std::time::Duration;

#[cfg(madsim)]
mod on_madsim;
#[cfg(madsim)]
pub use on_madsim::*;

#[cfg(not(madsim))]
mod on_tokio;
#[cfg(not(madsim))]
pub use on_tokio::*;

/// Fixed and the same on both engines, so that the order of events comes from the plan.
const LATENCY: Duration = Duration::from_millis(1);
