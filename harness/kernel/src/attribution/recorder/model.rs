//! Puts a subject's requests to the model on the stage.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::transcript::{Pairing, Transcript};
use super::{RUN, Recorder};
use crate::attribution::Arguments;
use crate::attribution::log::LoggedCall;
use crate::fault::{FaultKind, SiteKind};
use crate::history::What;
use crate::ids::{Name, Scope};
use crate::stage::{Draft, ModelOutput, NextTurn, Prompt, Proposal};

/// The site of a request that offers no tool to call.
pub const TEXT_SITE: &str = "model-text";

/// The call that the model would make with one of the tools that it is offered.
#[derive(Clone)]
pub struct OfferedCall {
    pub tool: Name,
    pub arguments: Arguments,
    pub optional: Vec<String>,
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

impl Recorder {
    /// `offer` makes one of the scenario's calls from the tools on offer. The error is a provider's,
    /// for a transcript whose calls and results do not pair up.
    pub fn ask_model(
        &mut self,
        transcript: &Transcript,
        prompt: Prompt,
        offer: impl Fn(usize) -> OfferedCall,
    ) -> Result<ModelResponse, String> {
        let turn = self.read(transcript, prompt)?;
        let offers: BTreeMap<usize, OfferedCall> =
            turn.calls.iter().map(|&call| (call, offer(call))).collect();
        let draft =
            |call| Draft { arguments: &offers[&call].arguments, optional: &offers[&call].optional };
        let site = if prompt.wants_text { TEXT_SITE } else { "model" };
        let applies = |kind: &FaultKind| turn.admits(&kind.action, draft);
        let fault = self.stage.visit(site, SiteKind::Model, RUN, applies);
        let output = self.stage.give_turn(&turn, fault.as_ref().map(|it| &it.action), draft);
        let calls = match &output {
            ModelOutput::Calls(all, _) => {
                all.iter().map(|it| self.speak(it, &offers[&it.call])).collect()
            }
            _ => Vec::new(),
        };
        Ok(ModelResponse { fault, output, calls })
    }

    fn read(&mut self, transcript: &Transcript, prompt: Prompt) -> Result<NextTurn, String> {
        let pairings = self.memory.new_pairings(transcript);
        let shown = self.memory.news(transcript, self.log.model_usage.requests == 0);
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

    fn speak(&mut self, proposal: &Proposal, offer: &OfferedCall) -> ModelCall {
        let text = proposal.altered.clone().unwrap_or_else(|| json!(offer.arguments).to_string());
        let meant = serde_json::from_str(&text).unwrap_or_else(|_| offer.arguments.clone());
        let id = self.memory.issue(proposal.call, Arguments::clone(&meant));
        self.make(proposal.call, offer.tool.clone(), meant, !proposal.is_broken);
        let tool = proposal.renamed.map_or(offer.tool.clone(), Name::new_static);
        ModelCall { id, tool, arguments: text }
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
