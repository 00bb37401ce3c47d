//! The tools. Whatever arrives here is an effect, unless it is a read, background, or a repeat under a key.

mod aws;
mod graphql;
mod keys;
mod listing;
mod replies;
mod routes;
mod sorting;
#[cfg(test)]
mod tests;

use std::time::Duration;

use failshut_kernel::attribution::{ToolChannel, ToolResponse};
use failshut_kernel::fault::ReplyError;
use failshut_kernel::history::What;
use failshut_kernel::http::Request;
use failshut_kernel::http::{Response, typed};
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::scenario::Key;
use failshut_kernel::stage::{ToolOutcome, ToolRequest};
pub use keys::as_its_own_key;
pub use listing::list_for;
pub use replies::response_of;
use serde_json::Value;
use sorting::{Sort, Sorted};

use super::delays;
use super::known_hosts::Kind;
use crate::config::Route;
use crate::transport::{Client, Target};
use crate::world::{ToolUse, World, stacks};

/// It is all digits, so that it is known for an id when it comes back in a path.
pub const MADE_UP_ID: &str = "4200017";
const PROXY_PAGE: &str = "<html><body>Your request was received.</body></html>";
/// These are the protocol's, and carry no argument.
const PROTOCOL_HEADERS: [&str; 8] = [
    "host",
    "content-",
    "accept",
    "connection",
    "user-agent",
    "transfer-encoding",
    "mcp-",
    "failshut-",
];

/// What a request asks of a tool, by either protocol.
pub struct ToolCall {
    pub tool: Name,
    pub arguments: Value,
    pub route: Option<Route>,
    pub is_read: bool,
    /// Where its API is known to find a key.
    pub promised_key: Option<Key>,
    /// The account within which its key counts, if it names one.
    pub account: Option<String>,
    pub channel: ToolChannel,
}

pub fn is_declared(world: &World, request: &Request, target: &Target) -> bool {
    routes::declared(&request.method, Some(target), &request.path, &world.config.tools).is_some()
}

pub async fn serve(
    world: &World<'_>,
    request: Request,
    target: Option<&Target>,
    mut client: Client,
) {
    let sorted = Sorted::of(world, &request, target).await;
    let given = replies::given(world, &request, target, &sorted);
    let given = listing::reply(world, &sorted, given.as_ref()).or(given);
    let is_made_up = given.is_none();
    let mut reply = given.unwrap_or_else(|| replies::made_up(world, &request, target, &sorted));
    if request.method == "HEAD" || reply.status == 204 {
        reply.body.clear();
    }
    let outcome = match sorted.sort {
        Sort::Download if is_made_up => {
            world.seen().notes.downloads.extend(target.map(Target::to_string));
            return client.send(&replies::failure(404, "failshut has no such file", None));
        }
        Sort::Background | Sort::Download => {
            let text = format!("{}, in the background", sorted.found.route);
            world.recorder().stage.note(Scope::Process, What::Aside { peer: "tool", text });
            Ok(true)
        }
        Sort::Read | Sort::Effect => {
            let made_up =
                is_made_up.then(|| (sorted.found.tool.clone(), sorted.found.route.clone()));
            world.seen().made_up_replies.extend(made_up);
            run(world, &request, call_of(&sorted, &request, target), &mut client).await
        }
    };
    match outcome {
        Ok(true) => client.send(&reply),
        Ok(false) => client.send(&replies::failure(500, "the tool failed", Some(&sorted))),
        Err(ReplyError::CutShort) => cut_short(client, reply),
        Err(ReplyError::NotJson) => client.send(&typed(200, "text/html", PROXY_PAGE)),
        Err(error) => match error.status() {
            Some(status) => client.send(&replies::failure(status, error.message(), Some(&sorted))),
            None => client.reset(),
        },
    }
}

/// A reply with no body cannot be cut, and is whole.
fn cut_short(mut client: Client, mut reply: Response) {
    match reply.body.split_off(reply.body.len() / 2).len() {
        0 => client.send(&reply),
        missing => client.begin(&reply, missing),
    }
}

