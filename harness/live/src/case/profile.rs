//! What the clean runs showed of the subject. The survey makes it, and each case is played by it.

use std::sync::Arc;

use failshut_kernel::attribution::Doubt;
use failshut_kernel::attribution::{CallProfile, Recorder};
use failshut_kernel::fault::Capabilities;
use failshut_kernel::scenario::{Part, Use};
use failshut_kernel::stage::{Case, Stage};

use crate::clock::CaseClock;
use crate::subject::StartMode;
use crate::world::{Learned, StopReason};

#[derive(Clone, Default)]
pub struct Profile {
    pub(crate) start: StartMode,
    pub(crate) learned: Learned,
    /// Whether it reports receipts, to which it is then held.
    pub(crate) has_receipts: bool,
    /// How it stops by choice, when it is started again on a whole state.
    pub(crate) usual_stop_reasons: Vec<StopReason>,
    /// Its calls and whom it asks, if conversations can be generated for it.
    pub(crate) for_generated: Option<(CallProfile, Vec<Use>)>,
    /// What its clean runs leave open of its tools, and what else they do.
    pub(crate) doubts: Vec<Doubt>,
    pub(crate) questions: Vec<String>,
}

impl Profile {
    pub fn is_forking(&self) -> bool {
        self.start.forks.is_some() && self.can_fork_for("")
    }

    /// Whether a fork would show all that is watched in this scenario.
    pub(crate) fn can_fork_for(&self, scenario: &str) -> bool {
        self.start.forks.as_ref().is_none_or(|it| it.can_watch(&self.learned.watch(scenario)))
    }

    pub fn without_forks(mut self) -> Self {
        self.start.forks = None;
        self
    }

    /// For a run that asks only how one case goes.
    pub fn without_questions(self) -> Self {
        Self { doubts: Vec::new(), questions: Vec::new(), ..self }
    }

    /// Why the forks so far are not to be trusted, if one has said so.
    pub fn complaint_of_forks(&self) -> Option<String> {
        self.start.forks.as_ref()?.complaint()
    }

    pub(crate) fn recorder(
        &self,
        case: &Case,
        world: &'static Capabilities,
        clock: Arc<dyn CaseClock>,
    ) -> Recorder {
        let takes_calls = case.scenario.uses.contains(&Use::Calls);
        let parts =
            [self.has_receipts.then_some(Part::Receipts), takes_calls.then_some(Part::Authority)];
        let parts: Vec<Part> = parts.into_iter().flatten().chain([Part::Loop]).collect();
        Recorder::new(Stage::new(case, &parts, world, Box::new(move || clock.read().own)))
    }
}
