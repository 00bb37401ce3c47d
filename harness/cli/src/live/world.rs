//! What the servers of one live case share: the plan, the history and the calls so far.

use std::sync::Arc;

use failshut_core::internal::fault::{Action, FaultKind, SiteKind};
use failshut_core::internal::history::{Ending, Scope, What};
use failshut_core::internal::recorder::{Case, Live as Observed, Record, Recorder};
use failshut_core::internal::scenario::{Act, Node, Scenario};
use failshut_core::{InputError, Request};
use parking_lot::{Mutex, MutexGuard};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::Instant;

use super::Live;
use super::calls::Calls;

/// A live case is one start of the command, which serves the scenario's first run.
pub const RUN: Scope = Scope::Run(0);

pub struct World {
    pub scenario: Arc<Scenario>,
    /// The tool that the model is to call.
    pub tool: Option<String>,
    /// Woken by each effect, which ends the wait of a late verdict.
    pub effects: Notify,
    secrets: Vec<String>,
    judged_arguments: Vec<String>,
    state: Mutex<State>,
    worker_is_done: Notify,
}

pub struct State {
    pub calls: Calls,
    pub exchanges: usize,
    pub hop_names: Vec<(String, String)>,
    pub from_model: Vec<(String, serde_json::Value, bool)>,
    pub steps_done: Vec<usize>,
    recorder: Recorder,
    began: Instant,
    requests: u32,
    last_request: Option<Instant>,
    error: Option<String>,
    worker: Option<(String, TcpStream)>,
}

impl State {
    pub fn note(&mut self, scope: Scope, what: What) {
        self.recorder.note(self.began.elapsed(), scope, what);
    }

    /// The fault that the plan has for this arrival, among those that a live world can play.
    pub fn visit(
        &mut self,
        site: &str,
        kind: SiteKind,
        scope: Scope,
        playable: impl Fn(&Action) -> bool,
    ) -> Option<Arc<FaultKind>> {
        let arrival = self.recorder.arrive(site.into(), kind, scope);
        self.recorder.fault(
            || self.began.elapsed(),
            Node::Agent,
            arrival,
            |kind| playable(&kind.action),
        )
    }

    pub fn is_exploring(&self) -> bool {
        self.recorder.explores
    }

    pub fn planned(&self) -> &[failshut_core::internal::plan::Fault] {
        &self.recorder.record.plan.faults
    }
}

impl World {
    pub fn new(case: &Case, live: &Live) -> Arc<Self> {
        let mut state = State {
            calls: Calls::new(&case.scenario, &case.plan.skip),
            exchanges: 0,
            hop_names: Vec::new(),
            from_model: Vec::new(),
            steps_done: Vec::new(),
            recorder: Recorder::new(case, &live.parts),
            began: Instant::now(),
            requests: 0,
            last_request: None,
            error: None,
            worker: None,
        };
        state.note(RUN, What::Started { resumed: false });
        Arc::new(Self {
            scenario: case.scenario.clone(),
            tool: live.launch.tool.clone(),
            effects: Notify::new(),
            secrets: live.secrets.clone(),
            judged_arguments: live.judged_arguments.clone(),
            state: Mutex::new(state),
            worker_is_done: Notify::new(),
        })
    }

    /// Refuses a scenario that only the simulator can play, since ignoring a step could pass it.
    pub fn check(scenario: &Scenario) -> Result<(), InputError> {
        let workload = &scenario.workload;
        let playable = |act: &Act| matches!(act, Act::Run(0) | Act::Heal | Act::Set(_));
        if workload.runs.len() == 1
            && !workload.calls.is_empty()
            && workload.steps.iter().all(|step| playable(&step.act))
        {
            return Ok(());
        }
        Err(InputError::new(format!(
            "{}: a live scenario has one `run` step with calls; this one is for `failshut conformance`",
            scenario.source.name
        )))
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Records a request that no invariant reads.
    pub fn aside(&self, peer: &'static str, request: &Request, status: u16) {
        let text = format!("{} {}, which gets {status}", request.method, request.path);
        self.lock().note(Scope::Process, What::Aside { peer, text });
    }

    pub fn count_request(&self) -> u32 {
        let mut state = self.lock();
        state.last_request = Some(Instant::now());
        state.requests += 1;
        state.requests
    }

    pub fn activity(&self) -> (u32, Option<Instant>) {
        let state = self.lock();
        (state.requests, state.last_request)
    }

    /// Ends the whole search, with a message on what the user must change.
    pub fn fail(&self, error: String) {
        self.lock().error.get_or_insert(error);
    }

    pub fn has_error(&self) -> bool {
        self.lock().error.is_some()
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

    fn redacted(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, "[secret]"))
    }

    pub fn without_secrets(&self, mut request: Request) -> Request {
        request.path = self.redacted(&request.path);
        request.body = self.redacted(&String::from_utf8_lossy(&request.body)).into();
        request
    }

    pub fn finish(&self, ending: Ending, stderr: String) -> Result<Record, InputError> {
        let mut state = self.lock();
        if let Some(error) = &state.error {
            return Err(InputError::new(failshut_core::internal::text::excerpt(error, 1000)));
        }
        state.note(RUN, What::Ended(ending));
        let observed = Observed {
            anonymous_calls: !state.calls.are_scripted(),
            judged_arguments: self.judged_arguments.clone(),
            hop_names: state.hop_names.clone(),
            from_model: state.from_model.clone(),
        };
        let mut record = Record {
            stderr: self.redacted(&stderr),
            live: Some(observed),
            ..state.recorder.finish()
        };
        // A live subject's timing is its own, so no delay is played.
        record.plan.delays.clear();
        Ok(record)
    }
}
