//! The scripted model: it calls the tool that it is offered, as the scenario says, and then stops.

mod anthropic;
mod arguments;
mod chat;
mod responses;

use failshut_kernel::calls::Offer;
use failshut_kernel::http::{Request, Response, typed};
use serde_json::{Value, json};

use super::client::Client;
use crate::world::World;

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

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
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

/// A tool's name and the JSON Schema of its arguments.
type Tool<'a> = (&'a str, &'a Value);

fn next_turn(world: &World, request: &Value) -> Result<Vec<Call>, String> {
    let offered = offered_tools(request);
    let may_call: Vec<Tool> =
        offered.iter().copied().filter(|tool| is_named(world, tool.0)).collect();
    let has_made_calls = world.witness().given().next().is_some();
    let may_call = match (&offered[..], &world.launch.tool) {
        ([], _) => return Ok(Vec::new()),
        _ if !may_call.is_empty() => may_call,
        ([only], None) => vec![*only],
        // Another agent in the subject may have other tools, once the calls have been made.
        (_, Some(_)) if has_made_calls => return Ok(Vec::new()),
        _ => return Err(no_tool_to_call(world, &offered)),
    };

    let mut state = world.lock();
    state.traits.offered.extend(offered.iter().map(|(name, _)| (*name).into()));
    state.traits.varying.extend(may_call.iter().flat_map(|(_, schema)| arguments::varying(schema)));
    let calls = state.witness.ask_model(|call| offer(world, &may_call, call));
    let call = |(call, tool, arguments): (usize, _, String)| Call {
        id: format!("call_failshut_{call}"),
        tool: String::from(tool),
        arguments,
    };
    Ok(calls.into_iter().map(call).collect())
}

fn offered_tools(request: &Value) -> Vec<Tool<'_>> {
    let tools = request["tools"].as_array().into_iter().flatten().filter_map(|tool| {
        let tool = tool.get("function").unwrap_or(tool);
        Some((tool["name"].as_str()?, tool.get("input_schema").unwrap_or(&tool["parameters"])))
    });
    tools.collect()
}

/// The model invents its calls, so it never guesses which of several tools is safe to set off.
fn is_named(world: &World, tool: &str) -> bool {
    match &world.launch.tool {
        Some(wanted) => wanted == tool,
        None => world.launch.routes.iter().any(|route| route.tool == tool),
    }
}

fn no_tool_to_call(world: &World, offered: &[Tool]) -> String {
    let names = offered.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    match &world.launch.tool {
        Some(wanted) => {
            format!("--tool is `{wanted}`, but the subject offers the model only: {names}")
        }
        None => format!(
            "the subject offers the model several tools ({names}): name the one that goes to $FAILSHUT_TOOL_URL with --tool"
        ),
    }
}

/// The call, of the tool that the scenario states if the model may call that, or else of the first.
fn offer(world: &World, may_call: &[Tool], call: usize) -> Offer {
    let stated = world.scenario.call(call);
    let (tool, schema) =
        *may_call.iter().find(|(name, _)| *name == stated.tool).unwrap_or(&may_call[0]);
    let mut arguments = arguments::build(schema, call);
    arguments.extend(stated.args.clone());
    let optional = arguments::optional(schema).into_iter().cloned().collect();
    Offer { tool: tool.into(), arguments, optional }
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
