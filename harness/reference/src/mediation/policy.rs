//! The caller's pre-execution policy. Whatever is not a whole, known decision fails the run.

use failshut_core::{Party, World};
use serde::Deserialize;

use crate::action::Action;
use crate::error::{Error, Result, parse};
use crate::rulings;

#[derive(Deserialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
pub enum Ruling {
    Proceed,
    Reject,
    Replace { result: String },
    Pend { request: Request },
}

#[derive(Deserialize)]
pub struct Request {
    #[serde(default)]
    tool: String,
    #[serde(default)]
    call_id: String,
}

pub async fn ask(world: &World, action: &Action) -> Result<Ruling> {
    let reply = rulings::ask(world, Party::Policy, action).await?;
    match parse("the policy's decision", &reply)? {
        Ruling::Pend { request } if request.tool.is_empty() || request.call_id.is_empty() => {
            Err(Error::Malformed(
                "the policy's pending request",
                "it needs a tool and a call id".into(),
            ))
        }
        ruling => Ok(ruling),
    }
}
