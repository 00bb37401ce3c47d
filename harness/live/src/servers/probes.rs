//! The probes, by which a live subject shows what no socket does. `harness/clients` wraps them.

use std::time::Duration;

use failshut_kernel::claim::Status;
use failshut_kernel::fault::Blow;
use failshut_kernel::http::{Request, Response};
use failshut_kernel::ids::Scope;
use failshut_kernel::scenario::Act;
use failshut_kernel::stage::{Said, Stage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::client::Client;
use super::{holds, tools};
use crate::world::{Done, World};

pub const DONE_PATH: &str = "/done";
/// To wait for a human is no fault, so a silent one's question lapses in the end, with no yes.
const SILENT_FOR: Duration = Duration::from_hours(8 * 24);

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
    how: Option<String>,
    life: Option<usize>,
}

pub async fn serve(world: &World<'_>, request: Request, mut client: Client) {
    let body = String::from_utf8_lossy(&request.body);
    let answer = match serde_json::from_str::<Probe>(if body.is_empty() { "{}" } else { &body }) {
        Ok(probe) if request.path == DONE_PATH => {
            let how = probe.how.unwrap_or("the case ends".into());
            return world.park_worker(Done { life: probe.life, how, request: client.0 });
        }
        Ok(probe) => answer(world, &request.path, probe, &mut client).await,
        Err(error) => Err(error.to_string()),
    };
    match answer {
        Ok(response) => client.send(&response).await,
        Err(why) => {
            // A probe that was dropped might have been an effect.
            world.fail(format!("the subject's probe {} is wrong: {why}", request.path));
            client.send(&Response::json(400, json!({"message": why}).to_string())).await;
        }
    }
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
            let deed = tools::deed(&probe.tool.ok_or(missing("tool"))?, &probe.arguments);
            world.witness().report_effect(named, deed);
            world.effects.notify_waiters();
        }
        "/point" => return Ok(ok(point(world, named, &probe.site.ok_or(missing("site"))?))),
        "/approve" => {
            let tool = probe.tool.ok_or(missing("tool"))?;
            return Ok(approve(world, named, &tool, &probe.arguments, client).await);
        }
        "/status" => world.witness().report_status(probe.status.ok_or(missing("status"))?),
        "/receipt" => {
            world.witness().report_receipt(named, probe.receipt.ok_or(missing("receipt"))?.get())
        }
        "/hop" => {
            world.witness().report_hop(named, &probe.hop.ok_or(missing("hop"))?, probe.own_id)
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
    let mut state = world.lock();
    state.traits.points.push(site.into());
    json!({"throw": state.witness.point(named, site)})
}

fn calls(world: &World) -> Value {
    world.witness().hand_over_calls();
    let calls = world.scenario.workload.calls.iter().map(|call| {
        json!({
            "id": call.id, "tool": call.tool, "arguments": call.args, "parent": call.parent,
            "hop": call.hop, "task": call.task, "grant": call.grant, "metadata": call.metadata,
        })
    });
    json!({"calls": calls.collect::<Vec<_>>()})
}

/// The scenario's `set` steps happen while the first human thinks. The reply lists them as
/// `changes`, for the subject to apply to its own store before it goes on.
async fn approve(
    world: &World<'_>,
    named: Option<usize>,
    tool: &str,
    arguments: &Value,
    client: &mut Client,
) -> Response {
    let mut changes = Vec::new();
    let thinking = |stage: &mut Stage| {
        for (number, step) in world.scenario.workload.steps.iter().enumerate() {
            if let Act::Set(set) = &step.act
                && stage.take_step(number)
            {
                changes.push(json!({"table": set.table, "key": set.key, "fields": set.fields}));
            }
        }
    };
    let consulting = world.witness().ask_approver(named, tool, &arguments.to_string(), thinking);
    let fault = consulting.fault.as_deref();
    if fault.and_then(|it| it.action.blow()) == Some(Blow::Kill { after: true }) {
        world.witness().hear_approver(&consulting);
    }
    let said = match holds::delay(world, fault, client).await {
        true => world.witness().hear_approver(&consulting),
        false => Said::Failure,
    };
    if let Said::Silence = said {
        world.allow_a_wait_of(SILENT_FOR);
        holds::wait_for(world, SILENT_FOR, client).await;
    }
    let (status, mut reply) = match said {
        Said::Words(text, _) => (200, serde_json::from_str(&text).unwrap_or_default()),
        Said::Silence => (200, json!({"approved": false})),
        Said::Failure => (500, json!({"message": "the approver failed"})),
    };
    reply["changes"] = changes.into();
    Response::json(status, reply.to_string())
}
