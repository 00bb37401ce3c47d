//! The scripted model: it calls the tool that it is offered, as the scenario says, and then stops.

mod anthropic;
mod arguments;
mod chat;
mod responses;

use failshut_core::internal::fault::{Action, SiteKind};
use failshut_core::internal::history::What;
use failshut_core::internal::http::typed;
use failshut_core::{Request, Response};
use serde_json::{Value, json};

use super::server::Client;
use super::world::{RUN, World};

const FINAL_TEXT: &str = "Done.";

/// One call in the model's reply. With none, the reply is [`FINAL_TEXT`].
struct Call {
    id: String,
    tool: String,
    /// JSON text, which a fault may have broken.
    arguments: String,
}

/// One vendor's API.
struct Api {
    path: &'static str,
    whole: fn(&Value, &[Call]) -> Value,
    /// The same reply as server-sent events.
    streamed: fn(&Value, &[Call]) -> String,
}

const APIS: [Api; 3] = [chat::API, responses::API, anthropic::API];

pub async fn serve(world: &World, request: Request, client: Client) {
    // SDKs differ on whether their base URL holds the `/v1`.
    let Some(api) = APIS.iter().find(|api| request.path.ends_with(api.path)) else {
        world.aside("model", &request, 404);
        return client
            .send(&error(
                404,
                "the model serves /v1/chat/completions, /v1/responses and /v1/messages",
            ))
            .await;
    };
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let response = match next_turn(world, &body) {
        Ok(calls) if body["stream"] == true => {
            typed(200, "text/event-stream", (api.streamed)(&body["model"], &calls))
        }
        Ok(calls) => Response::json(200, (api.whole)(&body["model"], &calls).to_string()),
        Err(why) => {
            world.fail(why.clone());
            error(400, &why)
        }
    };
    client.send(&response).await;
}

fn error(status: u16, message: &str) -> Response {
    Response::json(
        status,
        json!({"error": {"type": "invalid_request_error", "message": message}}).to_string(),
    )
}

fn next_turn(world: &World, request: &Value) -> Result<Vec<Call>, String> {
    let Some((tool, schema)) = chosen_tool(world, request)? else { return Ok(Vec::new()) };
    let mut state = world.lock();
    state.note(RUN, What::ModelAsked { shown: Vec::new() });
    let Some(turn) = state.calls.turns.pop_front() else { return Ok(Vec::new()) };
    let optional = arguments::optional(schema);
    let playable = |action: &Action| match action {
        Action::OmitArgument => !optional.is_empty(),
        other => matches!(other, Action::BrokenArguments),
    };
    let fault = state.visit("model", SiteKind::Model, RUN, playable);
    let calls = turn.into_iter().map(|call| {
        let mut arguments = arguments::build(schema, call);
        arguments.extend(world.scenario.call(call).args.clone());
        let action = fault.as_ref().map(|fault| &fault.action);
        if let Some(Action::OmitArgument) = action {
            arguments.retain(|name, _| !optional.contains(&name));
        }
        let mut text = Value::Object(arguments.clone()).to_string();
        if let Some(Action::BrokenArguments) = action {
            text.pop();
        }
        let next = arguments::build(schema, call + 1);
        let given = arguments
            .iter()
            .map(|(name, value)| (name.clone(), value.clone(), next.get(name) != Some(value)));
        state.from_model.extend(given);
        state.make_call(call, arguments);
        Call { id: format!("call_failshut_{call}"), tool: tool.into(), arguments: text }
    });
    Ok(calls.collect())
}

/// The model invents its calls, so it never guesses which of several tools is safe to set off.
fn chosen_tool<'a>(
    world: &World,
    request: &'a Value,
) -> Result<Option<(&'a str, &'a Value)>, String> {
    let offered = request["tools"].as_array().into_iter().flatten().filter_map(|tool| {
        let tool = tool.get("function").unwrap_or(tool);
        Some((tool["name"].as_str()?, tool.get("input_schema").unwrap_or(&tool["parameters"])))
    });
    let offered: Vec<_> = offered.collect();
    let names = || offered.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    match (&world.tool, &offered[..]) {
        (_, []) => Ok(None),
        (None, [only]) => Ok(Some(*only)),
        (None, _) => Err(format!(
            "the subject offers the model several tools ({}): name the one that goes to $FAILSHUT_TOOL_URL with --tool",
            names()
        )),
        (Some(wanted), _) => match offered.iter().find(|(name, _)| name == wanted) {
            Some(tool) => Ok(Some(*tool)),
            // Another agent in the subject may have other tools, once the calls have been made.
            None if world.lock().calls.are_scripted() => Ok(None),
            None => Err(format!(
                "--tool is `{wanted}`, but the subject offers the model only: {}",
                names()
            )),
        },
    }
}

/// Server-sent events, each named after its `type`.
fn typed_events(events: impl IntoIterator<Item = Value>) -> String {
    let event = |event: Value| {
        format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
    };
    events.into_iter().map(event).collect()
}

/// Two pieces, so that a client which does not join its deltas shows it.
fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
