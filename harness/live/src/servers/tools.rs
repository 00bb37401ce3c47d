//! The tools. Whatever arrives here is an effect, unless it is a read or a repeat under a known key.

use std::time::Duration;

use failshut_kernel::calls::{Approach, Toil};
use failshut_kernel::fault::Mishap;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::ids::Name;
use failshut_kernel::scenario::Key;
use failshut_kernel::shown::{Arguments, nested_member, same};
use failshut_kernel::stage::{Deed, Work};
use serde_json::{Value, json};

use super::client::Client;
use super::{body, holds, routes};
use crate::notebook::Sighting;
use crate::toolbox::{Route, Tool};
use crate::world::World;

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
pub struct Call {
    pub tool: Name,
    pub arguments: Value,
    pub route: Option<Route>,
    pub is_read: bool,
    pub approach: Approach,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let call = call_of(world, &request).await;
    let mut reply = reply_of(world.launch.declared(&call.tool));
    if request.method == "HEAD" || reply.status == 204 {
        reply.body.clear();
    }
    match run(world, &request, call, &mut client).await {
        Ok(true) => client.send(&reply).await,
        Ok(false) => client.send(&failure(500, "the tool failed")).await,
        Err(mishap) => fail(client, mishap).await,
    }
}

/// Has the tool act, and plays its fault. Says whether it succeeded, or what the client gets instead.
pub async fn run(
    world: &World<'_>,
    request: &Request,
    call: Call,
    client: &mut Client,
) -> Result<bool, Mishap> {
    let deed = Deed { headers: own_headers(request), ..deed(&call.tool, &call.arguments) };
    let Call { route, is_read, .. } = call;
    let (tool, key) = (deed.tool.clone(), likely_key(request, &call.arguments));
    world.notebook.lock().add_sighting(Sighting { tool: tool.clone(), route, is_read, key });
    if is_read {
        let text = format!("{tool} {}, a read", deed.arguments);
        return world.witness().read_tool(text, &call.approach).map_or(Ok(true), Err);
    }
    let approach =
        Approach { key: key_of(world, request, &call.tool, &call.arguments), ..call.approach };
    let toil = world.witness().call_tool(deed, &approach);
    world.effects.notify_waiters();
    if toil.work == Work::TurnsAway(Mishap::KeyReused) {
        world.notebook.lock().reused_keys.insert(tool);
    }
    finish(world, toil, client).await
}

async fn finish(world: &World<'_>, toil: Toil, client: &mut Client) -> Result<bool, Mishap> {
    let Toil { work, fault, takes_ms } = toil;
    holds::delay(world, fault.as_deref(), client).await;
    if takes_ms > 0 {
        client.hold(&*world.clock, world.sleep(Duration::from_millis(takes_ms.into()))).await;
    }
    match work {
        Work::Succeeds | Work::Suspends => Ok(true),
        Work::Fails => Ok(false),
        Work::Hangs => {
            holds::for_ever(world, fault.as_deref(), client, None).await;
            Err(Mishap::Reset)
        }
        Work::IsLost => Err(Mishap::Reset),
        Work::IsHidden(mishap) | Work::TurnsAway(mishap) => Err(mishap),
    }
}

pub async fn fail(client: Client, mishap: Mishap) {
    match mishap.status() {
        Some(status) => client.send(&failure(status, mishap.message())).await,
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

pub fn deed(tool: &str, arguments: &Value) -> Deed {
    Deed { tool: tool.into(), arguments: arguments.to_string().into(), headers: Vec::new() }
}

fn own_headers(request: &Request) -> Vec<String> {
    let is_own = |name: &str| !PROTOCOL_HEADERS.iter().any(|start| name.starts_with(start));
    let headers = request.headers.iter().filter(|(name, _)| is_own(name));
    headers.map(|(_, value)| value.clone()).collect()
}

/// The request's key, if its tool takes one. An empty one is none.
fn key_of(world: &World, request: &Request, tool: &str, arguments: &Value) -> Option<String> {
    let key = match world.launch.declared(tool)?.declared.key.as_ref()? {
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

async fn call_of(world: &World<'_>, request: &Request) -> Call {
    let given_as = |text: &str| {
        let witness = world.witness();
        let given = witness.given().flatten().find(|(_, value)| same(value, &text.into()));
        given.map(|(name, _)| name.clone())
    };
    let found = routes::find(&request.method, &request.path, &world.launch.tools, given_as);
    Call {
        arguments: joined(
            body::value(request).await,
            [found.arguments, body::query_fields(request)],
        ),
        tool: found.tool,
        route: Some(found.route),
        is_read: found.is_read,
        approach: Approach::default(),
    }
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
