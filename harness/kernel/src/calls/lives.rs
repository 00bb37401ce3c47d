//! Puts on the stage the lives of a durable command, the changes to its files, and a service's client.

use std::sync::Arc;

use super::witness::{RUN, Witness};
use crate::fault::{Action, Blow, FaultKind, SiteKind};
use crate::history::{Turn, What};
use crate::ids::{Node, Scope};
use crate::plan::{Address, Plan};

pub const FILE_SITE: &str = "file";
pub const START_SITE: &str = "start";
pub const END_SITE: &str = "end";
pub const REQUEST_SITE: &str = "request";
pub const REPLY_SITE: &str = "reply";

impl Witness {
    pub fn note_life(&mut self, number: usize, turn: Turn) {
        if number > 1 && matches!(turn, Turn::Begins | Turn::BeginsAsTwin) {
            self.let_model_start_over();
            self.receipts_before_life = self.ledger.receipts.len();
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
        self.is_struck_at(site, Blow::Redeliver)
    }

    /// A model with no transcript to go by must not make a call again that has run.
    fn let_model_start_over(&mut self) {
        for call in self.ledger.indexes() {
            if self.scenario.follows_transcript || !self.ledger.calls[call].has_run() {
                self.stage.forget_proposals(call);
            }
        }
    }

    /// `error` is why a later life could not start on the state that it found.
    pub fn note_boot(&mut self, error: Option<String>) {
        self.stage.note(Scope::Process, What::Booted { node: Node::Agent, error });
    }

    /// The plan of the run that has used the state before this one, if any has.
    pub fn earlier_run(&mut self) -> Option<Plan> {
        let is_one = |kind: &FaultKind| matches!(kind.action.blow(), Some(Blow::EarlierRun { .. }));
        let kind = self.stage.visit(START_SITE, SiteKind::Life, RUN, is_one)?;
        let is_killed = kind.action.blow() == Some(Blow::EarlierRun { is_killed: true });
        let calls = self.scenario.workload.calls.iter().filter(|_| is_killed);
        let at_tool =
            calls.map(|call| Address { site: "tool".into(), call: call.id.clone(), attempt: 1 });
        Some(Plan::of(at_tool.map(|at| at.fault("kill-after", false)).collect()))
    }

    pub fn is_run_again(&mut self) -> bool {
        self.is_struck_at(END_SITE, Blow::RunAgain)
    }

    fn is_struck_at(&mut self, site: &str, blow: Blow) -> bool {
        self.stage
            .visit(site, SiteKind::Life, RUN, |kind| kind.action.blow() == Some(blow))
            .is_some()
    }

    pub fn has_unrun_call(&self) -> bool {
        self.ledger.calls.iter().any(|entry| !entry.has_run())
    }

    /// The fault that hits this change to a file.
    pub fn touch_file(&mut self, change: String, is_write: bool) -> Option<Arc<FaultKind>> {
        self.stage.note(Scope::Process, What::FileTouched(change));
        let kind = if is_write { SiteKind::FileWrite } else { SiteKind::FileOther };
        // Space is made at the restart, and stays.
        let fills = |kind: &FaultKind| matches!(kind.action, Action::DiskFull);
        let was_full = self
            .stage
            .events()
            .iter()
            .any(|it| matches!(&it.what, What::Fault(fired) if fills(&fired.kind)));
        self.stage.visit(FILE_SITE, kind, RUN, |kind| !(was_full && fills(kind)))
    }
}
