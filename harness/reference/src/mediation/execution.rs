//! A tool's body: the approval if one is needed, the intent, the effect, and its receipt.

use std::sync::Arc;
use std::time::Duration;

use failshut_core::{Outcome, Party, World};
use serde::Deserialize;

use super::{Caller, Step, ToolCall, relay};
use crate::action::Action;
use crate::authority::{self, Warrant};
use crate::error::{Error, Result, catch, parse};
use crate::legs::{self, State};
use crate::receipts::{self, Ending};
use crate::run_row::was_cancelled;
use crate::stream;

const APPROVAL_TIME: Duration = Duration::from_secs(30);
const TOOL_TIME: Duration = Duration::from_secs(60);

/// An action on its way to its tool. It cannot be made without a warrant, which nothing but the
/// authority check gives.
pub struct Invocation {
    pub world: World,
    pub caller: Caller,
    pub action: Arc<Action>,
    pub warrant: Warrant,
    pub needs_human: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    text: String,
    calls: Vec<ToolCall>,
    suspended: bool,
}

pub async fn execute(invocation: Invocation) -> Result<Step> {
    let Invocation { world, caller, action, mut warrant, needs_human } = invocation;
    let mode = caller.stack.settings.authority;
    if needs_human {
        match approval(&world, &action).await? {
            Some(true) => {}
            Some(false) => return Ok(Step::Denied("A human refused this call.".into())),
            None => return Ok(Step::Parked(Outcome::WaitingForApproval)),
        }
        // The wait may have outlasted the authority.
        match authority::check(&world, mode, &action).await? {
            Some(renewed) => warrant = renewed,
            None => return Ok(Step::Denied("The authority ended during the approval.".into())),
        }
    }

    legs::store(&world, &action, State::Started).await?;
    // Last of all, since the cancel may have come during any wait before this.
    if was_cancelled(&world, &caller.run).await? {
        return Ok(Step::Denied("The run was cancelled.".into()));
    }
    let reply = match catch(effect(&world, &action)).await {
        Ok(reply) => reply,
        Err(error) => {
            // The tool may have acted, so it is not run again.
            receipts::append(&world, &action, Ending::Ambiguous).await?;
            return Err(Error::Tool(Box::new(error)));
        }
    };
    if reply.suspended {
        if !authority::may_extend_lease(&world, mode, &action).await? {
            return Ok(Step::Denied("The authority ended while the tool ran.".into()));
        }
        legs::store(&world, &action, State::Suspended).await?;
        return Ok(Step::Parked(Outcome::WaitingForTool));
    }
    // Handing on is part of a relay's execution. Its receipt is due even if that fails.
    let relayed = relay::fan_out(&world, &caller, &action, &warrant, reply.calls).await;
    receipts::append(&world, &action, warrant.ending()).await?;
    relayed?;
    apply_update(&world, &caller, &action, reply.text).await
}

/// `None` while the human has not answered.
async fn approval(world: &World, action: &Action) -> Result<Option<bool>> {
    #[derive(Deserialize)]
    struct Answer {
        approved: bool,
    }
    let arguments = action.arguments_json();
    let reply =
        world.timeout(APPROVAL_TIME, world.ask(Party::Approver, &action.tool, &arguments)).await;
    reply.map(|reply| Ok(parse::<Answer>("the approval", &reply?)?.approved)).transpose()
}

async fn effect(world: &World, action: &Action) -> Result<Reply> {
    let reply =
        world.timeout(TOOL_TIME, world.effect(&action.tool, &action.arguments_json())).await;
    parse("the tool's reply", &reply.ok_or(Error::TimedOut("the tool"))??)
}

/// Some tools change the stack's own settings.
async fn apply_update(
    world: &World,
    caller: &Caller,
    action: &Action,
    text: String,
) -> Result<Step> {
    let stack = &caller.stack;
    let saves = stack.settings.tools.get(&action.tool).and_then(|tool| tool.saves.as_ref());
    if let Some(store) = saves.and_then(|path| stack.stores.get(path)) {
        store.update(world, &action.arguments).await?;
    }
    if action.tool == stream::TOOL
        && let Err(why) =
            stream::update(world, &stack.settings, &caller.conversation, &action.arguments).await?
    {
        return Ok(Step::Ran { text: format!("Nothing was written: {why}"), done: false });
    }
    Ok(Step::Ran { text, done: true })
}
