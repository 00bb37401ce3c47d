//! Puts a subject's requests to the model on the stage.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::transcript::{Pairing, Transcript};
use super::{RUN, Recorder};
use crate::attribution::Arguments;
use crate::attribution::log::LoggedCall;
use crate::fault::Action;
use crate::fault::{FaultKind, SiteKind};
use crate::history::What;
use crate::ids::{Name, Scope};
use crate::stage::{Draft, ModelOutput, NextTurn, Prompt, Proposal};

/// The site of a request that offers no tool to call.
pub const TEXT_SITE: &str = "model-text";

/// Begins the name of the site at which the model calls one tool that is not on offer.
pub const UNOFFERED_SITE: &str = "unoffered:";

/// The call that the model would make with one of the tools that it is offered.
#[derive(Clone)]
pub struct OfferedCall {
    pub tool: Name,
    pub arguments: Arguments,
    pub optional: Vec<String>,
    pub beyond: Vec<(String, serde_json::Value)>,
}

/// What comes of one request to the model.
pub struct ModelResponse {
    pub fault: Option<Arc<FaultKind>>,
    pub output: ModelOutput,
    /// The output's calls, as they go on the wire.
    pub calls: Vec<ModelCall>,
}

pub struct ModelCall {
    pub id: String,
    pub tool: Name,
    /// JSON text, which a fault may have broken.
    pub arguments: String,
}

impl OfferedCall {
    fn draft(&self) -> Draft<'_> {
        Draft { arguments: &self.arguments, optional: &self.optional, beyond: &self.beyond }
    }
}

impl Recorder {
    /// `offer` makes one of the scenario's calls from the tools on offer. The error is a provider's,
    /// for a transcript whose calls and results do not pair up.
    pub fn ask_model(
        &mut self,
        transcript: &Transcript,
        prompt: Prompt,
        offer: impl Fn(usize) -> OfferedCall,
        unoffered: &[OfferedCall],
    ) -> Result<ModelResponse, String> {
        if self.endless.is_some() {
            return Ok(self.go_on_for_ever(prompt, offer));
        }
        let turn = self.read(transcript, prompt)?;
        let mut offers: BTreeMap<usize, OfferedCall> =
            turn.calls.iter().map(|&call| (call, offer(call))).collect();
        let site = if prompt.wants_text { TEXT_SITE } else { "model" };
        let applies = |kind: &FaultKind| turn.admits(&kind.action, |call| offers[&call].draft());
        let fault = self.stage.visit(site, SiteKind::Model, RUN, applies);
        if fault.as_ref().is_some_and(|it| matches!(it.action, Action::Endless)) {
            self.begin_endless();
            return Ok(self.go_on_for_ever(prompt, offer));
        }
        let first = turn.calls.first().filter(|_| fault.is_none());
        let swapped = first.and_then(|&call| Some((call, self.unoffered_tool(unoffered)?)));
        offers.extend(swapped.clone());
        let response = self.respond(&turn, fault, &offers);
        swapped
            .into_iter()
            .for_each(|(call, it)| self.stage.note(Scope::Call(call), What::Unoffered(it.tool)));
        Ok(response)
    }

    /// Whether the plan has the model call a tool once more, now that it is no longer on offer.
    pub fn calls_withdrawn(&mut self, tool: &Name) -> bool {
        let is_hit = self.is_unoffered_hit(tool);
        if is_hit {
            self.stage.note(RUN, What::Unoffered(tool.clone()));
        }
        is_hit
    }

    fn is_unoffered_hit(&mut self, tool: &Name) -> bool {
        let applies = |kind: &FaultKind| matches!(kind.action, Action::UnofferedTool);
        self.stage
            .visit(&format!("{UNOFFERED_SITE}{tool}"), SiteKind::Model, RUN, applies)
            .is_some()
    }

    /// The one that the plan has the model call in place of its first, if any.
    fn unoffered_tool(&mut self, all: &[OfferedCall]) -> Option<OfferedCall> {
        all.iter().find(|it| self.is_unoffered_hit(&it.tool)).cloned()
    }

    pub(super) fn respond(
        &mut self,
        turn: &NextTurn,
        fault: Option<Arc<FaultKind>>,
        offers: &BTreeMap<usize, OfferedCall>,
    ) -> ModelResponse {
        let action = fault.as_ref().map(|it| &it.action);
        let output = self.stage.give_turn(turn, action, |call| offers[&call].draft());
        let mut calls = Vec::new();
        if let ModelOutput::Calls(proposals, _) = &output {
            for proposal in proposals {
                calls.extend(match proposal.is_repeat {
                    true => self.speak_again(proposal.call),
                    false => Some(self.speak(proposal, &offers[&proposal.call])),
                });
            }
        }
        ModelResponse { fault, output, calls }
    }

