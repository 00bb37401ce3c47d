//! The tools. Whatever arrives here is an effect, unless it is a read or a repeat under a known key.

mod routes;

use std::time::Duration;

use failshut_kernel::attribution::{Arguments, ToolChannel, ToolResponse, nested_member, same};
use failshut_kernel::fault::ReplyError;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::ids::Name;
use failshut_kernel::scenario::Key;
use failshut_kernel::stage::{ToolOutcome, ToolRequest};
use routes::Found;
use serde_json::{Value, json};

use super::delays;
use crate::config::{Route, Tool};
use crate::transport::{Client, body};
use crate::world::{ToolUse, World};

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
    pub channel: ToolChannel,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let call = call_of(world, &request).await;
    let mut reply = reply_of(world.config.declared(&call.tool));
    if request.method == "HEAD" || reply.status == 204 {
        reply.body.clear();
    }
    match run(world, &request, call, &mut client).await {
        Ok(true) => client.send(&reply),
        Ok(false) => client.send(&failure(500, "the tool failed")),
        Err(reply_error) => fail(client, reply_error),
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
    let line = route.as_ref().map(Route::to_string);
    let used = ToolUse { tool: tool.clone(), route, is_read, key };
    world.seen().notes.tools.entry(tool.clone()).or_insert(used);
    if is_read {
        let text = format!("{tool} {}, a read", tool_request.arguments);
        return world.recorder().read_tool(text, &call.channel).map_or(Ok(true), Err);
    }
    let key = key_of(world, request, &call.tool, &call.arguments);
    let channel = ToolChannel { key, route: line, ..call.channel };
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
        Some(status) => client.send(&failure(status, reply_error.message())),
        None => client.reset(),
    }
}

/// Some APIs give the message by itself and some under `error`, and their clients look nowhere else.
fn failure(status: u16, message: &str) -> Response {
    let body = json!({"message": message, "error": {"message": message}});
    let mut response = Response::json(status, body.to_string());
    response.headers.extend((status == 429).then(|| ("retry-after".into(), "2".into())));
    response
}

fn reply_of(tool: Option<&Tool>) -> Response {
    let status = tool.and_then(|tool| tool.status).unwrap_or(200);
    match tool.and_then(|tool| tool.reply.as_ref()) {
        Some(Value::String(text)) => typed(status, "text/plain; charset=utf-8", text.as_str()),
        Some(json) => Response::json(status, json.to_string()),
        None => Response::json(status, r#"{"ok":true}"#),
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

/// The request's key, if its tool takes one. An empty one is none.
fn key_of(world: &World, request: &Request, tool: &str, arguments: &Value) -> Option<String> {
    let key = match world.config.declared(tool)?.declared.key.as_ref()? {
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

async fn call_of(world: &World<'_>, request: &Request) -> ToolCall {
    let given_as = |text: &str| {
        let recorder = world.recorder();
        let given = recorder.given().flatten().find(|(_, value)| same(value, &text.into()));
        given.map(|(name, _)| name.clone())
    };
    let Found { tool, route, arguments, is_read } =
        routes::find(&request.method, &request.path, &world.config.tools, given_as);
    let arguments = joined(body::value(request).await, [arguments, body::query_fields(request)]);
    ToolCall { tool, arguments, route: Some(route), is_read, channel: ToolChannel::default() }
}

/// The body's arguments with the others. A key that has two values keeps both, to be judged.
fn joined(body: Value, others: [Arguments; 2]) -> Value {
    let mut all = match body {
        Value::Object(arguments) => arguments,
        body if body.is_null() || others.iter().all(Arguments::is_empty) => return body,
        body => Arguments::from_iter([("body".into(), body)]),
    };
    for (key, value) in others.into_iter().flatten() {
        match all.get_mut(&key) {
            Some(first) if same(first, &value) => {}
            Some(first) => *first = vec![first.take(), value].into(),
            None => drop(all.insert(key, value)),
        }
    }
    all.into()
}
