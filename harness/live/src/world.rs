//! What the servers of one case share: the witness, and what else they learn of the subject.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::calls::Witness;
use failshut_kernel::history::What;
use failshut_kernel::http::Request;
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::scenario::Scenario;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};

use crate::clock::{CaseClock, Reading};
use crate::last_words::LastWords;
use crate::launch::Launch;
use crate::limits::Limits;
use crate::notebook::Notebook;
use crate::subject::Machine;

pub struct World<'a> {
    pub scenario: &'a Scenario,
    pub launch: &'a Launch,
    pub notebook: &'a Mutex<Notebook>,
    pub machine: Arc<Machine>,
    pub clock: Arc<dyn CaseClock>,
    /// Woken by each effect, which ends the wait of a late verdict.
    pub effects: Notify,
    state: Mutex<State>,
    /// Woken by each order, and by each worker that is done.
    pub news: Notify,
}

pub struct State {
    pub witness: Witness,
    pub traits: Traits,
    pub activity: Activity,
    /// The faults that were to keep it waiting for ever, and were ended early.
    pub cut_holds: Vec<String>,
    /// A service was taken for idle after only a moment of real time.
    pub has_cut_a_wait: bool,
    /// A service has answered the run's request with a 2xx.
    pub is_accepted: bool,
    pub was_cancelled: bool,
    limits: Limits,
    /// What the user must change. It ends the whole search.
    pub error: Option<String>,
    pub disk: Disk,
    /// What the servers want done to the subject's processes. Dropping the sender says that it is done.
    pub orders: Vec<(Order, oneshot::Sender<()>)>,
    /// The subject is gone, so nobody would carry an order out.
    is_closing: bool,
    /// The worker loops and zygotes that have finished a life.
    pub done: Vec<Done>,
}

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

pub struct Done {
    /// Only a zygote says which.
    pub life: Option<usize>,
    pub how: String,
    /// Its request for the next case.
    pub request: TcpStream,
}

/// The state folder, as the latest life has it.
#[derive(Default)]
pub struct Disk {
    pub is_full: bool,
    pub changes: usize,
}

/// What a case showed of the subject, beside its history.
#[derive(Clone, Default)]
pub struct Traits {
    /// The tools that it offered the model.
    pub offered: Vec<Name>,
    /// Those of them that the model may call.
    pub callable: Vec<Name>,
    /// Those that it leaves alone, as nobody has said that they are rerouted.
    pub unnamed: Vec<Name>,
    /// The arguments to which the model gives another value in each call.
    pub varying: Vec<String>,
    /// The sites that it named.
    pub points: Vec<Name>,
    /// The files of its state whose changes were seen, and those that it left.
    pub seen_files: BTreeSet<String>,
    pub left_files: Vec<String>,
    pub has_unwatched_changes: bool,
    /// How its later lives failed without a request.
    pub last_words: Vec<LastWords>,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub requests: u64,
    /// How many of them the world is still answering.
    pub in_flight: usize,
    pub last_request: Option<Reading>,
    /// When the latest life began, and how many requests there had been by then.
    pub life_began: (Reading, u64),
}

impl<'a> World<'a> {
    pub fn new(
        scenario: &'a Scenario,
        witness: Witness,
        launch: &'a Launch,
        notebook: &'a Mutex<Notebook>,
        machine: Arc<Machine>,
        clock: Arc<dyn CaseClock>,
        limits: Limits,
    ) -> Self {
        let (traits, activity, cut_holds, was_cancelled, error, disk, orders, is_closing, done) =
            Default::default();
        let state = State {
            witness,
            traits,
            activity,
            cut_holds,
            has_cut_a_wait: false,
            is_accepted: false,
            was_cancelled,
            limits,
            error,
            disk,
            orders,
            is_closing,
            done,
        };
        let state = Mutex::new(state);
        Self {
            scenario,
            launch,
            notebook,
            machine,
            clock,
            effects: Notify::new(),
            state,
            news: Notify::new(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn witness(&self) -> MappedMutexGuard<'_, Witness> {
        MutexGuard::map(self.lock(), |state| &mut state.witness)
    }

    pub fn into_state(self) -> State {
        self.state.into_inner()
    }

    /// Records a request that no invariant reads.
    pub fn aside(&self, peer: &'static str, request: &Request, status: u16) {
        let text = format!("{} {}, which gets {status}", request.method, request.path);
        self.witness().stage.note(Scope::Process, What::Aside { peer, text });
    }

    pub fn count_request(&self) {
        self.clock.note_request();
        self.lock().activity.requests += 1;
    }

    /// Ends the subject's quiet, and gives the time.
    pub fn note_work(&self) -> Reading {
        if self.launch.service.is_some() {
            self.clock.stride_from_now();
        }
        let now = self.clock.read();
        self.lock().activity.last_request = Some(now);
        now
    }

    /// A service is not idle while the world is at `answering`.
    pub async fn keep_busy(&self, answering: impl Future) {
        self.lock().activity.in_flight += 1;
        answering.await;
        self.lock().activity.in_flight -= 1;
        self.news.notify_one();
    }

    pub fn limits(&self) -> Limits {
        self.lock().limits
    }

    pub fn be_patient(&self) {
        let limits = &mut self.lock().limits;
        *limits = limits.patient();
    }

    pub fn allow_a_wait_of(&self, time: Duration) {
        let limits = &mut self.lock().limits;
        // The world holds a reply for at most half the limit.
        limits.own = limits.own.max(time * 2);
    }

    /// What it gives is ready once the order has been carried out.
    pub fn order(&self, order: Order) -> impl Future + use<> {
        let (sender, done) = oneshot::channel();
        let mut state = self.lock();
        if !state.is_closing {
            state.orders.push((order, sender));
            self.news.notify_one();
        }
        done
    }

    pub fn close_orders(&self) {
        let mut state = self.lock();
        (state.orders, state.is_closing) = (Vec::new(), true);
    }

    /// Waits on the subject's clock.
    pub async fn sleep(&self, time: Duration) {
        self.clock.sleep_until(self.clock.read().own + time).await;
    }

    /// Waits until the subject's clock has had to run at its real pace for this long.
    pub async fn paced_for(&self, time: Duration) {
        const CHECKED_EVERY: Duration = Duration::from_millis(100);
        let began = self.clock.read();
        while (self.clock.read() - began).paced < time {
            tokio::time::sleep(CHECKED_EVERY).await;
        }
    }

    /// Ends the whole search, with a message on what the user must change.
    pub fn fail(&self, error: String) {
        self.lock().error.get_or_insert(error);
    }

    pub fn park_worker(&self, done: Done) {
        self.lock().done.push(done);
        self.news.notify_one();
    }
}
