//! Tells whether the world has anything to do.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Wake, Waker};

use futures_util::task::AtomicWaker;
use parking_lot::{Mutex, MutexGuard};
use rustix::event::epoll::{self, CreateFlags, EventData, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

pub struct Turns {
    /// How many the world has taken. It is locked during each.
    count: Mutex<u64>,
    call: Arc<TurnRequest>,
    /// Every open socket of the world's. The system drops each as it is closed.
    sockets: OwnedFd,
    has_lost_a_socket: AtomicBool,
}

/// Something has asked for a turn.
#[derive(Default)]
struct TurnRequest {
    is_made: AtomicBool,
    task: AtomicWaker,
}

impl Wake for TurnRequest {
    fn wake(self: Arc<Self>) {
        self.is_made.store(true, SeqCst);
        self.task.wake();
    }
}

impl Turns {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            count: Mutex::new(0),
            // The first turn is owed from the start.
            call: Arc::new(TurnRequest { is_made: true.into(), ..TurnRequest::default() }),
            sockets: epoll::create(CreateFlags::CLOEXEC)?,
            has_lost_a_socket: false.into(),
        })
    }

    pub fn add_socket(&self, socket: impl AsFd) {
        let added = epoll::add(&self.sockets, socket, EventData::new_u64(0), EventFlags::IN);
        self.has_lost_a_socket.fetch_or(added.is_err(), SeqCst);
    }

    pub fn take(&self, task: &Waker, work: &mut dyn FnMut(&Waker)) {
        let mut count = self.count.lock();
        *count += 1;
        self.call.task.register(task);
        self.call.is_made.store(false, SeqCst);
        work(&self.call.clone().into());
    }

    /// If the world is at rest, the number of its last turn. It takes no other while that is held.
    pub fn at_rest(&self) -> Option<MutexGuard<'_, u64>> {
        let count = self.count.try_lock()?;
        (!self.has_unread() && !self.call.is_made.load(SeqCst)).then_some(count)
    }

    /// Asks the system itself, as the runtime may not yet have heard of the last bytes.
    fn has_unread(&self) -> bool {
        let all = &mut [PollFd::new(&self.sockets, PollFlags::IN)];
        poll(all, Some(&Timespec::default())) != Ok(0) || self.has_lost_a_socket.load(SeqCst)
    }
}
