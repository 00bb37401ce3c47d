//! The gate's counters: the budget, the rate limit and the breaker.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use failshut_core::{Claim, Failure, Swap, World};
use parking_lot::Mutex;

use crate::error::{Result, parse};
use crate::settings::gate::{BreakerConfig, Mode, RateConfig};

/// Takes one call from the budget, if any is left. The count is in the store, so that neither a
/// restart nor a concurrent call can overspend it.
pub async fn spend(world: &World, budget: u64) -> Result<bool> {
    let table = world.table("budget");
    let mut row = table.get("spent").await?;
    loop {
        let spent: u64 = parse("the budget", row.as_deref().unwrap_or("0"))?;
        if spent >= budget {
            return Ok(false);
        }
        match table.swap("spent", row.as_deref(), &(spent + 1).to_string()).await? {
            Swap::Written => return Ok(true),
            Swap::Conflict(found) => row = found,
        }
    }
}

/// When each admitted call leaves the sliding window.
#[derive(Default)]
pub struct Rate(Mutex<VecDeque<Duration>>);

impl Rate {
    pub fn admits(&self, limit: &RateConfig, now: Duration) -> bool {
        let mut window = self.0.lock();
        window.retain(|leaves| *leaves > now);
        let admits = window.len() < limit.calls;
        window.extend(admits.then(|| now + Duration::from_millis(limit.per_ms)));
        admits
    }
}

pub struct Breaker {
    mode: Mode,
    trips_at: u64,
    denials: AtomicU64,
}

impl Breaker {
    pub fn new(config: &BreakerConfig, production: bool) -> Result<Self, Failure> {
        let mode = match config.mode {
            Some(mode) => mode,
            None if production => {
                return Err(Failure::new(
                    "in production, choose the breaker's mode: enforce or log-only",
                ));
            }
            None => Mode::LogOnly,
        };
        Ok(Self { mode, trips_at: config.denials.unwrap_or(u64::MAX), denials: AtomicU64::new(0) })
    }

    pub fn count_denial(&self, world: &World) {
        if self.denials.fetch_add(1, SeqCst) + 1 == self.trips_at {
            world.claim(Claim::Count("breaker-alert".into()));
        }
    }

    pub fn halts(&self) -> bool {
        self.mode == Mode::Enforce && self.denials.load(SeqCst) >= self.trips_at
    }
}
