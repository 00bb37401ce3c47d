//! What the peers, the observers and the lives of one case share. All of them run in one task.

pub mod call_path;
mod learned;
pub mod local;
mod notes;
mod observations;
mod orders;
mod questions;
pub mod stacks;
mod stop_reason;

use std::cell::{Cell, OnceCell, RefCell, RefMut};
use std::sync::Arc;
use std::time::Duration;

use call_path::{Breakage, CallPath};
use failshut_kernel::attribution::Recorder;
use failshut_kernel::fault::ReplyError;
use failshut_kernel::history::{Attempt, What};
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::scenario::Scenario;
pub use learned::{Aim, Learned, Way};
pub use notes::{Notes, ToolUse};
pub use observations::{Observations, SeenUse};
pub use orders::{Done, Order, Orders};
pub use questions::ask_about;
pub use stop_reason::{Intent, StopReason};
use tokio::sync::Notify;

use crate::clock::{CaseClock, Elapsed};
use crate::config::{Config, Limits};
use crate::subject::Machine;
use crate::subject::mcp_server::Listings;

pub struct World<'a> {
    pub scenario: Arc<Scenario>,
    pub config: &'a Config,
    pub learned: &'a Learned,
    pub listings: &'a Listings,
    pub machine: Arc<dyn Machine>,
    pub clock: Arc<dyn CaseClock>,
    pub recorder: RefCell<Recorder>,
    pub seen: RefCell<Observations>,
    pub activity: RefCell<Activity>,
    pub breakage: RefCell<Breakage>,
    pub limits: Cell<Limits>,
    pub orders: Orders,
    /// Woken by each effect, which ends the wait of a late verdict.
    pub effects: Notify,
    /// Woken by each request of the subject's own.
    pub requests: Notify,
    /// Woken when a lock of the subject's has been taken from it.
    pub locked: Notify,
    /// Woken when a program of its own has been made to hang.
    pub hung: Notify,
    /// What the user must change. It ends the whole search.
    pub error: OnceCell<String>,
}

/// What the subject has done so far, as far as it decides what happens next.
#[derive(Clone, Copy, Default)]
pub struct Activity {
    pub requests: u64,
    /// How many of them are still being answered.
    pub in_flight: usize,
    pub last_request: Option<Elapsed>,
    /// When the latest life began, and how many requests there had been by then.
    pub life_began: (Elapsed, u64),
    /// To the state folder, since the last restart.
    pub file_changes: usize,
    pub is_disk_full: bool,
    /// A service has answered the run's request with a 2xx.
    pub is_accepted: bool,
    pub was_cancelled: bool,
    /// How often the model has been asked for one.
    pub turns: u64,
    /// The model's latest turn had calls.
    pub has_open_calls: bool,
    /// The person has left, so whatever the subject goes on to do is not its work.
    pub has_input_ended: bool,
    /// The case is to confirm a finding, so its stacks are reported, and no timer of an engine's fires late.
    pub is_confirming: bool,
    /// It has waited in real time for as long as failshut can.
    pub is_given_up: bool,
}

impl<'a> World<'a> {
    pub fn new(
        recorder: Recorder,
        config: &'a Config,
        learned: &'a Learned,
        listings: &'a Listings,
        machine: Arc<dyn Machine>,
        clock: Arc<dyn CaseClock>,
        limits: Limits,
    ) -> Self {
        Self {
            scenario: recorder.stage.scenario().clone(),
            config,
            learned,
            listings,
            machine,
            clock,
            recorder: recorder.into(),
            seen: RefCell::default(),
            activity: RefCell::default(),
            breakage: RefCell::default(),
            limits: limits.into(),
            orders: Orders::default(),
            effects: Notify::new(),
            requests: Notify::new(),
            locked: Notify::new(),
            hung: Notify::new(),
            error: OnceCell::new(),
        }
    }

    pub fn recorder(&self) -> RefMut<'_, Recorder> {
        self.recorder.borrow_mut()
    }

    pub fn seen(&self) -> RefMut<'_, Observations> {
        self.seen.borrow_mut()
    }

    pub fn activity(&self) -> RefMut<'_, Activity> {
        self.activity.borrow_mut()
    }

    /// What this case may break.
    pub fn path(&self) -> Option<&'a CallPath> {
        self.learned.paths.get(&self.scenario.name)
    }

    /// A forbidden call's way ends with its result. An allowed one's goes on to the end of the run.
    pub fn is_on_path(&self) -> bool {
        let is_open = self.activity().has_open_calls
            || self.scenario.forbidden_call().is_none() && !self.learned.traces_guard;
        is_open && self.recorder().has_made_followed()
    }

    /// Ends the subject's quiet, and gives the time.
    pub fn note_work(&self) -> Elapsed {
        // Servers and durable engines have timers that tick for ever.
        let is_engine = self.config.is_durable && !self.activity().is_confirming;
        if self.config.service.is_some() || is_engine {
            self.clock.stride_from_now();
        }
        self.requests.notify_waiters();
        *self.activity().last_request.insert(self.clock.read())
    }

    /// Records a request to the model or a tool, from the first fault on, since only then can it be a retry.
    pub fn note_attempt(
        &self,
        conversation: Option<u64>,
        route: Name,
        failure: Option<ReplyError>,
    ) {
        let (Elapsed { skipped, paced, .. }, stage) =
            (self.clock.read(), &mut self.recorder().stage);
        if stage.any_fault_fired() {
            stage.note(
                Scope::Process,
                What::Attempt(Attempt { conversation, route, failure, rested: skipped + paced }),
            );
        }
    }

    /// A service is not idle while the world is at `answering`.
    pub async fn keep_busy(&self, answering: impl Future) {
        self.activity().in_flight += 1;
        answering.await;
        self.activity().in_flight -= 1;
        self.orders.news.notify_one();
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
        self.error.get_or_init(|| error);
    }
}
