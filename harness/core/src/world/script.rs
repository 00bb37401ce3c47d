//! Carries the stage's answers for the model, the tools, and those who are asked about a call.

use std::future::pending;
use std::time::Duration;

use failshut_kernel::fault::{Action, SiteKind};
use failshut_kernel::history::{TOOL_RESULT, What};
use failshut_kernel::ids::{Party, Scope};
use failshut_kernel::stage::{
    Draft, ModelOutput, PartyReply, Prompt, Proposal, ToolOutcome, ToolRequest,
};

use super::sim::State;
use super::sleep::sleep;
use super::{Injected, World};

const TAKES_MS: u32 = 1;
/// Long enough for a scenario to change something while the human thinks.
const APPROVER_TAKES_MS: u32 = 500;

impl World {
    /// Asks the model for its next turn in this run, showing it what is new since the last. The
    /// reply is the JSON of a [`Turn`](crate::Turn). The site is `model`.
    pub async fn model(&self, shown: &[String]) -> Result<String, Injected> {
        let scenario = &self.sim.scenario;
        let draft = |call| Draft {
            arguments: &scenario.call(call).args,
            optional: scenario.tool_of(call).map_or(&[], |tool| &tool.optional),
            beyond: &[],
        };
        let prompt = Prompt { shown, ..Prompt::default() };
        let turn = self.on_stage(|stage| stage.ask_model(self.scope, prompt)).await;
        let applies = |_: &State, action: &Action| turn.admits(action, draft);
        let visit = self.visit("model".into(), SiteKind::Model, TAKES_MS, &applies).await?;
        match self.on_stage(|stage| stage.give_turn(&turn, visit.action(), draft)).await {
            ModelOutput::Calls(calls, _) => {
                let calls: Vec<String> = calls.iter().map(|call| self.json_of(call)).collect();
                Ok(format!(r#"{{"text":"turn {}","calls":[{}]}}"#, turn.number, calls.join(",")))
            }
            ModelOutput::Nonsense(text) => Ok(text.into()),
            ModelOutput::Silence => pending().await,
            ModelOutput::Failure(reply_error) => {
                visit.finish(()).and(Err(visit.error(reply_error.message())))
            }
        }
    }

    fn json_of(&self, proposal: &Proposal) -> String {
        let spec = self.sim.scenario.call(proposal.call);
        proposal.altered.as_ref().map_or_else(|| spec.json.clone(), |text| spec.json_with(text))
    }

    /// Asks `party` about the call that this handle is on.
    pub async fn ask(&self, party: Party, tool: &str, arguments: &str) -> Result<String, Injected> {
        let (kind, takes_ms) = match party {
            Party::Policy => (SiteKind::Policy, 0),
            Party::Base => (SiteKind::Base, 0),
            _ => (SiteKind::Approver, APPROVER_TAKES_MS),
        };
        self.on_stage(|stage| stage.ask(party, self.scope, tool, arguments)).await;
        let visit = self.visit(party.name().into(), kind, takes_ms, &|_, _| true).await?;
        match self.on_stage(|stage| stage.answer(party, self.scope, tool, visit.action())).await {
            PartyReply::Words(text, _) => Ok(text),
            PartyReply::Silence => pending().await,
            PartyReply::Failure => visit.finish(String::new()),
        }
    }

    /// Runs a tool for the call that this handle is on: one effect. The site is `tool`.
    ///
    /// The reply is JSON with a `text`, and with `calls` if the tool is a relay. A tool that has
    /// not acted yet, and wants to be run again later, replies `{"suspended":true}`.
    pub async fn effect(&self, tool: &str, arguments: &str) -> Result<String, Injected> {
        self.note(What::Sent);
        let visit = self.visit("tool".into(), SiteKind::Tool, 0, &|_, _| true).await?;
        let tool_request =
            ToolRequest { tool: tool.into(), arguments: arguments.into(), headers: Vec::new() };
        let work =
            self.on_stage(|stage| stage.call_tool(self.scope, tool_request, visit.action())).await;
        if let ToolOutcome::TurnsAway(reply_error) = work {
            return Err(visit.error(reply_error.message()));
        }
        if work == ToolOutcome::Suspends {
            sleep(self.tool_takes()).await;
            self.note(What::Suspended);
            return visit.finish(r#"{"suspended":true}"#.into());
        }

        let mut in_flight = InFlight { world: self, answered: false };
        if let ToolOutcome::IsLost | ToolOutcome::Hangs = work {
            return pending().await;
        }
        sleep(self.tool_takes()).await;
        visit.finish(())?;
        if let ToolOutcome::IsHidden(reply_error) = work {
            return Err(visit.error(reply_error.message()));
        }
        in_flight.answered = true;
        let children = self.on_stage(|stage| stage.hand_on(self.scope)).await;
        let children: Vec<&str> =
            children.iter().map(|&call| &*self.sim.scenario.call(call).json).collect();
        Ok(format!(r#"{{"text":"{TOOL_RESULT}","calls":[{}]}}"#, children.join(",")))
    }

    fn tool_takes(&self) -> Duration {
        let stated_ms = match self.scope {
            Scope::Call(call) => self.sim.scenario.call(call).takes_ms,
            _ => 0,
        };
        Duration::from_millis(stated_ms.max(TAKES_MS).into())
    }
}

/// Ends an effect however the subject stops waiting for it.
struct InFlight<'a> {
    world: &'a World,
    answered: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.world.note(What::EffectOver { answered: self.answered });
    }
}
