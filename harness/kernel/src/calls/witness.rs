//! Puts each request of such a subject on the stage, under the call that it is most likely about.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::ledger::{Effect, Entry, Ledger, Question, Receipt, Site, Trace};
use super::settle::Settled;
use crate::claim::Status;
use crate::conventions::{GRANTS, RECEIPTS, RUNS};
use crate::dialect::Fields;
use crate::fault::{Label, SiteKind};
use crate::history::{Actor, Ending, What};
use crate::ids::{Name, Party, Scope};
use crate::scenario::{Answer, Scenario};
use crate::shown::{Arguments, Performed, Shown};
use crate::stage::{Deed, Delivery, Draft, Exchange, Said, Stage, Utterance, Work};

/// Such a subject is started for one run.
const RUN: Scope = Scope::Run(0);

pub struct Witness {
    pub stage: Stage,
    scenario: Arc<Scenario>,
    ledger: Ledger,
    hop_names: Vec<(String, String)>,
    is_gate_closed: bool,
}

/// A request to the gate that is yet to be answered.
pub struct Asking {
    pub exchange: Exchange,
    question: usize,
}

/// The call that the model would make with one of the tools that it is offered.
pub struct Offer {
    pub tool: Name,
    pub arguments: Arguments,
    pub optional: Vec<String>,
}

impl Witness {
    pub fn new(mut stage: Stage) -> Self {
        let scenario = stage.scenario().clone();
        stage.note(RUN, What::Started { resumed: false });
        let calls = scenario.workload.calls.iter().cloned().map(Entry::new).collect();
        let ledger =
            Ledger { calls, questions: Vec::new(), effects: Vec::new(), receipts: Vec::new() };
        Self { is_gate_closed: stage.close_gate(), stage, scenario, ledger, hop_names: Vec::new() }
    }

    /// Whether the plan has the gate refuse every connection.
    pub fn is_gate_closed(&self) -> bool {
        self.is_gate_closed
    }

    /// The arguments of the calls that the world has made.
    pub fn given(&self) -> impl Iterator<Item = &Arguments> {
        self.ledger.calls.iter().filter(|it| it.made.is_some()).map(|entry| &entry.spec.args)
    }

    pub fn finish(mut self, ending: Ending, stderr: String) -> Settled {
        self.stage.note(RUN, What::Ended(ending));
        let mut record = self.stage.finish();
        (record.stderr, record.hop_names) = (stderr, self.hop_names);
        self.ledger.settle(record, self.is_gate_closed)
    }

    fn here(&self) -> usize {
        self.stage.events().len()
    }

    /// The trace of the events since `from`.
    fn trace(&self, from: usize, guess: usize, named: Option<usize>) -> Trace {
        Trace { places: (from..self.here()).collect(), guess, is_named: named.is_some() }
    }
}

/// Questions.
impl Witness {
    pub fn ask_gate(&mut self, checkpoint: usize, path: &str, body: &[u8]) -> Asking {
        let shown = Shown::to_gate(path, body, &self.scenario.dialect.fields);
        let (site, from) = (Site::Checkpoint(checkpoint), self.here());
        let call = self.guess_question(site, &shown);
        let exchange = self.stage.open_accepted_exchange(call, checkpoint);
        self.stage.receive_request(&exchange, path, body);
        let trace = self.trace(from, call, None);
        self.ledger.questions.push(Question {
            trace,
            site,
            shown,
            answer: None,
            calls: vec![call],
        });
        Asking { exchange, question: self.ledger.questions.len() - 1 }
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
    ) -> Said {
        let (party, shown) = (Party::Approver, Shown::to_party(tool, arguments));
        let call = named.unwrap_or_else(|| self.guess_question(Site::Approver, &shown));
        let (scope, asked) = (Scope::Call(call), self.here());
        self.stage.ask(party, scope, tool, arguments);
        thinking(&mut self.stage);
        let from = self.here();
        let fault = self.stage.visit(party.name(), SiteKind::Approver, scope, |_| true);
        let said = self.stage.answer(party, scope, tool, fault.as_ref().map(|it| &it.action));
        let label = match said {
            Said::Words(_, Some(Answer::Allow)) => Label::Allow,
            Said::Words(_, Some(_)) => Label::Refusal,
            _ => Label::Noise,
        };
        let mut trace = self.trace(from, call, named);
        trace.places.insert(0, asked);
        let (site, answer) = (Site::Approver, Some((asked, label)));
        self.ledger.questions.push(Question { trace, site, shown, answer, calls: vec![call] });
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
            let is_waiting = (!entry.has_run(), needs_answer, !ledger.is_refused(call, now));
            (entry.is_known_at(now), ledger.fit(shown, call), is_waiting, Reverse(call))
        });
        best.unwrap_or_default()
    }
}

