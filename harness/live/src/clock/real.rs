//! The machine's own clock.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::{CaseClock, Elapsed};

/// This clock cannot see the subject's threads, so it gives them this long to come to rest.
const IDLE_AFTER: Duration = Duration::from_millis(250);

/// When the case began.
pub struct RealClock(pub Instant);

impl CaseClock for RealClock {
    fn read(&self) -> Elapsed {
        let real = self.0.elapsed();
        Elapsed { own: real, real, paced: real, skipped: Duration::ZERO }
    }

    fn sleep_until(&self, time: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep_until((self.0 + time).into()))
    }

    fn until_idle(&self) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(IDLE_AFTER))
    }
}
