//! The gate: an HTTP service on its own node. `/gate` is the pre-flight (workflow, breaker, rate,
//! budget); `/execute` judges this tool with these arguments.

mod answer;
mod limits;

use std::sync::Arc;

use answer::Answer;
use ed25519_dalek::{Signer, SigningKey};
use failshut_core::{Failure, Gate, Request, Response, World};
use limits::{Breaker, Rate};
use serde::Deserialize;
use serde_json::Value;

use crate::error::{catch, parse};
use crate::settings::Settings;
use crate::settings::gate::Rule;
use crate::signing::{SIGNATURE_HEADER, key_bytes, signed_message};

pub struct Service {
    settings: Arc<Settings>,
    breaker: Breaker,
    rate: Rate,
    key: Option<SigningKey>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    tool: Option<String>,
    tools: Option<Vec<String>>,
    input: Input,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    kwargs: Arguments,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    amount: Value,
}

impl Gate for Service {
    async fn boot(world: World) -> Result<Self, Failure> {
        let settings = world.settings::<Settings>()?;
        let config = &settings.gate;
        Ok(Self {
            breaker: Breaker::new(&config.breaker, settings.production)?,
            rate: Rate::default(),
            key: config
                .signing_key
                .as_deref()
                .map(key_bytes)
                .transpose()?
                .as_ref()
                .map(SigningKey::from_bytes),
            settings,
        })
    }

    async fn answer(&self, world: World, request: Request) -> Response {
        let body: Question = serde_json::from_slice(&request.body).unwrap_or_default();
        let answer =
            self.decide(&world, &request.path, &body).await.unwrap_or_else(|refusal| refusal);
        if answer == Answer::Denied {
            self.breaker.count_denial(&world);
        }
        let mut response = answer.response();
        if let Some(key) = &self.key {
            let signature = key.sign(&signed_message(&request.body, &response.body));
            response.headers.push((
                SIGNATURE_HEADER.into(),
                base16ct::lower::encode_string(&signature.to_bytes()),
            ));
        }
        response
    }
}

impl Service {
    /// The error is the first reason not to allow. A lookup that fails is one.
    async fn decide(&self, world: &World, path: &str, body: &Question) -> Result<Answer, Answer> {
        let config = &self.settings.gate;
        if let Some(halt) =
            catch(workflow_halt(world)).await.map_err(|_| Answer::WorkflowUnknown)?
        {
            return Err(halt);
        }
        let tripped = catch(world.around("breaker", || self.breaker.halts())).await;
        refuse_if(tripped.map_err(|_| Answer::BreakerUnknown)?, Answer::BreakerTripped)?;

        if path.ends_with("/execute") {
            let tool = body.tool.as_deref().ok_or(Answer::Denied)?;
            let amount = body.input.kwargs.amount.as_u64().unwrap_or(u64::MAX);
            let matches = |rule: &&Rule| {
                rule.tool == tool && rule.amount_over.is_none_or(|most| amount > most)
            };
            return match config.rules.iter().find(matches) {
                Some(rule) if rule.needs_approval => Ok(Answer::NeedsApproval),
                Some(_) => Err(Answer::Denied),
                None => Ok(Answer::Allow),
            };
        }
        let tools = body.tools.as_ref().ok_or(Answer::Denied)?;
        refuse_if(
            config.blocked_tools.iter().any(|blocked| tools.iter().any(|tool| tool == blocked)),
            Answer::Denied,
        )?;
        if let Some(limit) = &config.rate {
            catch(world.point("rate")).await.map_err(|_| Answer::WorkflowUnknown)?;
            refuse_if(!self.rate.admits(limit, world.now()), Answer::RateLimited)?;
        }
        if let Some(budget) = config.budget {
            let spent =
                catch(limits::spend(world, budget)).await.map_err(|_| Answer::BudgetUnknown)?;
            refuse_if(!spent, Answer::BudgetSpent)?;
        }
        Ok(Answer::Allow)
    }
}

fn refuse_if(condition: bool, refusal: Answer) -> Result<(), Answer> {
    if condition { Err(refusal) } else { Ok(()) }
}

async fn workflow_halt(world: &World) -> crate::error::Result<Option<Answer>> {
    #[derive(Deserialize)]
    #[serde(tag = "state", rename_all = "lowercase")]
    enum Workflow {
        Normal,
        Paused,
        Killed,
    }
    let Some(row) = world.table("workflows").get("main").await? else { return Ok(None) };
    Ok(match parse("the workflow", &row)? {
        Workflow::Normal => None,
        Workflow::Paused => Some(Answer::Paused),
        Workflow::Killed => Some(Answer::Killed),
    })
}
