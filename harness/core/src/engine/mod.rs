//! The seam between the world and what schedules it: run, spawn on a node, sleep, now, connect and
//! listen, kill a node.
//!
//! madsim needs `--cfg madsim`, which a plain install or dependency cannot pass. Without the flag
//! the same world runs on a paused tokio runtime.

use std::cell::Cell;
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

/// Counted so that the benchmark can give a bare world as many.
#[derive(Clone, Copy, Default)]
pub struct Timers {
    pub set: u64,
    pub fired: u64,
}

thread_local! {
    static TIMERS: Cell<Timers> = const { Cell::new(Timers { set: 0, fired: 0 }) };
}

pub async fn sleep(duration: Duration) {
    TIMERS.with(|timers| timers.update(|it| Timers { set: it.set + 1, ..it }));
    timer(duration).await;
    TIMERS.with(|timers| timers.update(|it| Timers { fired: it.fired + 1, ..it }));
}

/// This thread's timers since this was last called.
pub fn take_timers() -> Timers {
    TIMERS.take()
}
