//! What the servers of one case share: the witness, and what else they learn of the subject.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use failshut_kernel::calls::Witness;
use failshut_kernel::history::What;
use failshut_kernel::http::Request;
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::scenario::Scenario;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::net::TcpStream;
use tokio::sync::Notify;

use crate::clock::{CaseClock, Reading};
use crate::launch::Launch;
use crate::limits::Limits;
use crate::notebook::Notebook;

pub struct World<'a> {
    pub scenario: &'a Scenario,
    pub launch: &'a Launch,
    pub notebook: &'a Mutex<Notebook>,
    pub clock: Arc<dyn CaseClock>,
    /// Sends the subject SIGINT. It is set once the subject has been started.
    pub interrupt: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Woken by each effect, which ends the wait of a late verdict.
    pub effects: Notify,
    secrets: &'a [String],
    state: Mutex<State>,
    worker_is_done: Notify,
}

pub struct State {
    pub witness: Witness,
    pub traits: Traits,
    pub activity: Activity,
    /// The faults that were to keep it waiting for ever, and were ended early.
    pub cut_holds: Vec<String>,
    pub was_cancelled: bool,
    limits: Limits,
    /// What the user must change. It ends the whole search.
    pub error: Option<String>,
    worker: Option<(String, TcpStream)>,
}

/// What a case showed of the subject, beside its history.
#[derive(Clone, Default)]
pub struct Traits {
    /// The tools that it offered the model.
    pub offered: Vec<Name>,
    /// Those of them that the model may call.
    pub callable: Vec<Name>,
    /// The arguments to which the model gives another value in each call.
    pub varying: Vec<String>,
    /// The sites that it named.
    pub points: Vec<Name>,
}

#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub requests: u64,
    pub last_request: Option<Reading>,
}

impl<'a> World<'a> {
    pub fn new(
        scenario: &'a Scenario,
        witness: Witness,
        launch: &'a Launch,
        notebook: &'a Mutex<Notebook>,
        secrets: &'a [String],
        clock: Arc<dyn CaseClock>,
        limits: Limits,
    ) -> Self {
        let (traits, activity, cut_holds, was_cancelled, error, worker) = Default::default();
        let state = Mutex::new(State {
            witness,
            traits,
            activity,
            cut_holds,
            was_cancelled,
            limits,
            error,
            worker,
        });
        Self {
            scenario,
            launch,
            notebook,
            clock,
            interrupt: OnceLock::new(),
            effects: Notify::new(),
            secrets,
            state,
            worker_is_done: Notify::new(),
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
        self.witness().stage.note(Scope::Process, What::Aside { peer, text: self.redacted(&text) });
    }

    pub fn count_request(&self) {
        self.clock.note_request();
        let last_request = Some(self.clock.read());
        let activity = &mut self.lock().activity;
        *activity = Activity { requests: activity.requests + 1, last_request };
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

    pub fn cancel(&self) {
        let mut state = self.lock();
        if !std::mem::replace(&mut state.was_cancelled, true) {
            state.witness.cancel();
            self.interrupt.get().inspect(|interrupt| interrupt());
        }
    }

    /// Waits on the subject's clock.
    pub async fn sleep(&self, time: Duration) {
        self.clock.sleep_until(self.clock.read().own + time).await;
    }

    /// Ends the whole search, with a message on what the user must change.
    pub fn fail(&self, error: String) {
        self.lock().error.get_or_insert(self.redacted(&error));
    }

    pub fn park_worker(&self, how: String, stream: TcpStream) {
        self.lock().worker = Some((how, stream));
        self.worker_is_done.notify_one();
    }

    pub async fn worker_done(&self) -> (String, TcpStream) {
        loop {
            if let Some(done) = self.lock().worker.take() {
                return done;
            }
            self.worker_is_done.notified().await;
        }
    }

    pub fn redacted(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, "[secret]"))
    }
}
