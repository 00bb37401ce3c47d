//! The state of one simulated case, which every handle shares.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::World;
use super::disk::Files;
use super::store::Store;
use super::tasks::Scheduled;
use super::wire::Network;
use crate::fault::{Action, FaultKind, SiteKind};
use crate::history::{Scope, What};
use crate::recorder::{Arrival, Case, Record, Recorder};
use crate::scenario::{Node, Scenario};
use crate::subject::Running;
use crate::{Name, Subject, engine};

const EVENTS_MAX: usize = 200_000;
const ARRIVALS_MAX: u32 = 200_000;

pub(crate) struct Sim {
    pub(super) scenario: Arc<Scenario>,
    pub(super) subject: Arc<Subject>,
    pub(super) schedule: u32,
    pub(super) skip: Vec<Name>,
    pub(super) began: OnceLock<engine::Instant>,
    /// The recorder is apart so that it can ask the rest of the state whether a fault applies.
    pub(super) recorder: Mutex<Recorder>,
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
    pub network: Network,
    pub steps_done: Vec<usize>,
    /// For each run, how many turns the model has given.
    pub turns: Vec<usize>,
    /// For each call, how often its tool has suspended.
    pub suspensions: Vec<u32>,
    pub rng: fastrand::Rng,
    arrivals: u32,
    over: bool,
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
        let mut recorder = Recorder::new(case, &subject.parts);
        recorder.muted = muted;
        let workload = &case.scenario.workload;
        Arc::new(Self {
            scenario: case.scenario.clone(),
            subject: subject.clone(),
            schedule: case.plan.schedule,
            skip: case.plan.skip.clone(),
            began: OnceLock::new(),
            recorder: Mutex::new(recorder),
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
                network: Network::default(),
                steps_done: Vec::new(),
                turns: vec![0; workload.runs.len()],
                suspensions: vec![0; workload.calls.len()],
                rng: fastrand::Rng::with_seed(case.plan.schedule.into()),
                arrivals: 0,
                over: false,
            }),
        })
    }

    pub(super) fn now(&self) -> Duration {
        self.began.get_or_init(engine::Instant::now).elapsed()
    }

    pub(super) fn note(&self, state: &mut State, scope: Scope, what: What) {
        if state.over {
            return;
        }
        let mut recorder = self.recorder.lock();
        recorder.note(self.now(), scope, what);
        if recorder.record.events.len() >= EVENTS_MAX {
            drop(recorder);
            self.overrun(state, format!("the subject did over {EVENTS_MAX} things without ending"));
        }
    }

    /// Records something that the world itself did.
    pub(super) fn tell(&self, scope: Scope, what: What) {
        self.note(&mut self.state.lock(), scope, what);
    }

    pub(super) fn overrun(&self, state: &mut State, why: String) {
        if !std::mem::replace(&mut state.over, true) {
            self.recorder.lock().note(self.now(), Scope::Process, What::Overran(why));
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
        state.is_alive(world).then(|| self.recorder.lock().arrive(site, kind, world.scope))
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
            self.recorder.lock().fault(|| self.now(), world.node, arrival, applies)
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

    pub(super) fn schedule(
        self: &Arc<Self>,
        node: &engine::Node,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        node.spawn(Box::pin(Scheduled::new(self.clone(), Box::pin(task))));
    }

    /// Gives up on a case from another thread, as the subject does not give its own back.
    pub(crate) fn abandon(&self, why: String) -> Record {
        self.state.lock().over = true;
        let mut recorder = self.recorder.lock();
        let at = recorder.record.events.last().map(|event| event.at).unwrap_or_default();
        recorder.note(at, Scope::Process, What::Overran(why));
        recorder.finish()
    }
}
