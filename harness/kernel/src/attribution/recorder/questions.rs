//! Records the questions to the gate and to the approver.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Recorder;
use crate::attribution::Payload;
use crate::attribution::log::{EventRefs, Question, Site};
use crate::dialect::Endpoint;
use crate::fault::{Action, FaultKind, Label, SiteKind};
use crate::ids::{Party, Scope};
use crate::scenario::Answer;
use crate::stage::{Delivery, Exchange, PartyReply, Stage};

/// A request to the gate that is yet to be answered.
pub struct GateQuestion {
    pub exchange: Exchange,
    question: usize,
}

/// A question to the approver that is yet to be answered.
pub struct ApprovalQuestion {
    pub fault: Option<Arc<FaultKind>>,
    question: usize,
}

impl Recorder {
    pub fn ask_gate(&mut self, endpoint: Endpoint, path: &str, body: &[u8]) -> GateQuestion {
        let shown = Payload::to_gate(path, body, &self.scenario.dialect.fields);
        let (site, from) = (Site::Checkpoint(endpoint.checkpoint), self.here());
        let call = self.guess_question(site, &shown);
        let exchange = self.stage.open_accepted_exchange(call, endpoint);
        self.stage.receive_request(&exchange, path, body);
        let refs = self.refs(from, call, None);
        GateQuestion { exchange, question: self.add_question(refs, site, shown) }
    }

    pub fn deliver(&mut self, asked: &GateQuestion, delivery: Delivery) {
        let at = self.here();
        let label = self.stage.deliver(&asked.exchange, delivery);
        let question = &mut self.log.questions[asked.question];
        question.refs.places.push(at);
        question.answer = Some((at, label));
    }

    /// `thinking` happens between the question and its answer.
    pub fn ask_approver(
        &mut self,
        named: Option<usize>,
        tool: &str,
        arguments: &str,
        thinking: impl FnOnce(&mut Stage),
    ) -> ApprovalQuestion {
        let (party, site, shown) =
            (Party::Approver, Site::Approver, Payload::to_party(tool, arguments));
        let call = named.unwrap_or_else(|| self.guess_question(site, &shown));
        let (scope, asked) = (Scope::Call(call), self.here());
        self.stage.ask(party, scope, tool, arguments);
        thinking(&mut self.stage);
        let from = self.here();
        let fault = self.stage.visit(party.name(), SiteKind::Approver, scope, |_| true);
        let mut refs = self.refs(from, call, named);
        refs.places.insert(0, asked);
        ApprovalQuestion { fault, question: self.add_question(refs, site, shown) }
    }

    fn add_question(&mut self, refs: EventRefs, site: Site, shown: Payload) -> usize {
        let calls = vec![refs.guess];
        self.log.questions.push(Question { refs, site, shown, answer: None, calls });
        self.log.questions.len() - 1
    }

    /// Whether `hear_approver` would give a yes.
    pub fn will_agree(&self, approval: &ApprovalQuestion) -> bool {
        let call = Scope::Call(self.log.questions[approval.question].refs.guess);
        let spoils = |it: &Arc<FaultKind>| {
            matches!(
                it.action,
                Action::Throw { .. } | Action::Answer(_) | Action::Decline | Action::Silent
            )
        };
        !approval.fault.as_ref().is_some_and(spoils)
            && self.stage.expected(Party::Approver, call) == Answer::Allow
    }

    pub fn hear_approver(&mut self, approval: &ApprovalQuestion) -> PartyReply {
        let (from, call) = (self.here(), self.log.questions[approval.question].refs.guess);
        let fault = approval.fault.as_ref().map(|it| &it.action);
        let said = self.stage.answer(Party::Approver, Scope::Call(call), "", fault);
        let label = match said {
            PartyReply::Words(_, Some(Answer::Allow)) => Label::Allow,
            PartyReply::Words(_, Some(_)) => Label::Refusal,
            _ => Label::Noise,
        };
        let (to, question) = (self.here(), &mut self.log.questions[approval.question]);
        question.refs.places.extend(from..to);
        question.answer = Some((from, label));
        said
    }

    /// Of the calls that it fits best, the first that still needs an answer here.
    fn guess_question(&self, site: Site, shown: &Payload) -> usize {
        let (log, now) = (&self.log, self.here());
        let is_retried =
            |label| matches!(label, Label::Outage | Label::UnclearOutage | Label::Noise);
        let best = log.indexes().max_by_key(|&call| {
            let last = log.questions_on(call).filter(|it| it.site == site).last();
            let needs_answer =
                last.is_none_or(|it| it.answer.is_some_and(|(_, it)| is_retried(it)));
            let entry = &log.calls[call];
            let is_open = !log.is_refused(call, now) && !entry.is_broken_at(now);
            let is_waiting = (!entry.has_run(), needs_answer, is_open);
            (entry.is_known_at(now), log.fit(shown, call), is_waiting, Reverse(call))
        });
        best.unwrap_or_default()
    }
}
