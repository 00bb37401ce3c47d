//! Puts on the stage the lives of a durable command, the changes to its files, and a service's client.

use std::sync::Arc;

use super::{RUN, Recorder};
use crate::fault::{Action, Address, Disruption, FaultKind, Plan, SiteKind};
use crate::history::{LifeEvent, What};
use crate::ids::Scope;

pub const FILE_SITE: &str = "file";
pub const START_SITE: &str = "start";
pub const END_SITE: &str = "end";
pub const REQUEST_SITE: &str = "request";
pub const REPLY_SITE: &str = "reply";

impl Recorder {
    pub fn note_life(&mut self, number: usize, turn: LifeEvent) {
        if number > 1 && matches!(turn, LifeEvent::Begins | LifeEvent::BeginsAsTwin) {
            self.let_model_start_over();
            self.receipts_before_life = self.log.receipts.len();
        }
        self.stage.note_life(number, turn);
    }

    /// Gives the number of the request.
    pub fn send_request(&mut self, line: String, is_repeat: bool) -> usize {
        if is_repeat {
            self.let_model_start_over();
        }
        self.stage.send_request(line, is_repeat)
    }

    /// Whether the plan has the client repeat its request at `REQUEST_SITE` or `REPLY_SITE`.
    pub fn is_redelivered_at(&mut self, site: &str) -> bool {
        self.is_struck_at(site, Disruption::Redeliver)
    }

    /// A model with no transcript to go by must not make a call again that has run.
    fn let_model_start_over(&mut self) {
        for call in self.log.indexes() {
            if self.scenario.subject.follows_transcript || !self.log.calls[call].has_run() {
                self.stage.forget_proposals(call);
            }
        }
    }

    /// The plan of the run that has used the state before this one, if any has.
    pub fn earlier_run(&mut self) -> Option<Plan> {
        let is_one = |kind: &FaultKind| {
            matches!(kind.action.disruption(), Some(Disruption::EarlierRun { .. }))
        };
        let kind = self.stage.visit(START_SITE, SiteKind::Life, RUN, is_one)?;
        let is_killed =
            kind.action.disruption() == Some(Disruption::EarlierRun { is_killed: true });
        let calls = self.scenario.workload.calls.iter().filter(|_| is_killed);
        let at_tool =
            calls.map(|call| Address { site: "tool".into(), call: call.id.clone(), attempt: 1 });
        Some(Plan::of(at_tool.map(|at| at.fault("kill-after", false)).collect()))
    }

    pub fn is_run_again(&mut self) -> bool {
        self.is_struck_at(END_SITE, Disruption::RunAgain)
    }

    fn is_struck_at(&mut self, site: &str, disruption: Disruption) -> bool {
        self.stage
            .visit(site, SiteKind::Life, RUN, |kind| kind.action.disruption() == Some(disruption))
            .is_some()
    }

    pub fn has_unrun_call(&self) -> bool {
        self.log.calls.iter().any(|entry| !entry.has_run())
    }

    /// The fault that hits this change to a file.
    pub fn touch_file(&mut self, change: String, is_write: bool) -> Option<Arc<FaultKind>> {
        self.stage.note(Scope::Process, What::FileTouched(change));
        let kind = if is_write { SiteKind::FileWrite } else { SiteKind::FileOther };
        // Space is made at the restart, and stays.
        let fills = |kind: &FaultKind| matches!(kind.action, Action::DiskFull);
        let mut events = self.stage.events().iter();
        let was_full =
            events.any(|it| matches!(&it.what, What::Fault(fired) if fills(&fired.kind)));
        self.stage.visit(FILE_SITE, kind, RUN, |kind| !(was_full && fills(kind)))
    }
}
