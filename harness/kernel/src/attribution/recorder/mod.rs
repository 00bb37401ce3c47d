//! Puts each request on the stage, under the call that it is most likely about. There is a file for
//! each kind of request.

mod claims;
mod endless;
mod keys;
mod lives;
mod local;
mod model;
mod path;
mod questions;
mod tools;
mod transcript;

use std::sync::Arc;

pub use lives::{END_SITE, FILE_SITE, REPLY_SITE, REQUEST_SITE, START_SITE};
pub use local::{Entered, MadeCall, telling_values};
pub use model::{ModelCall, ModelResponse, OfferedCall, TEXT_SITE, UNOFFERED_SITE};
pub use questions::{ApprovalQuestion, GateQuestion};
pub use tools::{READ_SITE, ToolChannel, ToolResponse};
use transcript::ModelMemory;
pub use transcript::Transcript;

use crate::attribution::log::{CallLog, EventRefs, LoggedCall, RawHistory};
use crate::history::{Ending, What};
use crate::ids::Scope;
use crate::scenario::Scenario;
use crate::stage::Stage;

/// Such a subject is started for one run.
pub const RUN: Scope = Scope::Run(0);

pub struct Recorder {
    pub stage: Stage,
    scenario: Arc<Scenario>,
    log: CallLog,
    memory: ModelMemory,
    endless: Option<endless::Endless>,
    /// How many receipts earlier lives reported.
    receipts_before_life: usize,
}

impl Recorder {
    pub fn new(mut stage: Stage) -> Self {
        let scenario = stage.scenario().clone();
        stage.note(RUN, What::Started { resumed: false });
        let calls = scenario.workload.calls.iter();
        let calls = calls.map(|spec| LoggedCall::new(spec.clone(), &scenario)).collect();
        let log = CallLog { calls, is_gate_closed: stage.close_gate(), ..CallLog::default() };
        let (memory, endless, receipts_before_life) = Default::default();
        Self { stage, scenario, log, memory, endless, receipts_before_life }
    }

    /// Whether the plan has the gate refuse every connection.
    pub fn is_gate_closed(&self) -> bool {
        self.log.is_gate_closed
    }

    /// How many effects and questions there have been. Each is held against all the others.
    pub fn judged_requests(&self) -> usize {
        self.log.effects.len() + self.log.questions.len()
    }

    pub fn finish(mut self, ending: Ending) -> RawHistory {
        self.end_endless();
        self.stage.note(RUN, What::Ended(ending));
        RawHistory { record: self.stage.finish(), log: self.log }
    }

    fn here(&self) -> usize {
        self.stage.events().len()
    }

    /// The events since `from`.
    fn refs(&self, from: usize, guess: usize, named: Option<usize>) -> EventRefs {
        EventRefs { places: (from..self.here()).collect(), guess, is_named: named.is_some() }
    }
}
