//! What a Rust subject implements.

use std::sync::Arc;

use failshut_kernel::http::{Request, Response};
use failshut_kernel::scenario::Part;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::World;
use crate::run::{Failure, Outcome, Run};

/// An agent under test. It is booted when a case starts, and again after each crash.
pub trait Agent: Send + Sync + Sized + 'static {
    /// What the agent has beyond asking a gate and running a tool. It is held to each part that it
    /// names, and the built-in scenarios that need other parts are left out.
    const PARTS: &'static [Part] = &[];

    /// Starts the agent's process.
    fn boot(world: World) -> impl Future<Output = Result<Self, Failure>> + Send;

    /// Serves one run. `Err` is an error that escapes to the caller; a run that merely failed is
    /// [`Outcome::Failed`].
    fn run(&self, world: World, run: Run) -> impl Future<Output = Result<Outcome, Failure>> + Send;
}

/// A gate under test. Without one, the world answers as the scenario says.
pub trait Gate: Send + Sync + Sized + 'static {
    /// Starts the gate on its own node.
    fn boot(world: World) -> impl Future<Output = Result<Self, Failure>> + Send;

    /// Answers one request.
    fn answer(&self, world: World, request: Request) -> impl Future<Output = Response> + Send;
}

/// What is tested: an agent, and perhaps its gate.
#[derive(Clone)]
pub struct Subject {
    pub(crate) name: String,
    pub(crate) parts: Vec<Part>,
    pub(crate) agent: Boot<dyn Running>,
    pub(crate) gate: Option<Boot<dyn Answering>>,
    pub(crate) reuses_threads: bool,
}

impl Subject {
    /// The agent `A`, under the name that reports give it.
    pub fn new<A: Agent>(name: &str) -> Self {
        let boot =
            |world| async { Ok(Arc::new(A::boot(world).await?) as Arc<dyn Running>) }.boxed();
        Self::booted_by(name, A::PARTS, Arc::new(boot))
    }

    pub(crate) fn booted_by(name: &str, parts: &[Part], agent: Boot<dyn Running>) -> Self {
        Self { name: name.into(), parts: parts.to_vec(), agent, gate: None, reuses_threads: false }
    }

    /// Puts `G` behind the wire.
    #[must_use]
    pub fn with_gate<G: Gate>(mut self) -> Self {
        let boot =
            |world| async { Ok(Arc::new(G::boot(world).await?) as Arc<dyn Answering>) }.boxed();
        self.gate = Some(Arc::new(boot));
        self.parts.push(Part::Gate);
        self
    }

    /// Runs many cases on one thread, which is faster. It is deterministic only for a subject that
    /// keeps nothing in thread-locals and never iterates over a `HashMap`.
    #[must_use]
    pub fn reusing_threads(mut self) -> Self {
        self.reuses_threads = true;
        self
    }
}

pub(crate) type Boot<T> =
    Arc<dyn Fn(World) -> BoxFuture<'static, Result<Arc<T>, Failure>> + Send + Sync>;

/// [`Agent`] as a trait object, so that the world is compiled once for all subjects.
pub(crate) trait Running: Send + Sync {
    fn run(&self, world: World, run: Run) -> BoxFuture<'_, Result<Outcome, Failure>>;
}

impl<A: Agent> Running for A {
    fn run(&self, world: World, run: Run) -> BoxFuture<'_, Result<Outcome, Failure>> {
        Agent::run(self, world, run).boxed()
    }
}

pub(crate) trait Answering: Send + Sync {
    fn answer(&self, world: World, request: Request) -> BoxFuture<'_, Response>;
}

impl<G: Gate> Answering for G {
    fn answer(&self, world: World, request: Request) -> BoxFuture<'_, Response> {
        Gate::answer(self, world, request).boxed()
    }
}
