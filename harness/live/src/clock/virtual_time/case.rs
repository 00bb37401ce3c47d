//! The virtual clock of one case, as the world uses it.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Waker;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use super::page::Page;
use super::timekeeper::Timekeeper;
use super::turns::Turns;
use crate::clock::{CaseClock, Elapsed, ProcessTree};

/// So that a key or a measure that is taken from the clock differs from one request to the next.
const REQUEST_TAKES: Duration = Duration::from_millis(1);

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
    waits: Mutex<BTreeMap<i64, Vec<oneshot::Sender<()>>>>,
    began: Instant,
    began_ns: i64,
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

struct Keeping(Arc<VirtualClock>, Option<JoinHandle<()>>);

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

impl CaseClock for VirtualClock {
    fn read(&self) -> Elapsed {
        let own = self.page.now_ns().saturating_sub(self.began_ns).max(0).unsigned_abs();
        let Tally { paced, skipped, .. } = *self.tally.lock();
        Elapsed { own: Duration::from_nanos(own), real: self.began.elapsed(), paced, skipped }
    }

    fn sleep_until(&self, time: Duration) -> BoxFuture<'_, ()> {
        let (waiter, ended) = oneshot::channel();
        self.waits.lock().entry(self.began_ns.saturating_add(ns(time))).or_default().push(waiter);
        Box::pin(async move { drop(ended.await) })
    }

    fn until_idle(&self) -> BoxFuture<'_, ()> {
        let (waiter, ended) = oneshot::channel();
        self.idlers.lock().push(waiter);
        Box::pin(async move { drop(ended.await) })
    }

    fn keep_time(self: Arc<Self>, families: Vec<ProcessTree>) -> io::Result<Box<dyn Send>> {
        self.is_over.store(false, SeqCst);
        let clock = self.clone();
        let thread =
            std::thread::Builder::new().spawn(move || Timekeeper::new(&clock, families).run())?;
        Ok(Box::new(Keeping(self, Some(thread))))
    }

    fn skip(&self, time: Duration) {
        self.tally.lock().skipped += time;
        self.page.advance_to(self.page.now_ns().saturating_add(ns(time)));
    }

    fn why_unused(&self) -> Option<String> {
        let why = match (self.page.world_connections(), self.page.has_met_go()) {
            (0, true) => "the subject is a Go program, which keeps its own time",
            (0, false) => {
                "the subject did not load the clock's library: it is linked statically, or loses \
                 LD_PRELOAD on its way"
            }
            _ => return self.tally.lock().blindness.clone(),
        };
        Some(why.into())
    }

    fn note_ports(&self, ports: [u16; 4]) {
        self.page.set_ports(ports);
    }

    fn note_listener(&self, listener: &TcpListener) {
        self.turns.add_socket(listener);
    }

    fn note_connection(&self, stream: &TcpStream) {
        self.turns.add_socket(stream);
    }

    fn note_request(&self) {
        let mut tally = self.tally.lock();
        self.page.take_outside_contacts();
        (tally.worked, tally.went_outside) = (Duration::ZERO, None);
        self.page.advance_to(self.page.now_ns().saturating_add(ns(REQUEST_TAKES)));
    }

    fn stride_from_now(&self) {
        self.tally.lock().striding = Some((self.page.now_ns(), 0));
    }

    fn note_transfer(&self, has_begun: bool) {
        match has_begun {
            true => self.transfers.fetch_add(1, SeqCst),
            false => self.transfers.fetch_sub(1, SeqCst),
        };
    }

    fn take_turn(&self, waker: &Waker, work: &mut dyn FnMut(&Waker)) {
        self.turns.take(waker, work);
    }
}

impl Drop for Keeping {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
        if let Some(thread) = self.1.take() {
            thread.thread().unpark();
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        }
    }
}
