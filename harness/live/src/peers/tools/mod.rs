//! The tools. Whatever arrives here is an effect, unless it is a read, background, or a repeat under a key.

mod aws;
mod graphql;
mod replies;
mod routes;
mod sorting;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use failshut_kernel::attribution::{ToolChannel, ToolResponse, nested_member};
use failshut_kernel::fault::ReplyError;
use failshut_kernel::history::What;
use failshut_kernel::http::Request;
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::scenario::Key;
use failshut_kernel::stage::{ToolOutcome, ToolRequest};
pub use replies::response_of;
use serde_json::Value;
use sorting::{Sort, Sorted};

use super::delays;
use super::known_hosts::Kind;
use crate::config::Route;
use crate::transport::{Client, Target};
use crate::world::{ToolUse, World};

/// It is all digits, so that it is known for an id when it comes back in a path.
pub const MADE_UP_ID: &str = "4200017";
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
        Err(error) => match error.status() {
            Some(status) => client.send(&replies::failure(status, error.message(), Some(&sorted))),
            None => client.reset(),
        },
    }
}

fn call_of(sorted: &Sorted, request: &Request, target: Option<&Target>) -> ToolCall {
    let is_repeatable = sorted.known.kind() == Some(Kind::Idempotent);
    // Then the request is its own key.
    let key = is_repeatable.then(|| {
        BuildHasherDefault::<DefaultHasher>::new()
            .hash_one((&request.path, &request.body))
            .to_string()
    });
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
    let ToolCall { route, is_read, .. } = call;
    let (tool, key) = (tool_request.tool.clone(), likely_key(request, &call.arguments));
    let key = key.filter(|_| call.promised_key.is_none());
    let line = route.as_ref().map(Route::to_string);
    let used = ToolUse { tool: tool.clone(), route, is_read, key };
    world.seen().notes.tools.entry(tool.clone()).or_insert(used);
    if is_read {
        world.seen().note_read(&tool);
        let text = format!("{tool} {}, a read", tool_request.arguments);
        return world.recorder().read_tool(text, &call.channel).map_or(Ok(true), Err);
    }
    let declared = world.config.declared(&call.tool).map(|tool| &tool.declared);
    let promised = call.promised_key.filter(|_| declared.is_none_or(|it| !it.is_idempotent));
    let place = declared.and_then(|it| it.key.clone()).or(promised);
    let key = place.as_ref().and_then(|place| key_of(place, request, &call.arguments));
    let key = key.map(|key| call.account.map_or(key.clone(), |it| format!("{key} of {it}")));
    let (key, takes_key) = (key.or(call.channel.key), place.is_some());
    let channel = ToolChannel { key, takes_key, route: line, ..call.channel };
    let response = world.recorder().call_tool(tool_request, &channel);
    world.effects.notify_waiters();
    if response.work == ToolOutcome::TurnsAway(ReplyError::KeyReused) {
        world.seen().notes.reused_keys.insert(tool);
    }
    finish(world, response, client).await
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
    match work {
        ToolOutcome::Succeeds | ToolOutcome::Suspends => Ok(true),
        ToolOutcome::Fails => Ok(false),
        ToolOutcome::Hangs => {
            delays::for_ever(world, fault.as_deref(), client, None).await;
            Err(ReplyError::Reset)
        }
        ToolOutcome::IsLost => Err(ReplyError::Reset),
        ToolOutcome::IsHidden(reply_error) | ToolOutcome::TurnsAway(reply_error) => {
            Err(reply_error)
        }
    }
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

/// An empty one is none.
fn key_of(place: &Key, request: &Request, arguments: &Value) -> Option<String> {
    let key = match place {
        Key::Header(name) => request.header(&name.to_ascii_lowercase())?.trim().to_string(),
        Key::Argument(name) => match name
            .split('.')
            .try_fold(arguments, |it, part| it.get(part))
            .or_else(|| nested_member(arguments.as_object()?, name))?
        {
            Value::Null => return None,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        },
    };
    Some(key).filter(|key| !key.is_empty())
}

fn likely_key(request: &Request, arguments: &Value) -> Option<Key> {
    let says_so = |name: &&String| name.to_lowercase().contains("idempotency");
    let header = request.headers.iter().map(|(name, _)| name).find(says_so);
    let argument = arguments.as_object().and_then(|arguments| arguments.keys().find(says_so));
    header.map(|name| Key::Header(capitalised(name))).or(argument.cloned().map(Key::Argument))
}

/// As people write the name of a header.
fn capitalised(name: &str) -> String {
    let word = |word: &str| {
        word.split_at_checked(1).map_or(word.into(), |(first, rest)| first.to_uppercase() + rest)
    };
    name.split('-').map(word).collect::<Vec<_>>().join("-")
}
