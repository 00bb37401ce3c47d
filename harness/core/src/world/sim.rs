//! The state of one simulated case, which every handle shares.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use failshut_kernel::fault::{Action, Capabilities, FaultKind, SiteKind};
use failshut_kernel::history::{Record, What};
use failshut_kernel::ids::{Name, Node, Scope};
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::{Arrival, Case, Stage};
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::World;
use super::durable::{Files, Store};
use super::subject::{Running, Subject};
use super::wire::Line;
use crate::engine;

const EVENTS_MAX: usize = 200_000;
const ARRIVALS_MAX: u32 = 200_000;

pub(crate) struct Sim {
    pub(super) scenario: Arc<Scenario>,
    pub(super) subject: Arc<Subject>,
    pub(super) schedule: u32,
    pub(super) skip: Vec<Name>,
    pub(super) began: Began,
    /// The stage is apart so that it can ask the rest of the state whether a fault applies.
    pub(super) stage: Mutex<Stage>,
    pub(super) state: Mutex<State>,
    pub(super) polls: AtomicU32,
    /// Held while the agent boots, so that concurrent steps share one process.
    pub(super) booting: tokio::sync::Mutex<()>,
    pub(super) overran: Notify,
    pub(super) gate_died: Notify,
}

pub(super) struct State {
    pub agent: Option<Life>,
    pub gate: Option<Life>,
    pub running: Option<Arc<dyn Running>>,
    pub lives: u32,
    pub store: Store,
    pub files: Files,
    /// Connections not yet accepted, each with the life of the gate that it went to.
    pub backlog: VecDeque<(u32, Arc<Line>)>,
    pub rng: fastrand::Rng,
    arrivals: u32,
    over: bool,
}

/// When the case began. The engine's clock cannot be read before that.
#[derive(Clone, Default)]
pub(super) struct Began(Arc<OnceLock<engine::Instant>>);

impl Began {
    fn elapsed(&self) -> Duration {
        self.0.get_or_init(engine::Instant::now).elapsed()
    }
}

/// One start of a node.
#[derive(Clone)]
pub(super) struct Life {
    pub number: u32,
    pub node: engine::Node,
}

impl State {
    pub fn life(&mut self, node: Node) -> &mut Option<Life> {
        match node {
            Node::Agent => &mut self.agent,
            Node::Gate => &mut self.gate,
        }
    }

    pub fn is_alive(&mut self, world: &World) -> bool {
        !self.over && self.life(world.node).as_ref().is_some_and(|life| life.number == world.life)
    }
}

impl Sim {
    pub(crate) fn new(subject: &Arc<Subject>, case: &Case, muted: Vec<(Name, Name)>) -> Arc<Self> {
        let began = Began::default();
        let clock = began.clone();
        let clock = Box::new(move || clock.elapsed());
        let mut stage = Stage::new(case, &subject.parts, &Capabilities::ALL, clock);
        stage.mute(muted);
        Arc::new(Self {
            scenario: case.scenario.clone(),
            subject: subject.clone(),
            schedule: case.plan.schedule,
            skip: case.plan.skip.clone(),
            began,
            stage: Mutex::new(stage),
            polls: AtomicU32::new(0),
            booting: tokio::sync::Mutex::new(()),
            overran: Notify::new(),
            gate_died: Notify::new(),
            state: Mutex::new(State {
                agent: None,
                gate: None,
                running: None,
                lives: 0,
                store: Store::default(),
                files: Files::default(),
                backlog: VecDeque::new(),
                rng: fastrand::Rng::with_seed(case.plan.schedule.into()),
                arrivals: 0,
                over: false,
            }),
        })
    }

    pub(super) fn now(&self) -> Duration {
        self.began.elapsed()
    }

    pub(super) fn note(&self, state: &mut State, scope: Scope, what: What) {
        if !state.over {
            self.on_stage(state, |stage| stage.note(scope, what));
        }
    }

    pub(super) fn on_stage<T>(&self, state: &mut State, act: impl FnOnce(&mut Stage) -> T) -> T {
        let mut stage = self.stage.lock();
        let value = act(&mut stage);
        if stage.events().len() >= EVENTS_MAX {
            drop(stage);
            self.overrun(state, format!("the subject did over {EVENTS_MAX} things without ending"));
        }
        value
    }

    /// Records something that the world itself did.
    pub(super) fn tell(&self, scope: Scope, what: What) {
        self.note(&mut self.state.lock(), scope, what);
    }

    pub(super) fn overrun(&self, state: &mut State, why: String) {
        if !std::mem::replace(&mut state.over, true) {
            self.stage.lock().note(Scope::Process, What::Overran(why));
            self.overran.notify_one();
        }
    }

    /// `None` for a dead handle.
    pub(super) fn arrive(&self, world: &World, site: Name, kind: SiteKind) -> Option<Arrival> {
        let mut state = self.state.lock();
        state.arrivals += 1;
        if state.arrivals > ARRIVALS_MAX {
            self.overrun(&mut state, format!("the subject came to `{site}` without end"));
        }
        state.is_alive(world).then(|| self.stage.lock().arrive(site, kind, world.scope))
    }

    /// `None` for a dead handle.
    pub(super) fn fault(
        &self,
        world: &World,
        arrival: Arrival,
        applies: &dyn Fn(&State, &Action) -> bool,
    ) -> Option<Option<Arc<FaultKind>>> {
        let mut state = self.state.lock();
        state.is_alive(world).then(|| {
            let applies = |kind: &FaultKind| applies(&state, &kind.action);
            self.stage.lock().fault(world.node, arrival, applies)
        })
    }

    /// Starts a node, and gives the handle of its process.
    pub(super) fn start(self: &Arc<Self>, node: Node) -> (World, engine::Node) {
        let mut state = self.state.lock();
        state.lives += 1;
        let life = Life { number: state.lives, node: engine::Node::start(state.lives) };
        *state.life(node) = Some(life.clone());
        (World { sim: self.clone(), node, life: life.number, scope: Scope::Process }, life.node)
    }

    pub(super) fn stop(&self, node: Node) {
        let (life, running) = {
            let mut state = self.state.lock();
            let running = if node == Node::Agent { state.running.take() } else { None };
            (state.life(node).take(), running)
        };
        // Outside the lock, since the subject's destructors may call on the world.
        drop(running);
        life.inspect(|life| life.node.kill());
    }

    pub(super) fn crash(&self, node: Node, torn: bool) {
        self.stop(node);
        self.tell(Scope::Process, What::Crashed(node));
        match node {
            Node::Agent => self.lose_unsynced_writes(torn),
            Node::Gate => self.gate_died.notify_one(),
        }
    }

    /// Gives up on a case from another thread, as the subject does not give its own back.
    pub(crate) fn abandon(&self, why: String) -> Record {
        self.state.lock().over = true;
        self.stage.lock().abandon(why)
    }
}
