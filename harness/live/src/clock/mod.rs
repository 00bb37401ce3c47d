//! The time of one case: real, or virtual, which jumps over the subject's waits.

mod real;
mod until;
#[cfg_attr(virtual_clock, path = "virtual_time/mod.rs")]
#[cfg_attr(not(virtual_clock), path = "unsupported.rs")]
mod virtual_time;

use std::ops::Sub;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::future::BoxFuture;
pub use real::RealClock;
use tokio::net::{TcpListener, TcpStream};
pub use until::until;
pub use virtual_time::{Preload, SharedClock, awaits_input};

/// The variable by which the preloaded library finds its clock.
pub const PAGE_VARIABLE: &str = "FAILSHUT_CLOCK_PAGE";
/// The name of each case's state folder, by which the clock knows a wait for a lock in it.
pub const STATE_FOLDER: &str = "failshut-state";

/// How the name of the pipe begins that is a subject's standard input.
#[cfg_attr(not(virtual_clock), expect(dead_code))]
pub const INPUT_PIPE: &str = "failshut-input";
/// The bit in a socket's mode which says that failshut is at its other end.
#[cfg_attr(not(sandbox), expect(dead_code))]
pub const MARK_WORLD: u32 = 0o2000;

/// How long a case, or a part of it, has taken.
#[derive(Clone, Copy, Default)]
pub struct Elapsed {
    /// On the subject's own clock.
    pub own: Duration,
    pub real: Duration,
    /// Of the real time, how much the subject's clock had to follow.
    pub paced: Duration,
    /// Of its own time, how much was jumped over.
    pub skipped: Duration,
}

/// The processes whose waits a clock follows.
#[derive(Clone, Copy)]
#[cfg_attr(not(virtual_clock), expect(dead_code))]
pub struct ProcessTree {
    /// All its descendants are the subject's.
    pub keeper: u32,
    /// The keeper's child and the zygote that this is or has started. They are no part of the subject,
    /// nor is any wrapper between them.
    pub zygote: Option<[u32; 2]>,
    /// No other process can be at work for it.
    pub is_sealed: bool,
}

/// A folder in memory for the clock's files.
#[derive(Clone)]
#[cfg_attr(not(virtual_clock), expect(dead_code))]
pub struct ClockFolder {
    pub folder: PathBuf,
    /// Its path for the subject.
    pub shown: PathBuf,
}

/// A virtual clock must know all that the world is doing. A real one ignores what it is told.
pub trait CaseClock: Send + Sync {
    fn read(&self) -> Elapsed;

    /// Waits until the subject's own time is `time`.
    fn sleep_until(&self, time: Duration) -> BoxFuture<'_, ()>;

    /// Waits until the subject does nothing but wait, and has no request on its way.
    fn until_idle(&self) -> BoxFuture<'_, ()>;

    /// Keeps the time for these processes, until what it gives is dropped.
    fn keep_time(self: Arc<Self>, _: Vec<ProcessTree>) -> std::io::Result<Box<dyn Send>> {
        Ok(Box::new(()))
    }

    /// Lets this much time pass at once, while no time is being kept. A real clock cannot.
    fn skip(&self, _: Duration) {}

    /// Why the subject, which has sent requests, cannot have been on this clock. It has made at least
    /// so many connections.
    fn why_unused(&self, _connections: usize) -> Option<String> {
        None
    }

    fn note_ports(&self, _: [u16; 4]) {}

    fn note_listener(&self, _: &TcpListener) {}

    fn note_connection(&self, _: &TcpStream) {}

    fn note_request(&self) {}

    /// A service ticks for ever. From now on, the longer it is quiet, the more ticks one jump takes in.
    fn stride_from_now(&self) {}

    /// The body of a request has begun to arrive, or has ceased to.
    fn note_transfer(&self, _has_begun: bool) {}

    /// Has the world do what it can for now, by `work`.
    fn take_turn(&self, waker: &Waker, work: &mut dyn FnMut(&Waker)) {
        work(waker);
    }
}

/// Runs the world's `work` in turns, so that time does not jump while it has anything to do.
pub async fn in_turns<T>(clock: &dyn CaseClock, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    std::future::poll_fn(|context| {
        let mut outcome = Poll::Pending;
        clock.take_turn(context.waker(), &mut |waker| {
            outcome = work.as_mut().poll(&mut Context::from_waker(waker));
        });
        outcome
    })
    .await
}

impl Sub for Elapsed {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            own: self.own.saturating_sub(earlier.own),
            real: self.real.saturating_sub(earlier.real),
            paced: self.paced.saturating_sub(earlier.paced),
            skipped: self.skipped.saturating_sub(earlier.skipped),
        }
    }
}
