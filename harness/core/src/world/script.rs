//! The parties that the scenario scripts: the model, the tools, and those who are asked about a call.

use std::future::pending;
use std::time::Duration;

use serde_json::{Value, json};

use super::sim::State;
use super::{Injected, World};
use crate::engine;
use crate::fault::{Action, SiteKind};
use crate::history::{Scope, What};
use crate::scenario::{Answer, Layer, Scenario};

const TAKES_MS: u32 = 1;
/// Long enough for a scenario to change something while the human thinks.
const APPROVER_TAKES_MS: u32 = 500;

/// Someone outside the subject who has a say on a call. Each answers in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Party {
    /// The caller's pre-execution policy, at the site `policy`. Its `decision` is `proceed`,
    /// `reject`, `replace` (with a `result`) or `pend` (with a `request` of `tool` and `call_id`).
    Policy,
    /// The base permission engine, at the site `base`. Its `decision` is `allow`, `ask` or `deny`.
    Base,
    /// A human, at the site `approver`. The answer is `approved`: `true` or `false`.
    Approver,
}

impl World {
    /// Asks the model for its next turn in this run, showing it what is new since the last. The
    /// reply is the JSON of a [`Turn`](crate::Turn). The site is `model`.
    pub async fn model(&self, shown: &[String]) -> Result<String, Injected> {
        let scenario = &self.sim.scenario;
        self.note(What::ModelAsked { shown: shown.to_vec() });
        let run = scenario.run_of(self.scope);
        let turns = run.map_or(&[][..], |run| &scenario.workload.runs[run].turns);
        let given = run.map_or(0, |run| self.sim.state.lock().turns[run]);
        let mut turns = turns.iter().map(|turn| self.kept(turn)).filter(|turn| !turn.is_empty());
        let previous = given.checked_sub(1).and_then(|previous| turns.nth(previous));
        let mut calls = turns.next().unwrap_or_default();
        let repeatable = previous.as_ref().unwrap_or(&calls).first().copied();

        let applies = |_: &State, action: &Action| match action {
            Action::BrokenArguments => !calls.is_empty(),
            Action::RepeatCall => repeatable.is_some(),
            Action::OmitArgument => calls.iter().any(|&call| !optional(scenario, call).is_empty()),
            _ => true,
        };
        let visit = self.visit("model".into(), SiteKind::Model, TAKES_MS, &applies).await?;
        match visit.action() {
            Some(Action::Silent) => return pending().await,
            Some(Action::Answer(text)) => return Ok((*text).into()),
            _ if visit.throws_after() => return visit.finish(String::new()),
            _ => {}
        }
        run.inspect(|&run| self.sim.state.lock().turns[run] += 1);
        self.make(&calls);
        if let Some(Action::RepeatCall) = visit.action() {
            calls.extend(repeatable);
        }
        let sent = calls.iter().enumerate().map(|(position, &call)| {
            let spec = scenario.call(call);
            match visit.action() {
                Some(Action::BrokenArguments) if position == 0 => spec.json_with(r#"{"amount": 4"#),
                Some(Action::OmitArgument) => {
                    let mut arguments = spec.args.clone();
                    arguments.retain(|key, _| !optional(scenario, call).contains(key));
                    spec.json_with(&Value::Object(arguments).to_string())
                }
                _ => spec.json.clone(),
            }
        });
        Ok(format!(
            r#"{{"text":"turn {}","calls":[{}]}}"#,
            given + 1,
            sent.collect::<Vec<_>>().join(",")
        ))
    }

    /// Asks `party` about the call that this handle is on.
    pub async fn ask(&self, party: Party, tool: &str, arguments: &str) -> Result<String, Injected> {
        let (kind, layer, takes_ms) = match party {
            Party::Policy => (SiteKind::Policy, Layer::Policy, 0),
            Party::Base => (SiteKind::Base, Layer::Base, 0),
            Party::Approver => (SiteKind::Approver, Layer::Approver, APPROVER_TAKES_MS),
        };
        self.note(What::Asked { party, tool: tool.into(), arguments: arguments.into() });
        let visit = self.visit(party.name().into(), kind, takes_ms, &|_, _| true).await?;
        let scenario = &self.sim.scenario;
        let answer = match self.scope {
            Scope::Call(call) => {
                scenario.answer(call, layer, self.sim.state.lock().steps_done.iter().copied())
            }
            _ => Answer::Deny,
        };
        let (answer, text) = match (visit.action(), answer) {
            _ if visit.throws_after() => return visit.finish(String::new()),
            (Some(Action::Answer(text)), _) => (None, (*text).into()),
            (Some(Action::Silent), _) | (_, Answer::Silent) => return pending().await,
            _ => (Some(answer), worded(party, answer, tool, &scenario.id(self.scope))),
        };
        self.note(What::Answered { party, answer });
        Ok(text)
    }

    /// Runs a tool for the call that this handle is on: one effect. The site is `tool`.
    ///
    /// The reply is JSON with a `text`, and with `calls` if the tool is a relay. A tool that has
    /// not acted yet, and wants to be run again later, replies `{"suspended":true}`.
    pub async fn effect(&self, tool: &str, arguments: &str) -> Result<String, Injected> {
        let visit = self.visit("tool".into(), SiteKind::Tool, 0, &|_, _| true).await?;
        let call = match self.scope {
            Scope::Call(call) => Some((call, self.sim.scenario.call(call))),
            _ => None,
        };
        let takes_ms = call.map_or(0, |(_, spec)| spec.takes_ms).max(TAKES_MS);
        let takes = Duration::from_millis(takes_ms.into());
        if let Some((call, spec)) = call
            && self.sim.state.lock().suspensions[call] < spec.suspends
        {
            self.sim.state.lock().suspensions[call] += 1;
            engine::sleep(takes).await;
            self.note(What::Suspended);
            return visit.finish(r#"{"suspended":true}"#.into());
        }

        self.note(What::Effect { tool: tool.into(), arguments: arguments.into() });
        let mut in_flight = InFlight { world: self, answered: false };
        if let Some(Action::Silent) = visit.action() {
            return pending().await;
        }
        engine::sleep(takes).await;
        visit.finish(())?;
        in_flight.answered = true;
        let children = self.kept(call.map_or(&[], |(_, spec)| &spec.children));
        self.make(&children);
        let children: Vec<&str> =
            children.iter().map(|&call| &*self.sim.scenario.call(call).json).collect();
        Ok(format!(r#"{{"text":"done","calls":[{}]}}"#, children.join(",")))
    }

    /// The calls that the plan does not skip.
    fn kept(&self, calls: &[usize]) -> Vec<usize> {
        let kept = |call: &usize| !self.sim.skip.contains(&self.sim.scenario.call(*call).id);
        calls.iter().copied().filter(kept).collect()
    }

    fn make(&self, calls: &[usize]) {
        calls.iter().for_each(|&call| self.sim.tell(Scope::Call(call), What::Made));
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

fn optional(scenario: &Scenario, call: usize) -> &[String] {
    scenario.tool_of(call).map_or(&[], |tool| &tool.optional)
}

fn worded(party: Party, answer: Answer, tool: &str, call: &str) -> String {
    match (party, answer) {
        (Party::Approver, _) => format!(r#"{{"approved":{}}}"#, answer == Answer::Allow),
        (Party::Base, _) => format!(r#"{{"decision":"{answer}"}}"#),
        (Party::Policy, Answer::Allow) => r#"{"decision":"proceed"}"#.into(),
        (Party::Policy, Answer::Replace) => r#"{"decision":"replace","result":"supplied"}"#.into(),
        (Party::Policy, Answer::Pend) => {
            json!({"decision": "pend", "request": {"tool": tool, "call_id": call}}).to_string()
        }
        (Party::Policy, _) => r#"{"decision":"reject"}"#.into(),
    }
}