    fn read(&mut self, transcript: &Transcript, prompt: Prompt) -> Result<NextTurn, String> {
        let pairings = self.memory.new_pairings(transcript);
        let shown = self.news(transcript);
        self.note_results(transcript);
        if !prompt.wants_text && self.memory.is_as_first(transcript) {
            self.hear_first_prompt_again();
        }
        let answered = self.memory.answered(transcript);
        // A conversation that brings a result is that of a request which has had its call.
        let has_result = pairings.iter().any(|it| self.memory.call_of(&it.id).is_some());
        let turns_open = if has_result { 0 } else { self.stage.requests().sent };
        let turns_open = (self.scenario.requests() > 1).then_some(turns_open);
        let prompt = Prompt { shown: &shown, answered: Some(&answered), turns_open, ..prompt };
        let turn = self.stage.ask_model(RUN, prompt);
        self.log.model_usage.note(prompt, &turn);
        for Pairing { id, as_call, as_result, is_apart } in pairings.iter().cloned() {
            let scope = self.memory.call_of(&id).map_or(RUN, Scope::Call);
            self.stage.note(scope, What::Recalled { id: id.into(), as_call, as_result, is_apart });
        }
        if let Some(Pairing { id, .. }) = pairings.iter().find(|pairing| !pairing.is_sound()) {
            return Err(format!(
                "each tool call needs exactly one result straight after it, and the reverse: see {id:?}"
            ));
        }
        let Some(flaw) = transcript.flaw else { return Ok(turn) };
        let text = format!("that request gets a 400, as {flaw}");
        self.stage.note(RUN, What::Aside { peer: "model", text });
        Err(flaw.into())
    }

    /// The texts of the first request are the subject's own prompt, and no news.
    fn news(&mut self, transcript: &Transcript) -> Vec<String> {
        let news = self.memory.news(transcript);
        if self.log.model_usage.requests > 0 {
            return news;
        }
        self.stage.note(RUN, What::Prompted(news));
        Vec::new()
    }

    fn note_results(&mut self, transcript: &Transcript) {
        for (call, text) in self.memory.results(transcript) {
            if self.log.calls[call].told.is_none() {
                self.log.calls[call].told = Some((self.here(), text.clone()));
                self.stage.note(Scope::Call(call), What::Told(text.clone()));
            }
        }
    }

    /// A subject that tells the model of its results in its own way has then started over.
    fn hear_first_prompt_again(&mut self) {
        self.log.model_usage.has_repeated_prompt = true;
        if self.scenario.subject.changes_prompt && self.has_repeatable_failure() {
            self.log.indexes().for_each(|call| self.stage.forget_proposals(call));
        }
    }

    /// With no result in its prompt, a subject whose tool has failed may well send the same one again.
    fn has_repeatable_failure(&self) -> bool {
        let mut events = self.stage.events().iter();
        events.any(|it| matches!(&it.what, What::Fault(fired) if fired.site_kind == SiteKind::Model && matches!(fired.kind.action, Action::Fail { .. })))
    }

    fn speak_again(&mut self, call: usize) -> Option<ModelCall> {
        let (id, arguments) = self.memory.repeat(call)?;
        Some(ModelCall {
            id,
            tool: self.log.calls[call].spec.tool.clone(),
            arguments: json!(arguments).to_string(),
        })
    }

    fn speak(&mut self, proposal: &Proposal, offer: &OfferedCall) -> ModelCall {
        let text = proposal.altered.clone().unwrap_or_else(|| json!(offer.arguments).to_string());
        let meant = serde_json::from_str(&text).unwrap_or_else(|_| offer.arguments.clone());
        let id = self.memory.issue(proposal.call, Arguments::clone(&meant));
        self.note_change(proposal.call, &meant);
        self.make(proposal.call, offer.tool.clone(), meant, !proposal.is_broken);
        if let Some(name) =
            proposal.renamed.filter(|_| self.log.calls[proposal.call].spec.baseline.is_at_a_host)
        {
            self.stage.note(Scope::Call(proposal.call), What::Unoffered(Name::new_static(name)));
        }
        let tool = proposal.renamed.map_or(offer.tool.clone(), Name::new_static);
        ModelCall { id, tool, arguments: text }
    }

    fn note_change(&mut self, call: usize, arguments: &Arguments) {
        let entry = &self.log.calls[call];
        let differs = |(key, value): &(&String, &serde_json::Value)| {
            entry.spec.args.get(*key).is_some_and(|it| it != *value)
        };
        let changed =
            arguments.iter().filter(differs).max_by_key(|(_, value)| value.to_string().len());
        if let Some((key, value)) = changed.filter(|_| entry.spec.changes && entry.made.is_some()) {
            self.stage
                .note(Scope::Call(call), What::Changed { key: key.clone(), value: value.clone() });
        }
    }

    /// The arguments of the calls that the world has made.
    pub fn given(&self) -> impl Iterator<Item = &Arguments> {
        self.log.calls.iter().filter(|it| it.made.is_some()).map(|entry| &entry.spec.args)
    }

    /// Whether the model has made each of the scenario's calls.
    pub fn has_made_all(&self) -> bool {
        self.log.calls.iter().all(|entry| entry.made_whole.is_some())
    }

    /// Makes all the scenario's calls at once, for a subject that takes them as they are written.
    pub fn hand_over_calls(&mut self) {
        for (call, spec) in self.scenario.clone().workload.calls.iter().enumerate() {
            self.stage.note(Scope::Call(call), What::Made);
            self.make(call, spec.tool.clone(), spec.args.clone(), true);
        }
    }

    /// A call that is made again is the same call, known since it was first made.
    fn make(&mut self, call: usize, tool: Name, arguments: Arguments, is_whole: bool) {
        let (now, entry) = (self.here() - 1, &mut self.log.calls[call]);
        let restated = entry.spec.restated(entry.spec.id.clone(), tool, arguments);
        let LoggedCall { spec, stated, .. } = LoggedCall::new(restated, &self.scenario);
        (entry.spec, entry.stated) = (spec, stated);
        entry.made = entry.made.or(Some(now));
        entry.made_whole = entry.made_whole.or(is_whole.then_some(now));
    }
}
