//! The virtual clock of one case, as the world uses it.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;
use std::thread::JoinHandle;
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;

use super::state::{Tally, VirtualClock, ns};
use super::timekeeper::Timekeeper;
use crate::clock::{CaseClock, Elapsed, ProcessTree};

/// So that a key or a measure that is taken from the clock differs from one request to the next.
const REQUEST_TAKES: Duration = Duration::from_millis(1);

struct Keeping(Arc<VirtualClock>, Option<JoinHandle<()>>);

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

    fn why_unused(&self, connections: usize) -> Option<String> {
        // A program that lacks the library may well start some that have it.
        let seen = self.page.connections().unsigned_abs() as usize;
        let is_mostly_unseen = seen == 0 || 2 * seen < connections;
        let why = match (is_mostly_unseen, self.page.has_met_go()) {
            (true, true) => "the subject is a Go program, which keeps its own time",
            (true, false) => {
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