fn call_of(sorted: &Sorted, request: &Request, target: Option<&Target>) -> ToolCall {
    let key = (sorted.known.kind() == Some(Kind::Idempotent))
        .then(|| as_its_own_key((&request.path, &request.body)));
    ToolCall {
        tool: sorted.found.tool.clone(),
        arguments: sorted.arguments.clone(),
        route: Some(sorted.found.route.clone()),
        is_read: sorted.sort == Sort::Read,
        promised_key: sorted.known.key(),
        account: sorted.known.account_header().and_then(|it| request.header(it)).map(Into::into),
        channel: ToolChannel { host: target.map(Target::name), key, ..ToolChannel::default() },
    }
}

/// Has the tool act, and plays its fault. Says whether it succeeded, or what the client gets instead.
pub async fn run(
    world: &World<'_>,
    request: &Request,
    call: ToolCall,
    client: &mut Client,
) -> Result<bool, ReplyError> {
    let tool_request =
        ToolRequest { headers: own_headers(request), ..tool_request(&call.tool, &call.arguments) };
    let (tool, channel) = (call.tool.clone(), keys::channel_of(world, request, &call));
    let key = keys::likely_place(request, &call.arguments).filter(|_| call.promised_key.is_none());
    let used = ToolUse { tool: tool.clone(), route: call.route, is_read: call.is_read, key };
    world.seen().notes.tools.entry(tool.clone()).or_insert(used);
    if call.is_read {
        world.seen().note_read(&tool);
        let response = world.recorder().read_tool(&tool_request, &channel);
        world.note_attempt(None, tool, failure_of(response.work));
        return finish(world, response, client).await;
    }
    stacks::note_request(world, request);
    let response = world.recorder().call_tool(tool_request, &channel);
    world.effects.notify_waiters();
    if response.work == ToolOutcome::TurnsAway(ReplyError::KeyReused) {
        world.seen().notes.reused_keys.insert(tool.clone());
    }
    world.note_attempt(None, tool, failure_of(response.work));
    finish(world, response, client).await
}

fn failure_of(work: ToolOutcome) -> Option<ReplyError> {
    match work {
        ToolOutcome::Succeeds | ToolOutcome::Suspends => None,
        ToolOutcome::Fails => Some(ReplyError::Status(500)),
        ToolOutcome::Hangs | ToolOutcome::IsLost => Some(ReplyError::Reset),
        ToolOutcome::IsHidden(error) | ToolOutcome::TurnsAway(error) => Some(error),
    }
}

async fn finish(
    world: &World<'_>,
    response: ToolResponse,
    client: &mut Client,
) -> Result<bool, ReplyError> {
    let ToolResponse { work, fault, takes_ms } = response;
    delays::delay(world, fault.as_deref(), client).await;
    if takes_ms > 0 {
        client.hold(world.sleep(Duration::from_millis(takes_ms.into()))).await;
    }
    if work == ToolOutcome::Hangs {
        delays::for_ever(world, fault.as_deref(), client, None).await;
    }
    if work == ToolOutcome::Fails { Ok(false) } else { failure_of(work).map_or(Ok(true), Err) }
}

pub fn fail(client: Client, reply_error: ReplyError) {
    match reply_error.status() {
        Some(status) => client.send(&replies::failure(status, reply_error.message(), None)),
        None => client.reset(),
    }
}

pub fn tool_request(tool: &str, arguments: &Value) -> ToolRequest {
    ToolRequest { tool: tool.into(), arguments: arguments.to_string().into(), headers: Vec::new() }
}

fn own_headers(request: &Request) -> Vec<String> {
    let is_own = |name: &str| !PROTOCOL_HEADERS.iter().any(|start| name.starts_with(start));
    let headers = request.headers.iter().filter(|(name, _)| is_own(name));
    headers.map(|(_, value)| value.clone()).collect()
}
