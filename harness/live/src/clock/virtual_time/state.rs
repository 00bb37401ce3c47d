//! What the world and the timekeeper share of one case's clock.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::page::Page;
use super::turns::Turns;

pub struct VirtualClock {
    pub page: Arc<Page>,
    pub turns: Turns,
    pub tally: Mutex<Tally>,
    /// How many requests have only partly arrived.
    pub transfers: AtomicUsize,
    /// It tells the timekeeper to stop. There is one at a time.
    pub is_over: AtomicBool,
    /// Those who wait for the subject to be idle. Dropping a sender wakes its waiter.
    pub idlers: Mutex<Vec<oneshot::Sender<()>>>,
    /// The world's own waits, by when they are due.
    pub waits: Mutex<BTreeMap<i64, Vec<oneshot::Sender<()>>>>,
    pub began: Instant,
    pub began_ns: i64,
}

#[derive(Default)]
pub struct Tally {
    pub paced: Duration,
    pub skipped: Duration,
    /// The processor time that the subject has used since its last request.
    pub worked: Duration,
    /// When it last dealt with someone other than the world, if that was after its last request.
    pub went_outside: Option<Instant>,
    /// Since when a service has been quiet, and how many jumps that has taken.
    pub striding: Option<(i64, u32)>,
    /// Why its threads cannot be looked at.
    pub blindness: Option<String>,
}

pub fn ns(time: Duration) -> i64 {
    time.as_nanos().try_into().unwrap_or(i64::MAX)
}

impl VirtualClock {
    pub fn new(page: Arc<Page>) -> io::Result<Self> {
        Ok(Self {
            turns: Turns::new()?,
            tally: Mutex::default(),
            transfers: 0.into(),
            is_over: false.into(),
            idlers: Mutex::default(),
            waits: Mutex::default(),
            began: Instant::now(),
            began_ns: page.now_ns(),
            page,
        })
    }

    /// When the first of the world's waits is due.
    pub fn next_due_ns(&self) -> Option<i64> {
        let mut waits = self.waits.lock();
        waits.retain(|_, waiters| {
            waiters.retain(|waiter| !waiter.is_closed());
            !waiters.is_empty()
        });
        waits.keys().next().copied()
    }

    pub fn end_due_waits(&self) {
        let (now, mut waits) = (self.page.now_ns(), self.waits.lock());
        while let Some(due) = waits.first_entry().filter(|first| *first.key() <= now) {
            // Dropping a sender wakes its waiter.
            due.remove();
        }
    }
}
