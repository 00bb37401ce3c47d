//! Does to the subject's processes what the servers have ordered.

use std::time::Duration;

use failshut_kernel::attribution::RUN;
use failshut_kernel::history::{Exit, LifeEvent, What};
use failshut_kernel::input::InputError;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::life::Life;
use super::{LONGER_THAN_A_LEASE, Supervisor};
use crate::peers::service_client::{RequestKind, ServiceClient};
use crate::subject::process::Signal;
use crate::world::Order;

/// As Kubernetes gives it.
const GRACE: Duration = Duration::from_secs(30);
const CLEARING_EVERY: Duration = Duration::from_millis(5);
const CLEARING_ROUNDS_MAX: u32 = 2000;
const KILLED: Exit = Exit::Signal(9);

impl Supervisor<'_, '_> {
    pub(super) async fn carry_out_orders(&mut self) -> Result<(), InputError> {
        let orders = self.world.orders.waiting.take();
        for (order, done) in orders {
            match order {
                Order::Interrupt => self.interrupt(),
                Order::Terminate => self.terminate(),
                Order::Kill => {
                    self.running.iter_mut().for_each(|life| life.is_disrupted = true);
                    self.kill(|_| true).await;
                }
                Order::Twin { pauses } => self.add_twin(pauses).await?,
                Order::AwaitTwin => self.await_twin(done),
                Order::Thaw => self.thaw()?,
                Order::HangUp => self.clients().for_each(ServiceClient::hang_up),
                Order::Redeliver => self.send(RequestKind::Repeat),
                Order::SecondRequest => self.send(RequestKind::Another),
            }
        }
        let now = self.world.clock.read().own;
        self.kill(|life| life.grace_ends.is_some_and(|end| end <= now)).await;
        Ok(())
    }

    fn send(&mut self, kind: RequestKind) {
        let ready = self.clients().filter(|client| client.is_ready());
        ready.last().into_iter().for_each(|client| client.send(kind));
    }

    fn interrupt(&self) {
        self.world.recorder().stage.note(RUN, What::Cancelled);
        self.running.iter().for_each(|life| life.process.signal_group(Signal::Interrupt));
    }

    fn terminate(&mut self) {
        let grace_ends = self.world.clock.read().own + GRACE;
        for life in &mut self.running {
            life.terminate(grace_ends);
            life.is_disrupted = true;
        }
    }

    async fn kill(&mut self, is_doomed: impl Fn(&Life) -> bool) {
        self.clear(&is_doomed).await;
        for life in self.running.iter_mut().filter(|life| is_doomed(life)) {
            life.exit = Some(KILLED);
            if !life.process.is_idle() {
                life.process.end().await;
                life.is_gone = true;
            }
        }
    }

    /// Kills what is left of each zygote's life, so that its imports serve the next one.
    pub(super) async fn clear(&mut self, is_doomed: impl Fn(&Life) -> bool) {
        for _ in 0..CLEARING_ROUNDS_MAX {
            let doomed = self.running.iter().filter(|life| is_doomed(life));
            let zygotes = doomed.map(|life| &life.process).filter(|it| it.is_zygote());
            let mut busy =
                zygotes.filter(|it| !it.is_idle() && matches!(it.exit(), Ok(None))).peekable();
            if busy.peek().is_none() {
                return;
            }
            busy.for_each(|process| process.kill_subjects_own());
            let _ = timeout(CLEARING_EVERY, self.world.orders.news.notified()).await;
            self.park_those_done();
        }
    }

    async fn add_twin(&mut self, pauses: bool) -> Result<(), InputError> {
        self.time = None;
        if pauses {
            for life in self.running.iter_mut().filter(|life| !life.is_frozen) {
                life.process.signal_all(Signal::Stop);
                life.is_frozen = true;
                self.world.recorder().note_life(life.number, LifeEvent::Freezes);
            }
            self.world.clock.skip(LONGER_THAN_A_LEASE);
        }
        self.begin().await
    }

    fn await_twin(&mut self, done: oneshot::Sender<()>) {
        if let [_, .., twin] = &mut self.running[..] {
            twin.waiters.push(done);
        }
    }

    fn thaw(&mut self) -> Result<(), InputError> {
        for life in self.running.iter_mut().filter(|life| life.is_frozen) {
            self.world.recorder().note_life(life.number, LifeEvent::Thaws);
            life.process.signal_all(Signal::Continue);
            life.is_frozen = false;
        }
        self.keep_time()
    }
}
