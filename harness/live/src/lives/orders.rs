//! Does to the subject's processes what the servers have ordered.

use std::time::Duration;

use failshut_kernel::history::Turn;
use failshut_kernel::input::InputError;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::{LONGER_THAN_A_LEASE, Lives};
use crate::process::Signal;
use crate::world::Order;

/// As Kubernetes gives it.
const GRACE: Duration = Duration::from_secs(30);
const CLEARING_EVERY: Duration = Duration::from_millis(5);
const CLEARING_ROUNDS_MAX: u32 = 2000;
const KILLED: &str = "the subject ends with signal: 9";

impl Lives<'_> {
    pub(super) async fn obey(&mut self) -> Result<(), InputError> {
        let orders = std::mem::take(&mut self.world.lock().orders);
        for (order, done) in orders {
            match order {
                Order::Interrupt => self.interrupt(),
                Order::Terminate => self.terminate(),
                Order::Kill => self.kill().await,
                Order::Twin { pauses } => self.add_twin(pauses).await?,
                Order::AwaitTwin => self.await_twin(done),
                Order::Thaw => self.thaw()?,
            }
        }
        let now = self.world.clock.read().own;
        if self.running.iter().any(|life| life.grace_ends.is_some_and(|end| end <= now)) {
            self.kill().await;
        }
        Ok(())
    }

    fn interrupt(&self) {
        self.world.witness().cancel();
        self.running.iter().for_each(|life| life.process.signal_group(Signal::Interrupt));
    }

    fn terminate(&mut self) {
        let grace_ends = self.world.clock.read().own + GRACE;
        for life in &mut self.running {
            life.process.signal_group(Signal::Terminate);
            life.is_struck = true;
            life.grace_ends.get_or_insert(grace_ends);
        }
    }

    async fn kill(&mut self) {
        self.clear().await;
        for life in &mut self.running {
            (life.exit, life.is_struck) = (Some(KILLED.into()), true);
            if !life.process.is_zygote || !life.process.is_idle() {
                life.process.end().await;
                life.is_gone = true;
            }
        }
    }

    /// Kills what is left of each zygote's life, so that its imports serve the next one.
    pub(super) async fn clear(&mut self) {
        for _ in 0..CLEARING_ROUNDS_MAX {
            let zygotes = self.running.iter().map(|life| &life.process).filter(|it| it.is_zygote);
            let mut busy =
                zygotes.filter(|it| !it.is_idle() && matches!(it.exit(), Ok(None))).peekable();
            if busy.peek().is_none() {
                return;
            }
            busy.for_each(|process| process.residents.kill_company());
            let _ = timeout(CLEARING_EVERY, self.world.news.notified()).await;
            self.park_those_done();
        }
    }

    async fn add_twin(&mut self, pauses: bool) -> Result<(), InputError> {
        self.time = None;
        if pauses {
            for life in self.running.iter_mut().filter(|life| !life.is_frozen) {
                life.process.signal_all(Signal::Stop);
                life.is_frozen = true;
                self.world.witness().note_life(life.number, Turn::Freezes);
            }
            self.world.clock.skip(LONGER_THAN_A_LEASE);
        }
        self.begin().await
    }

    fn await_twin(&mut self, done: oneshot::Sender<()>) {
        if let [_, .., twin] = &mut self.running[..] {
            twin.mourners.push(done);
        }
    }

    fn thaw(&mut self) -> Result<(), InputError> {
        for life in self.running.iter_mut().filter(|life| life.is_frozen) {
            self.world.witness().note_life(life.number, Turn::Thaws);
            life.process.signal_all(Signal::Continue);
            life.is_frozen = false;
        }
        self.keep_time()
    }
}
