//! The subject's tasks: spawning them, and surviving their panics and their spinning.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Once};
use std::task::{Context, Poll};

use failshut_kernel::fault::SiteKind;
use failshut_kernel::history::What;
use failshut_kernel::ids::Scope;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use super::{Injected, Sim, World};
use crate::engine;

const POLLS_MAX: u32 = 300_000;

impl World {
    /// Runs `task` in the background on this node, until it ends or the node dies.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let node = {
            let mut state = self.sim.state.lock();
            let alive = state.is_alive(self);
            state.life(self.node).clone().filter(|_| alive)
        };
        node.inspect(|life| self.sim.schedule(&life.node, task));
    }

    /// Runs `task` as a worker thread would: at once, and with none of the caller's task-local
    /// context. The site is `worker`. A panic in the task is raised again in whoever awaits it.
    pub fn worker<T, F>(
        &self,
        task: F,
    ) -> impl Future<Output = Result<T, Injected>> + Send + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        let (done, joined) = oneshot::channel();
        let world = self.clone();
        let work = async move {
            let visit = world.visit("worker".into(), SiteKind::Worker, 0, &|_, _| true).await?;
            visit.finish(task.await)
        };
        self.spawn(AssertUnwindSafe(work).catch_unwind().map(|result| drop(done.send(result))));
        async {
            match joined.await {
                Ok(result) => result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                // The node has died, and whoever awaits this with it.
                Err(_) => std::future::pending().await,
            }
        }
    }
}

/// A task on one of the subject's nodes.
struct Scheduled {
    sim: Arc<Sim>,
    task: BoxFuture<'static, ()>,
}

impl Sim {
    pub(super) fn schedule(
        self: &Arc<Self>,
        node: &engine::Node,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        node.spawn(Box::pin(Scheduled { sim: self.clone(), task: Box::pin(task) }));
    }
}

impl Future for Scheduled {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let Self { sim, task } = self.get_mut();
        // A task that yields for ever stops the virtual clock, so no time limit would end it.
        if sim.polls.fetch_add(1, Ordering::Relaxed) > POLLS_MAX {
            sim.overrun(
                &mut sim.state.lock(),
                "the subject spins: it yields, but never ends".into(),
            );
            return Poll::Pending;
        }
        let was_quiet = QUIET.replace(true);
        let polled = catch_unwind(AssertUnwindSafe(|| task.as_mut().poll(context)));
        QUIET.set(was_quiet);
        polled.unwrap_or_else(|panic| {
            if !panic.is::<Injected>() {
                sim.tell(Scope::Process, What::Panicked(panic_message(&*panic)));
            }
            Poll::Ready(())
        })
    }
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> String {
    (panic.downcast_ref::<Injected>().map(Injected::to_string))
        .or_else(|| panic.downcast_ref::<String>().cloned())
        .or_else(|| panic.downcast_ref::<&str>().map(|text| (*text).into()))
        .unwrap_or_else(|| "no message".into())
}

thread_local! {
    static QUIET: Cell<bool> = const { Cell::new(false) };
}

/// A subject's panic is a finding, told once. Without this it would print in every case.
pub(super) fn quieten_subjects() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let others = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            if !QUIET.get() {
                others(panic);
            }
        }));
    });
}
