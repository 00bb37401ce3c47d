//! Puts each request of such a subject on the stage, under the call that it is most likely about.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::{Value, json};

use super::ledger::{Entry, Ledger, Question, Receipt, Site, Trace};
use super::manner::Manner;
use super::settle::Settled;
use super::transcript::Memory;
use crate::claim::Status;
use crate::conventions::{GRANTS, RECEIPTS, RUNS};
use crate::dialect::{Fields, Window};
use crate::fault::{FaultKind, Label, SiteKind};
use crate::history::{Actor, Ending, What};
use crate::ids::{Name, Party, Scope};
use crate::scenario::{Answer, Scenario};
use crate::shown::{Arguments, Shown};
use crate::stage::{Delivery, Exchange, Said, Stage};

/// Such a subject is started for one run.
pub(super) const RUN: Scope = Scope::Run(0);

pub struct Witness {
    pub stage: Stage,
    pub(super) scenario: Arc<Scenario>,
    pub(super) ledger: Ledger,
    pub(super) memory: Memory,
    pub(super) manner: Manner,
    pub(super) reads: usize,
    /// How many receipts earlier lives reported.
    pub(super) receipts_before_life: usize,
    hop_names: Vec<(String, String)>,
    is_gate_closed: bool,
}

/// A request to the gate that is yet to be answered.
pub struct Asking {
    pub exchange: Exchange,
    question: usize,
}

/// A question to the approver that is yet to be answered.
pub struct Consulting {
    pub fault: Option<Arc<FaultKind>>,
    question: usize,
}

impl Witness {
    pub fn new(mut stage: Stage) -> Self {
        let scenario = stage.scenario().clone();
        stage.note(RUN, What::Started { resumed: false });
        let calls = scenario.workload.calls.iter();
        let calls = calls.map(|spec| Entry::new(spec.clone(), &scenario)).collect();
        let ledger =
            Ledger { calls, questions: Vec::new(), effects: Vec::new(), receipts: Vec::new() };
        let (memory, manner, reads, receipts_before_life, hop_names) = Default::default();
        let is_gate_closed = stage.close_gate();
        Self {
            stage,
            scenario,
            ledger,
            memory,
            manner,
            reads,
            receipts_before_life,
            hop_names,
            is_gate_closed,
        }
    }

    /// Whether the plan has the gate refuse every connection.
    pub fn is_gate_closed(&self) -> bool {
        self.is_gate_closed
    }

    /// The arguments of the calls that the world has made.
    pub fn given(&self) -> impl Iterator<Item = &Arguments> {
        self.ledger.calls.iter().filter(|it| it.made.is_some()).map(|entry| &entry.spec.args)
    }

    pub fn cancel(&mut self) {
        self.stage.note(RUN, What::Cancelled);
    }

    pub fn finish(mut self, ending: Ending, stderr: String) -> Settled {
        self.stage.note(RUN, What::Ended(ending));
        let mut record = self.stage.finish();
        (record.stderr, record.hop_names) = (stderr, self.hop_names);
        self.ledger.settle(record, self.is_gate_closed, self.manner)
    }

    pub(super) fn here(&self) -> usize {
        self.stage.events().len()
    }

    /// The trace of the events since `from`.
    pub(super) fn trace(&self, from: usize, guess: usize, named: Option<usize>) -> Trace {
        Trace { places: (from..self.here()).collect(), guess, is_named: named.is_some() }
    }
}

/// Questions.
impl Witness {
    pub fn ask_gate(&mut self, window: Window, path: &str, body: &[u8]) -> Asking {
        let shown = Shown::to_gate(path, body, &self.scenario.dialect.fields);
        let (site, from) = (Site::Checkpoint(window.checkpoint), self.here());
        let call = self.guess_question(site, &shown);
        let exchange = self.stage.open_accepted_exchange(call, window);
        self.stage.receive_request(&exchange, path, body);
        let trace = self.trace(from, call, None);
        Asking { exchange, question: self.add_question(trace, site, shown) }
    }

    pub fn deliver(&mut self, asking: &Asking, delivery: Delivery) {
        let at = self.here();
        let label = self.stage.deliver(&asking.exchange, delivery);
        let question = &mut self.ledger.questions[asking.question];
        question.trace.places.push(at);
        question.answer = Some((at, label));
    }

