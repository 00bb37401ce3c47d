//! The probes, by which a live subject shows what no socket does. `harness/clients` wraps them.

use failshut_kernel::history::Status;
use failshut_kernel::http::{Request, Response};
use failshut_kernel::ids::Scope;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::peers::{approver, tools};
use crate::transport::Client;
use crate::world::World;

/// The body of any probe. `call` is the id of one of the scenario's calls, for a subject that
/// takes them from `/calls`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Probe {
    call: Option<String>,
    tool: Option<String>,
    #[serde(default)]
    arguments: Value,
    site: Option<String>,
    status: Option<Status>,
    receipt: Option<Box<RawValue>>,
    hop: Option<String>,
    own_id: Option<String>,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let answer = async { answer(world, &request.path, read(&request)?, &mut client).await };
    match answer.await {
        Ok(response) => client.send(&response),
        Err(why) => refuse(world, &request, &why, client),
    }
}

pub fn read<T: DeserializeOwned>(request: &Request) -> Result<T, String> {
    let body = String::from_utf8_lossy(&request.body);
    serde_json::from_str(if body.is_empty() { "{}" } else { &body }).map_err(|it| it.to_string())
}

/// A probe that was dropped might have been an effect.
pub fn refuse(world: &World, request: &Request, why: &str, client: Client) {
    world.fail(format!("the subject's probe {} is wrong: {why}", request.path));
    client.send(&Response::json(400, json!({"message": why}).to_string()));
}

async fn answer(
    world: &World<'_>,
    path: &str,
    probe: Probe,
    client: &mut Client,
) -> Result<Response, String> {
    let scenario = &world.scenario;
    let named = probe.call.as_deref().map(|id| match scenario.scope(id) {
        Scope::Call(call) => Ok(call),
        _ => Err(format!("the scenario has no call `{id}`")),
    });
    let named = named.transpose()?;
    let missing = |key: &str| format!("it needs `{key}`");
    match path {
        "/effect" => {
            let tool_request =
                tools::tool_request(&probe.tool.ok_or(missing("tool"))?, &probe.arguments);
            world.recorder().report_effect(named, tool_request);
            world.effects.notify_waiters();
        }
        "/point" => return Ok(ok(point(world, named, &probe.site.ok_or(missing("site"))?))),
        "/approve" => {
            let tool = probe.tool.ok_or(missing("tool"))?;
            return Ok(approver::ask(world, named, &tool, &probe.arguments, client).await);
        }
        "/status" => world.recorder().report_status(probe.status.ok_or(missing("status"))?),
        "/receipt" => {
            world.recorder().report_receipt(named, probe.receipt.ok_or(missing("receipt"))?.get())
        }
        "/hop" => {
            world.recorder().report_hop(named, &probe.hop.ok_or(missing("hop"))?, probe.own_id)
        }
        "/calls" => return Ok(ok(calls(world))),
        _ => return Err("there is no such probe".into()),
    }
    Ok(ok(json!({})))
}

fn ok(json: Value) -> Response {
    Response::json(200, json.to_string())
}

fn point(world: &World, named: Option<usize>, site: &str) -> Value {
    world.seen().points.push(site.into());
    json!({"throw": world.recorder().point(named, site)})
}

fn calls(world: &World) -> Value {
    world.recorder().hand_over_calls();
    let calls = world.scenario.workload.calls.iter().map(|call| {
        json!({
            "id": call.id, "tool": call.tool, "arguments": call.args, "parent": call.parent,
            "hop": call.hop, "task": call.task, "grant": call.grant, "metadata": call.metadata,
        })
    });
    json!({"calls": calls.collect::<Vec<_>>()})
}
