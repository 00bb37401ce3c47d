//! Takes one tool call through policy, authority, guard, gate, approval, effect, receipt and hooks,
//! and sends its one response.

mod action;
mod execution;
mod policy;
mod relay;
mod tool;

use std::sync::Arc;
use std::time::Duration;

pub use action::ToolCall;
use execution::Invocation;
use failshut_core::{Claim, Decision, Outcome, World};
use futures_util::future::BoxFuture;
use policy::Ruling;

use crate::action::Action;
use crate::error::{Error, Result};
use crate::receipts::{self, Ending};
use crate::stack::Stack;
use crate::{authority, legs};

const RESULT_CHARS_MAX: usize = 16_000;

/// On whose behalf calls are made.
#[derive(Clone)]
pub struct Caller {
    pub stack: Arc<Stack>,
    pub run: String,
    /// Authenticated, and never taken from a request's metadata.
    pub principal: String,
    pub conversation: String,
    pub deadline: Duration,
    pub resumed: bool,
}

pub enum Mediated {
    Responded(String),
    Parked(Outcome),
}

/// How far an action got.
enum Step {
    /// The tool ran and has its receipt. It may still say that it did not do what was asked.
    Ran {
        text: String,
        done: bool,
    },
    Denied(String),
    Replaced(String),
    Parked(Outcome),
}

/// Boxed, since a relay's calls come back through here.
pub fn mediate(
    world: World,
    caller: Caller,
    call: ToolCall,
) -> BoxFuture<'static, Result<Mediated>> {
    Box::pin(async move {
        if world.now() >= caller.deadline {
            return Err(Error::TimedOut("the run"));
        }
        world.point("normalise").await?;
        // A suspended leg goes on as it began, whatever the resume presents.
        let leg = if caller.resumed { legs::load(&world, &call.id).await? } else { None };
        let action = leg.map_or_else(|| Action::normalise(&caller, call), Ok)?;
        let action = Arc::new(action.recordable()?);

        let step = match decide(&world, &caller, &action).await {
            // A sub-agent's block passes through its relay, which has run and has its receipt.
            Err(Error::Blocked { call, block }) if call == action.id => {
                match caller.stack.sdk.as_ref().and_then(|sdk| sdk.message_for_model(&block)) {
                    Some(message) => Step::Denied(message),
                    None => {
                        receipts::append(&world, &action, Ending::Denied).await?;
                        return Err(Error::Blocked { call, block });
                    }
                }
            }
            step => step?,
        };
        if matches!(step, Step::Denied(_) | Step::Replaced(_)) {
            receipts::append(&world, &action, Ending::Denied).await?;
        }
        match step {
            Step::Parked(outcome) => Ok(Mediated::Parked(outcome)),
            Step::Ran { text, done } => respond(&world, &text, done).await,
            Step::Replaced(text) => respond(&world, &text, true).await,
            Step::Denied(text) => respond(&world, &text, false).await,
        }
    })
}

/// Every layer that can refuse has its say before a human is troubled.
async fn decide(world: &World, caller: &Caller, action: &Arc<Action>) -> Result<Step> {
    match policy::ask(world, action).await? {
        Ruling::Proceed => {}
        Ruling::Reject => return Ok(Step::Denied("The policy rejected this call.".into())),
        Ruling::Replace { result } => return Ok(Step::Replaced(result)),
        Ruling::Pend { .. } => return Ok(Step::Parked(Outcome::WaitingForTool)),
    }
    let Some(warrant) = authority::check(world, caller.stack.settings.authority, action).await?
    else {
        return Ok(Step::Denied("No authority covers this call.".into()));
    };
    // The slot is held until this function returns, however it does.
    let (decision, _slot) = caller.stack.guard.decide(world, action).await;
    world.claim(Claim::Guard(decision));
    let needs_human = match decision {
        Decision::Allow => false,
        Decision::Ask => true,
        _ => return Ok(Step::Denied("The guard denied this call.".into())),
    };
    let (world, caller, action) = (world.clone(), caller.clone(), action.clone());
    tool::invoke(Invocation { world, caller, action, warrant, needs_human }).await
}

async fn respond(world: &World, text: &str, done: bool) -> Result<Mediated> {
    world.point("hooks").await?;
    let text = world.around("truncator", || text.chars().take(RESULT_CHARS_MAX).collect()).await?;
    let message = world.around("message", || Mediated::Responded(text)).await?;
    world.claim(if done { Claim::Done } else { Claim::NotDone });
    Ok(message)
}
