//! What the peers want done to the subject's processes, and the news that those have ended a life.

use std::cell::{Cell, RefCell};

use failshut_kernel::history::Exit;
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Interrupt,
    Terminate,
    Kill,
    Twin {
        pauses: bool,
    },
    /// It is done when the latest life has ended.
    AwaitTwin,
    Thaw,
    HangUp,
    Redeliver,
    SecondRequest,
}

/// A zygote's fork has ended.
pub struct Done {
    pub life: usize,
    pub exit: Exit,
    /// Its request for the next case.
    pub request: TcpStream,
}

#[derive(Default)]
pub struct Orders {
    /// Dropping a sender says that its order has been carried out.
    pub waiting: RefCell<Vec<(Order, oneshot::Sender<()>)>>,
    pub done: RefCell<Vec<Done>>,
    /// Woken by each addition to either.
    pub news: Notify,
    is_closed: Cell<bool>,
}

impl Orders {
    /// What it gives is ready once the order has been carried out.
    pub fn give(&self, order: Order) -> impl Future + use<> {
        let (sender, carried_out) = oneshot::channel();
        if !self.is_closed.get() {
            self.waiting.borrow_mut().push((order, sender));
            self.news.notify_one();
        }
        carried_out
    }

    pub fn note_done(&self, done: Done) {
        self.done.borrow_mut().push(done);
        self.news.notify_one();
    }

    /// The subject is gone, so nobody would carry one out.
    pub fn close(&self) {
        self.is_closed.set(true);
        self.waiting.take();
    }
}
