//! Counts the calls in flight under each fan-out limit.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// By the tool that a limit names. Each call in flight holds one reference to its counter.
#[derive(Default)]
pub struct Slots(Mutex<BTreeMap<Option<String>, Arc<()>>>);

/// Given back when dropped, so also when a call throws or is cancelled.
pub struct Slot {
    _in_flight: Arc<()>,
}

impl Slots {
    /// Checks and takes in one step.
    pub fn take(&self, tool: Option<String>, cap: usize) -> Option<Slot> {
        let mut counters = self.0.lock();
        let counter = counters.entry(tool).or_default();
        let in_flight = Arc::strong_count(counter) - 1;
        (in_flight < cap).then(|| Slot { _in_flight: counter.clone() })
    }
}
