//! The machine's own clock.

use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;

use super::{CaseClock, Reading};

/// When the case began.
pub struct RealClock(pub Instant);

impl CaseClock for RealClock {
    fn read(&self) -> Reading {
        let real = self.0.elapsed();
        Reading { own: real, real, paced: real, skipped: Duration::ZERO }
    }

    fn sleep_until(&self, time: Duration) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep_until((self.0 + time).into()))
    }
}