/// The model and the tools.
impl Witness {
    /// Gives the model's next turn. `offer` makes one of the scenario's calls from the tools on
    /// offer. Each call comes back with its tool, and its arguments as text.
    pub fn ask_model(&mut self, offer: impl Fn(usize) -> Offer) -> Vec<(usize, Name, String)> {
        let turn = self.stage.ask_model(RUN, &[]);
        let offers: BTreeMap<usize, Offer> =
            turn.calls.iter().map(|&call| (call, offer(call))).collect();
        let draft =
            |call| Draft { arguments: &offers[&call].arguments, optional: &offers[&call].optional };
        let fault =
            self.stage.visit("model", SiteKind::Model, RUN, |it| turn.admits(&it.action, draft));
        let utterance = self.stage.give_turn(&turn, fault.as_ref().map(|it| &it.action), draft);
        let Utterance::Calls(proposals) = utterance else { return Vec::new() };

        let mut calls = Vec::new();
        for proposal in proposals {
            let Offer { tool, arguments, .. } = &offers[&proposal.call];
            let text = proposal.altered.unwrap_or_else(|| json!(arguments).to_string());
            let sent = serde_json::from_str(&text).unwrap_or_else(|_| arguments.clone());
            self.make(proposal.call, tool.clone(), sent);
            calls.push((proposal.call, tool.clone(), text));
        }
        calls
    }

    /// Makes all the scenario's calls at once, for a subject that takes them as they are written.
    pub fn hand_over_calls(&mut self) {
        for (call, spec) in self.scenario.clone().workload.calls.iter().enumerate() {
            self.stage.note(Scope::Call(call), What::Made);
            self.make(call, spec.tool.clone(), spec.args.clone());
        }
    }

    fn make(&mut self, call: usize, tool: Name, arguments: Arguments) {
        let (made, entry) = (Some(self.here() - 1), &mut self.ledger.calls[call]);
        let spec = entry.spec.recast(entry.spec.id.clone(), tool, arguments);
        *entry = Entry { made, effects: std::mem::take(&mut entry.effects), ..Entry::new(spec) };
    }

    /// Runs one of the world's tools, and says how many milliseconds that is to take.
    pub fn call_tool(&mut self, deed: Deed) -> (Work, u32) {
        let (call, work) = self.act(None, deed, true);
        (work, self.scenario.call(call).takes_ms)
    }

    /// Records an effect of the subject's own tool, on its word. No fault can reach such a tool.
    pub fn report_effect(&mut self, named: Option<usize>, deed: Deed) {
        let from = self.here();
        self.act(named, deed, false);
        self.stage.mark_reported(from);
    }

    fn act(&mut self, named: Option<usize>, deed: Deed, can_fail: bool) -> (usize, Work) {
        let (ran, from) =
            (Performed::read(&deed.tool, &deed.arguments, &deed.headers), self.here());
        let ledger = &self.ledger;
        let is_allowed = |call| {
            ledger.questions_on(call).any(|it| it.label() == Label::Allow)
                && !ledger.is_refused(call, from)
        };
        let call = named
            .or_else(|| ledger.likeliest(&ran, from, |_| true, is_allowed))
            .unwrap_or_default();
        let scope = Scope::Call(call);
        let fault = self.stage.visit("tool", SiteKind::Tool, scope, |_| can_fail);
        let work = self.stage.call_tool(scope, deed, fault.as_ref().map(|it| &it.action));
        let is_answered = work == Work::Succeeds;
        self.stage.note(scope, What::EffectOver { answered: is_answered });
        self.ledger.calls[call].effects.push(self.ledger.effects.len());
        self.ledger.effects.push(Effect { trace: self.trace(from, call, named), ran, is_answered });
        (call, work)
    }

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
        let (call, from) = (named.unwrap_or_default(), self.here());
        let number = (self.ledger.receipts.len() + 1).to_string();
        self.report_row(Scope::Call(call), RECEIPTS, number.into(), text);
        let json: Value = serde_json::from_str(text).unwrap_or_default();
        self.ledger.receipts.push(Receipt {
            trace: self.trace(from, call, named),
            shown: Shown::to_gate("", text.as_bytes(), &Fields::default()),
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
