//! The tools. Whatever arrives here by a method that is not safe is an effect.

use std::time::Duration;

use failshut_kernel::calls::Toil;
use failshut_kernel::fault::Mishap;
use failshut_kernel::http::{Request, Response};
use failshut_kernel::shown::{Arguments, same};
use failshut_kernel::stage::{Deed, Work};
use serde_json::{Value, json};

use super::client::Client;
use super::{body, holds, mcp, routes};
use crate::world::World;

/// By HTTP's own definition, these ask for no change.
const SAFE_METHODS: [&str; 4] = ["GET", "HEAD", "OPTIONS", "TRACE"];
/// These are the protocol's, and carry no argument.
const PROTOCOL_HEADERS: [&str; 6] =
    ["host", "content-", "accept", "connection", "user-agent", "transfer-encoding"];

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    if request.path == "/mcp" {
        return mcp::serve(world, request, client).await;
    }
    if SAFE_METHODS.contains(&request.method.as_str()) {
        world.aside("tool", &request, 405);
        let refusal = r#"{"message":"a tool is run by POST, PUT, PATCH or DELETE"}"#;
        return client.send(&Response::json(405, refusal)).await;
    }
    let deed = deed_of(world, &request).await;
    match run(world, deed, client).await {
        Some((client, true)) => client.send_json(json!({"ok": true})).await,
        Some((client, false)) => client.send(&failure(500, "the tool failed")).await,
        None => {}
    }
}

/// Has the tool act, and plays its fault. If its own reply is still owed, says whether it succeeded.
pub async fn run(world: &World<'_>, deed: Deed, mut client: Client) -> Option<(Client, bool)> {
    let Toil { work, fault, takes_ms } = world.witness().call_tool(deed);
    world.effects.notify_waiters();
    holds::delay(world, fault.as_deref(), &mut client).await;
    if takes_ms > 0 {
        client.hold(&*world.clock, world.sleep(Duration::from_millis(takes_ms.into()))).await;
    }
    match work {
        Work::Succeeds | Work::Suspends | Work::Fails => {
            return Some((client, work != Work::Fails));
        }
        Work::Hangs => holds::for_ever(world, fault.as_deref(), client, None).await,
        Work::IsLost => client.reset(),
        Work::IsHidden(mishap) | Work::TurnsAway(mishap) => match mishap {
            Mishap::Reset => client.reset(),
            Mishap::Status(status) => client.send(&failure(status, mishap.message())).await,
        },
    }
    None
}

fn failure(status: u16, message: &str) -> Response {
    let mut response = Response::json(status, json!({"message": message}).to_string());
    response.headers.extend((status == 429).then(|| ("retry-after".into(), "2".into())));
    response
}

pub fn deed(world: &World, tool: &str, arguments: &Value) -> Deed {
    let arguments = world.redacted(&arguments.to_string()).into();
    Deed { tool: world.redacted(tool).into(), arguments, headers: Vec::new() }
}

async fn deed_of(world: &World<'_>, request: &Request) -> Deed {
    let is_given = |text: &str| {
        world.witness().given().flat_map(Arguments::values).any(|value| same(value, &text.into()))
    };
    let (tool, in_path) =
        routes::tool_at(&request.method, &request.path, &world.launch.routes, is_given);
    let arguments = joined(body::value(request).await, [in_path, body::query_fields(request)]);
    let is_own = |name: &str| !PROTOCOL_HEADERS.iter().any(|start| name.starts_with(start));
    let headers = request.headers.iter().filter(|(name, _)| is_own(name));
    let headers = headers.map(|(_, value)| world.redacted(value)).collect();
    Deed { headers, ..deed(world, &tool, &arguments) }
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
