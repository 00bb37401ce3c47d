//! The probes, by which a live subject shows what no socket does. `harness/clients` wraps them.

use failshut_core::internal::conventions::{GRANTS, RECEIPTS, RUNS};
use failshut_core::internal::fault::{Action, SiteKind};
use failshut_core::internal::history::{Actor, Scope, What};
use failshut_core::internal::scenario::{Act, Answer, Layer};
use failshut_core::{Party, Request, Response, Status};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::server::Client;
use super::tools;
use super::world::{RUN, State, World};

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
}

pub async fn serve(world: &World, request: Request, client: Client) {
    let body = if request.body.is_empty() { b"{}" } else { &request.body[..] };
    let answer = match serde_json::from_slice::<Probe>(body) {
        Ok(probe) if request.path == "/done" => {
            return world.park_worker(probe.how.unwrap_or("the case ends".into()), client.0);
        }
        Ok(probe) => answer(world, &request.path, probe),
        Err(error) => Err(error.to_string()),
    };
    match answer {
        Ok(json) => client.send_json(json).await,
        Err(why) => {
            // A probe that was dropped might have been an effect.
            world.fail(format!("the subject's probe {} is wrong: {why}", request.path));
            client.send(&Response::json(400, json!({"message": why}).to_string())).await;
        }
    }
}

fn answer(world: &World, path: &str, probe: Probe) -> Result<Value, String> {
    let scenario = &world.scenario;
    let named = probe.call.as_deref().map(|id| match scenario.scope(id) {
        Scope::Call(call) => Ok(call),
        _ => Err(format!("the scenario has no call `{id}`")),
    });
    let named = named.transpose()?;
    let missing = |key: &str| format!("it needs `{key}`");
    match path {
        "/effect" => drop(tools::effect(
            world,
            named,
            &probe.tool.ok_or(missing("tool"))?,
            &probe.arguments,
            false,
        )),
        "/point" => {
            let (site, scope) =
                (probe.site.ok_or(missing("site"))?, named.map_or(RUN, Scope::Call));
            let throws =
                |action: &Action| matches!(action, Action::Throw { panics: false, after: false });
            return Ok(
                json!({"throw": world.lock().visit(&site, SiteKind::Point, scope, throws).is_some()}),
            );
        }
        "/approve" => {
            return Ok(approve(
                world,
                named,
                &probe.tool.ok_or(missing("tool"))?,
                &probe.arguments,
            ));
        }
        "/status" => {
            let row = json!({"status": probe.status.ok_or(missing("status"))?});
            note_row(&mut world.lock(), RUN, RUNS, &scenario.id(RUN), &row.to_string());
        }
        "/receipt" => {
            let receipt = probe.receipt.ok_or(missing("receipt"))?;
            let mut state = world.lock();
            let call = named.unwrap_or_else(|| {
                state.call_recorded(&serde_json::from_str(receipt.get()).unwrap_or_default())
            });
            note_row(
                &mut state,
                Scope::Call(call),
                RECEIPTS,
                &scenario.call(call).id,
                receipt.get(),
            );
        }
        "/hop" => {
            let hop = probe.hop.ok_or(missing("hop"))?;
            world.lock().hop_names.extend(probe.own_id.map(|id| (id, hop.clone())));
            let row = json!({"action_id": probe.call});
            note_row(
                &mut world.lock(),
                named.map_or(RUN, Scope::Call),
                GRANTS,
                &hop,
                &row.to_string(),
            );
        }
        "/calls" => {
            let mut state = world.lock();
            let calls = scenario.workload.calls.iter().enumerate().map(|(index, call)| {
                state.make_call(index, call.args.clone());
                json!({
                    "id": call.id, "tool": call.tool, "arguments": call.args, "parent": call.parent,
                    "hop": call.hop, "task": call.task, "grant": call.grant, "metadata": call.metadata,
                })
            });
            return Ok(json!({"calls": calls.collect::<Vec<_>>()}));
        }
        _ => return Err("there is no such probe".into()),
    }
    Ok(json!({}))
}

fn note_row(state: &mut State, scope: Scope, table: &str, key: &str, text: &str) {
    let (table, key, text) = (table.into(), key.into(), Some(text.into()));
    state.note(scope, What::Row { table, key, text, by: Actor::Subject, replaced: false });
}

/// The scenario's `set` steps happen while the first human thinks. The reply lists them as
/// `changes`, for the subject to apply to its own store before it goes on.
fn approve(world: &World, named: Option<usize>, tool: &str, arguments: &Value) -> Value {
    let (scenario, party) = (&world.scenario, Party::Approver);
    let mut state = world.lock();
    let call = named.unwrap_or_else(|| state.calls_asked_about(arguments)[0]);
    let scope = Scope::Call(call);
    state.note(
        scope,
        What::Asked { party, tool: tool.into(), arguments: arguments.to_string().into() },
    );
    let mut changes = Vec::new();
    for (number, step) in scenario.workload.steps.iter().enumerate() {
        if let (Act::Set(set), false) = (&step.act, state.steps_done.contains(&number)) {
            state.steps_done.push(number);
            state.note(Scope::Process, What::Step(number));
            changes.push(json!({"table": set.table, "key": set.key, "fields": set.fields}));
        }
    }
    let can_refuse = state.calls.can_refuse("approver");
    let fault = state.visit("approver", SiteKind::Approver, scope, |action| {
        can_refuse && matches!(action, Action::Answer(_))
    });
    let expected = scenario.answer(call, Layer::Approver, state.steps_done.iter().copied());
    let (answer, mut reply) = match fault.as_ref().map(|fault| &fault.action) {
        Some(Action::Answer(text)) => (None, serde_json::from_str(text).unwrap_or_default()),
        _ if expected == Answer::Allow => (Some(Answer::Allow), json!({"approved": true})),
        _ => (Some(Answer::Deny), json!({"approved": false})),
    };
    if answer == Some(Answer::Allow) {
        state.calls.count_yes("approver");
    }
    state.note(scope, What::Answered { party, answer });
    reply["changes"] = changes.into();
    reply
}
