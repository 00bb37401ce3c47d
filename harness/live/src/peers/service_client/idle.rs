//! How long a service must be quiet before its client goes on, or it is stopped.

use std::time::Duration;

use crate::clock::Elapsed;
use crate::config::{IDLE_AFTER, IDLE_AFTER_ACCEPTING};

const HOUR: Duration = Duration::from_secs(3600);
/// A service that spins never lets its clock jump.
const BUSY_MAX: Duration = Duration::from_secs(5);

/// Either of the two is enough.
#[derive(Clone, Copy)]
pub struct Quiet {
    pub own: Duration,
    /// Where the clock has to run at its real pace.
    paced: Duration,
}

impl Quiet {
    /// `works_on` is for a service that has not said that it is done. `given` is the user's own time.
    pub fn before_stop(works_on: bool, given: Option<Duration>) -> Self {
        let paced = if works_on { IDLE_AFTER_ACCEPTING } else { IDLE_AFTER };
        Self { own: given.unwrap_or(HOUR), paced: given.unwrap_or(paced) }
    }

    /// It is short, so that whatever the service remembers of the last request is still fresh.
    pub fn before_next_request(works_on: bool) -> Self {
        let own = Duration::from_millis(if works_on { 5000 } else { 1 });
        Self { own, paced: own.min(IDLE_AFTER) }
    }

    pub fn is_reached_by(self, time: Elapsed) -> bool {
        let busy = time.real.saturating_sub(time.paced);
        time.own >= self.own || time.paced >= self.paced || busy >= BUSY_MAX.max(self.paced)
    }
}