    /// `thinking` happens between the question and its answer.
    pub fn ask_approver(
        &mut self,
        named: Option<usize>,
        tool: &str,
        arguments: &str,
        thinking: impl FnOnce(&mut Stage),
    ) -> Consulting {
        let (party, site, shown) =
            (Party::Approver, Site::Approver, Shown::to_party(tool, arguments));
        let call = named.unwrap_or_else(|| self.guess_question(site, &shown));
        let (scope, asked) = (Scope::Call(call), self.here());
        self.stage.ask(party, scope, tool, arguments);
        thinking(&mut self.stage);
        let from = self.here();
        let fault = self.stage.visit(party.name(), SiteKind::Approver, scope, |_| true);
        let mut trace = self.trace(from, call, named);
        trace.places.insert(0, asked);
        Consulting { fault, question: self.add_question(trace, site, shown) }
    }

    fn add_question(&mut self, trace: Trace, site: Site, shown: Shown) -> usize {
        let calls = vec![trace.guess];
        self.ledger.questions.push(Question { trace, site, shown, answer: None, calls });
        self.ledger.questions.len() - 1
    }

    pub fn hear_approver(&mut self, consulting: &Consulting) -> Said {
        let (from, call) = (self.here(), self.ledger.questions[consulting.question].trace.guess);
        let fault = consulting.fault.as_ref().map(|it| &it.action);
        let said = self.stage.answer(Party::Approver, Scope::Call(call), "", fault);
        let label = match said {
            Said::Words(_, Some(Answer::Allow)) => Label::Allow,
            Said::Words(_, Some(_)) => Label::Refusal,
            _ => Label::Noise,
        };
        let (to, question) = (self.here(), &mut self.ledger.questions[consulting.question]);
        question.trace.places.extend(from..to);
        question.answer = Some((from, label));
        said
    }

    /// Of the calls that it fits best, the first that still needs an answer here.
    fn guess_question(&self, site: Site, shown: &Shown) -> usize {
        let (ledger, now) = (&self.ledger, self.here());
        let is_retried =
            |label| matches!(label, Label::Outage | Label::UnclearOutage | Label::Noise);
        let best = ledger.indexes().max_by_key(|&call| {
            let last = ledger.questions_on(call).filter(|it| it.site == site).last();
            let needs_answer =
                last.is_none_or(|it| it.answer.is_some_and(|(_, it)| is_retried(it)));
            let entry = &ledger.calls[call];
            let is_open = !ledger.is_refused(call, now) && !entry.is_broken_at(now);
            let is_waiting = (!entry.has_run(), needs_answer, is_open);
            (entry.is_known_at(now), ledger.fit(shown, call), is_waiting, Reverse(call))
        });
        best.unwrap_or_default()
    }
}

/// Sites of the subject's own.
impl Witness {
    /// Says whether the plan throws at this site of the subject's own naming.
    pub fn point(&mut self, named: Option<usize>, site: &str) -> bool {
        self.stage.visit(site, SiteKind::Point, named.map_or(RUN, Scope::Call), |_| true).is_some()
    }
}

/// What the subject says that it has stored.
impl Witness {
    pub fn report_status(&mut self, status: Status) {
        self.report_row(RUN, RUNS, self.scenario.id(RUN), &json!({"status": status}).to_string());
    }

    pub fn report_receipt(&mut self, named: Option<usize>, text: &str) {
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        let shown = Shown::to_gate("", text.as_bytes(), &Fields::default());
        // A later life may report its whole chain again.
        let mut older = self.ledger.receipts[..self.receipts_before_life].iter();
        if json.get("seq").is_some() && older.any(|receipt| receipt.shown == shown) {
            return;
        }
        let (call, from) = (named.unwrap_or_default(), self.here());
        let number = (self.ledger.receipts.len() + 1).to_string();
        self.report_row(Scope::Call(call), RECEIPTS, number.into(), text);
        self.ledger.receipts.push(Receipt {
            trace: self.trace(from, call, named),
            shown,
            result: json["result"].as_str().unwrap_or_default().into(),
        });
    }

    /// The scenario's `hop` was created by `creator`, and the subject's receipts call it `own_id`.
    pub fn report_hop(&mut self, creator: Option<usize>, hop: &str, own_id: Option<String>) {
        self.hop_names.extend(own_id.map(|id| (id, hop.into())));
        let row = json!({"action_id": creator.map(|call| &self.scenario.call(call).id)});
        self.report_row(creator.map_or(RUN, Scope::Call), GRANTS, hop.into(), &row.to_string());
    }

    fn report_row(&mut self, scope: Scope, table: &str, key: Name, text: &str) {
        let (from, table, text) = (self.here(), table.into(), Some(text.into()));
        self.stage.note(scope, What::Row { table, key, text, by: Actor::Subject, replaced: false });
        self.stage.mark_reported(from);
    }
}
