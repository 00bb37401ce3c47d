//! The simulated world: all that a Rust subject touches.

mod connection;
mod disk;
mod driver;
mod durable;
mod script;
mod sim;
mod sleep;
mod store;
mod subject;
mod tasks;
mod wire;

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

pub use connection::Connection;
pub use disk::Disk;
pub(crate) use driver::simulate;
use failshut_kernel::fault::{Action, FaultKind, SiteKind};
use failshut_kernel::history::{Claim, What};
use failshut_kernel::ids::{Name, Node, Scope};
use failshut_kernel::input::InputError;
use failshut_kernel::stage::Stage;
use serde::de::DeserializeOwned;
pub(crate) use sim::Sim;
use sim::State;
use sleep::{sleep, timeout};
pub use store::{Swap, Table};
pub(crate) use subject::Running;
pub use subject::{Agent, Gate, Subject};

/// A subject's handle on the world. It is cheap to clone.
///
/// A handle is *on* the process, a run or a call. Whatever is done through it is recorded about
/// that run or call, and faults are addressed by it. Every `async` method that returns an
/// [`Injected`] error is a site, and may also panic with that error as its payload.
#[derive(Clone)]
pub struct World {
    sim: Arc<Sim>,
    node: Node,
    /// Which start of the node the handle belongs to. The world ignores a dead one.
    life: u32,
    scope: Scope,
}

/// The error of a site that a fault has hit. Keep it as the `source` of your own errors.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message} at {site}")]
pub struct Injected {
    site: Name,
    message: &'static str,
}

/// What is left for a site to do about its fault, once throws and crashes are dealt with.
struct Visit {
    site: Name,
    fault: Option<Arc<FaultKind>>,
}

impl World {
    /// A handle on the run or call with this id.
    #[must_use]
    pub fn on(&self, id: &str) -> Self {
        Self { scope: self.sim.scenario.scope(id), ..self.clone() }
    }

    /// The scenario's `[settings]`.
    pub fn settings<T>(&self) -> Result<Arc<T>, InputError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let settings = self.sim.scenario.settings_as();
        settings.inspect_err(|error| self.note(What::BadSettings(error.message().into())))
    }

    /// Virtual time since the case began.
    pub fn now(&self) -> Duration {
        self.sim.now()
    }

    /// Waits in virtual time.
    pub async fn sleep(&self, duration: Duration) {
        sleep(duration).await;
    }

    /// Gives up on `work`, and drops it, after `limit` of virtual time.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        timeout(limit, work).await
    }

    /// Seeded random bits, for a nonce or for jitter.
    pub fn random(&self) -> u64 {
        self.sim.state.lock().rng.u64(..)
    }

    /// Records what the subject says about itself.
    pub fn claim(&self, claim: Claim) {
        self.note(What::Claim(claim));
    }

    /// A site of the subject's own naming, at which the plan may throw.
    pub async fn point(&self, site: &str) -> Result<(), Injected> {
        self.around(site, || ()).await
    }

    /// Like [`Self::point`], but the throw may come before or after `act`.
    pub async fn around<T>(&self, site: &str, act: impl FnOnce() -> T) -> Result<T, Injected> {
        let visit = self.visit(site.into(), SiteKind::Point, 0, &|_, _| true).await?;
        visit.finish(act())
    }

    fn note(&self, what: What) {
        self.if_alive(|stage| stage.note(self.scope, what));
    }

    /// Does nothing for a dead node, whose destructors still run.
    fn if_alive<T>(&self, act: impl FnOnce(&mut Stage) -> T) -> Option<T> {
        let mut state = self.sim.state.lock();
        state.is_alive(self).then(|| self.sim.on_stage(&mut state, act))
    }

    /// A dead node gets no further.
    async fn on_stage<T>(&self, act: impl FnOnce(&mut Stage) -> T) -> T {
        match self.if_alive(act) {
            Some(value) => value,
            None => pending().await,
        }
    }

    /// Arrives at a site, waits for it, and gives the fault that the plan has there. A dead node
    /// gets no further.
    async fn reach(
        &self,
        site: Name,
        kind: SiteKind,
        takes_ms: u32,
        applies: &(dyn Fn(&State, &Action) -> bool + Sync),
    ) -> Option<Arc<FaultKind>> {
        let Some(arrival) = self.sim.arrive(self, site, kind) else { return pending().await };
        let wait_ms = u64::from(takes_ms) + u64::from(arrival.delay_ms);
        if wait_ms > 0 {
            sleep(Duration::from_millis(wait_ms)).await;
        }
        match self.sim.fault(self, arrival, applies) {
            Some(fault) => fault,
            None => pending().await,
        }
    }

    fn can_be_cancelled(&self, state: &State) -> bool {
        let scenario = &self.sim.scenario;
        let run = scenario.run_of(self.scope);
        run.is_some_and(|run| state.store.is_running(&scenario.workload.runs[run].id))
    }

    fn cancel(&self) {
        self.sim.scenario.run_of(self.scope).into_iter().for_each(|run| self.sim.cancel(run));
    }

    /// Reaches a site and plays the faults that are the same at every site.
    async fn visit(
        &self,
        site: Name,
        kind: SiteKind,
        takes_ms: u32,
        applies: &(dyn Fn(&State, &Action) -> bool + Sync),
    ) -> Result<Visit, Injected> {
        let applies = |state: &State, action: &Action| match action {
            Action::Cancel => self.can_be_cancelled(state),
            Action::Crash { .. } => self.node == Node::Agent,
            _ => applies(state, action),
        };
        let visit = Visit { fault: self.reach(site.clone(), kind, takes_ms, &applies).await, site };
        match visit.action() {
            Some(&Action::Throw { panics, after: false }) => return Err(visit.throw(panics)),
            Some(Action::Lookalike) => return Err(visit.error("contract violation")),
            Some(&Action::Slow(ms)) => sleep(Duration::from_millis(ms)).await,
            Some(Action::Cancel) => self.cancel(),
            Some(&Action::Crash { torn }) => {
                self.sim.crash(Node::Agent, torn);
                pending::<()>().await;
            }
            _ => {}
        }
        Ok(visit)
    }
}

impl Visit {
    fn action(&self) -> Option<&Action> {
        self.fault.as_ref().map(|fault| &fault.action)
    }

    fn error(&self, message: &'static str) -> Injected {
        Injected { site: self.site.clone(), message }
    }

    fn throw(&self, panics: bool) -> Injected {
        if panics {
            // Unlike `panic!`, this runs no hook: it prints nothing and does not abort a fuzzer.
            std::panic::resume_unwind(Box::new(self.error("injected panic")));
        }
        self.error("injected error")
    }

    /// Ends the visit, after the site has acted.
    fn finish<T>(&self, value: T) -> Result<T, Injected> {
        match self.action() {
            Some(&Action::Throw { panics, after: true }) => Err(self.throw(panics)),
            _ => Ok(value),
        }
    }
}

/// The site of one way to touch a table or a file.
fn site(owner: &str, verb: &str) -> Name {
    // On the path of every read and write, where formatting would cost more than the access.
    let mut site = smol_str::SmolStrBuilder::new();
    [owner, ":", verb].iter().for_each(|part| site.push_str(part));
    site.finish()
}
