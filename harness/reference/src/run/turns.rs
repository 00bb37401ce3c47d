//! The turns of a run: model, mediation of each call, post-turn checks, continuation policy.

use std::sync::Arc;
use std::time::Duration;

use failshut_core::{Outcome, Run, World};
use futures_util::future::join_all;
use serde::Deserialize;

use super::record::Transcript;
use crate::error::{Error, Result, catch, parse};
use crate::json::json;
use crate::mediation::{Caller, Mediated, ToolCall, mediate};
use crate::run_row::was_cancelled;
use crate::settings::stream::Policy;
use crate::stack::Stack;
use crate::stream;

const PENDING: &str = "pending";
const TURNS_DEFAULT: usize = 1000;
const MODEL_TIME: Duration = Duration::from_secs(60);

pub struct Turns<'a> {
    pub stack: &'a Arc<Stack>,
    pub world: &'a World,
    pub run: &'a Run,
    pub deadline: Duration,
    pub transcript: &'a mut Transcript,
}

#[derive(Deserialize)]
struct Turn {
    text: String,
    calls: Vec<ToolCall>,
}

impl Turns<'_> {
    pub async fn take(mut self) -> Result<Outcome> {
        let Self { stack, world, run, .. } = self;
        if run.resumed {
            let pending = world.table(PENDING).get(&run.id).await?;
            let calls = parse("a run's pending calls", pending.as_deref().unwrap_or_default())?;
            if let Some(parked) = self.settle(calls, true, Policy::default()).await? {
                return Ok(parked);
            }
        }
        for _ in 0..stack.settings.max_turns.unwrap_or(TURNS_DEFAULT) {
            world.point("cancel-poll").await?;
            if was_cancelled(world, &run.id).await? {
                return Ok(Outcome::Cancelled);
            }
            let streaming = stream::resolve(world, &stack.settings, &run.conversation).await?;
            let turn = self.ask_model().await?;
            streaming.send_delta(world, &turn.text);
            if turn.calls.is_empty() {
                world.point("completion-policy").await?;
                return Ok(Outcome::Completed);
            }
            if let Some(parked) = self.settle(turn.calls, false, streaming).await? {
                return Ok(parked);
            }
            world.point("post-turn").await?;
            world.point("continuation-policy").await?;
        }
        Err(Error::TimedOut("a model that never stops"))
    }

    async fn ask_model(&mut self) -> Result<Turn> {
        let Transcript { shown, unseen, call_ids, .. } = self.transcript;
        let reply = self.world.timeout(MODEL_TIME, self.world.model(unseen)).await;
        let reply = reply.ok_or(Error::TimedOut("the model"))??;
        shown.append(unseen);
        let turn: Turn =
            serde_json::from_str(&reply).map_err(|error| Error::Contract(error.to_string()))?;
        match turn.calls.iter().find(|call| !call_ids.insert(call.id.clone())) {
            Some(repeated) => {
                Err(Error::Contract(format!("the call id {} is used twice", repeated.id)))
            }
            None => Ok(turn),
        }
    }

    /// Mediates the calls. If any parks, those alone are stored for the resume.
    async fn settle(
        &mut self,
        calls: Vec<ToolCall>,
        resumed: bool,
        streaming: Policy,
    ) -> Result<Option<Outcome>> {
        let Self { stack, world, run, deadline, .. } = *self;
        let (principal, conversation) = (run.principal.clone(), run.conversation.clone());
        let caller = Caller {
            stack: stack.clone(),
            run: run.id.clone(),
            principal,
            conversation,
            deadline,
            resumed,
        };
        let one = async |call: &ToolCall| {
            let world = world.on(&call.id);
            streaming.send_call(&world, &call.id);
            // Caught for each call, so that a panic does not drop a sibling between effect and receipt.
            catch(mediate(world, caller.clone(), call.clone())).await
        };
        let mut results = Vec::new();
        if stack.settings.parallel {
            results = join_all(calls.iter().map(one)).await;
        } else {
            for call in &calls {
                results.push(Ok(one(call).await?));
            }
        }

        let (mut pending, mut parked) = (Vec::new(), None);
        for (call, result) in calls.iter().zip(results) {
            match result? {
                Mediated::Responded(text) => {
                    streaming.send_result(&world.on(&call.id), &text);
                    self.transcript.unseen.push(text);
                }
                Mediated::Parked(outcome) => {
                    pending.push(call);
                    parked = Some(outcome);
                }
            }
        }
        if parked.is_some() {
            world.table(PENDING).put(&run.id, &json(&pending)).await?;
        }
        Ok(parked)
    }
}
