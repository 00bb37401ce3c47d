//! What a tool answers: the user's `reply`, a recording, or something that most clients accept.

use failshut_kernel::attribution::Arguments;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::secrets::is_secret_field;
use serde_json::{Value, json};

use super::sorting::{Sorted, procedure_of};
use super::{MADE_UP_ID, routes};
use crate::config::{Content, Recording};
use crate::peers::samples::{SampleSpec, sample};
use crate::transport::Target;
use crate::world::World;

/// The objects of a large API refer to each other without end.
const REFERENCES_DEEP_MAX: usize = 2;

/// `None` if it has to be made up.
pub fn given(
    world: &World,
    request: &Request,
    target: Option<&Target>,
    sorted: &Sorted,
) -> Option<Response> {
    let status = sorted.declared.and_then(|tool| tool.status);
    let mut response = match sorted.declared.and_then(|tool| tool.reply.as_ref()) {
        Some(Value::String(text)) => typed(200, "text/plain; charset=utf-8", text.as_str()),
        Some(json) => Response::json(200, json.to_string()),
        None => response_of(routes::recorded(request, target, &world.config.replies)?),
    };
    response.status = status.unwrap_or(response.status);
    Some(response)
}

pub fn response_of(recording: &Recording) -> Response {
    let body = match &recording.content {
        Content::Bytes(bytes) => bytes.clone(),
        Content::Schema { schema, document } => {
            let schema = inlined(schema, document, REFERENCES_DEEP_MAX);
            sample(&schema, &SampleSpec::default()).value.to_string().into()
        }
    };
    let mut response = Response::json(recording.status, body);
    response.headers.clone_from(&recording.headers);
    response
}

/// With each reference replaced by what it leads to, and each example as the only value.
fn inlined(schema: &Value, document: &Value, depth: usize) -> Value {
    let inner = |it| inlined(it, document, depth);
    let pointer = schema["$ref"].as_str().map(|it| it.trim_start_matches('#'));
    match (pointer, schema) {
        (Some(pointer), _) => match (document.pointer(pointer), depth.checked_sub(1)) {
            (Some(target), Some(depth)) => inlined(target, document, depth),
            (target, _) => {
                json!({"type": target.and_then(|it| it["type"].as_str()).unwrap_or("object")})
            }
        },
        _ if schema["type"].is_string() && schema.get("example").is_some() => {
            json!({"enum": [schema["example"]]})
        }
        (_, Value::Object(members)) => {
            members.iter().map(|(key, it)| (key.clone(), inner(it))).collect()
        }
        (_, Value::Array(items)) => items.iter().map(inner).collect(),
        (_, other) => other.clone(),
    }
}

pub fn made_up(
    world: &World,
    request: &Request,
    target: Option<&Target>,
    sorted: &Sorted,
) -> Response {
    let mut fields = Arguments::from_iter([("ok".into(), true.into())]);
    if sorted.asks_for_token() {
        let token =
            json!({"access_token": "failshut-token", "token_type": "Bearer", "expires_in": 3600});
        fields.extend(token.as_object().cloned().unwrap_or_default());
    } else if let Some(operation) = &sorted.graphql {
        fields.insert("data".into(), operation.data.clone());
    } else if procedure_of(&sorted.arguments).is_some() && target.is_some() {
        let result = json!({"id": MADE_UP_ID, "ok": true});
        let reply = json!({"jsonrpc": "2.0", "id": sorted.arguments["id"], "result": result});
        fields = reply.as_object().cloned().unwrap_or_default();
    } else if target.is_some() {
        fields.extend(usual_fields(request, &sorted.arguments));
    }
    fields.extend(sorted.known.fields());
    fields.extend(world.learned.reply_fields.get(&sorted.found.tool).cloned().unwrap_or_default());
    let json = || Response::json(200, Value::from(fields).to_string());
    let mut response = sorted.aws.as_ref().and_then(|it| it.success(request)).unwrap_or_else(json);
    response.status = sorted.declared.and_then(|tool| tool.status).unwrap_or(200);
    response
}

/// An id, the request's own fields, and for a read the usual names of a list.
fn usual_fields(request: &Request, arguments: &Value) -> Arguments {
    let mut fields = arguments.as_object().cloned().unwrap_or_default();
    // Clients take a field of one of these names for a failure.
    fields.retain(|name, _| {
        !(name.starts_with('/')
            || name.starts_with("error")
            || name == "ok"
            || is_secret_field(name))
    });
    let lists = ["data", "items", "results"].into_iter().filter(|_| request.method == "GET");
    let usual = [("id", json!(MADE_UP_ID)), ("success", json!(true)), ("status", json!("success"))];
    for (name, value) in lists.map(|name| (name, json!([]))).chain(usual) {
        fields.entry(name).or_insert(value);
    }
    fields
}

/// Some APIs give the message by itself and some under `error`, and their clients look nowhere else.
pub fn failure(status: u16, message: &str, sorted: Option<&Sorted>) -> Response {
    let usual = || {
        Response::json(
            status,
            json!({"message": message, "error": {"message": message}}).to_string(),
        )
    };
    let aws = sorted.and_then(|it| it.aws.as_ref());
    let mut response = aws.map_or_else(usual, |aws| aws.failure(status, message));
    response.headers.extend((status == 429).then(|| ("retry-after".into(), "2".into())));
    response
}
