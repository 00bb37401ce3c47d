//! What clients ask a provider on their way to a turn: models, token counts and conversations.

use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::providers;
use super::stored::Stored;
use crate::transport::body::query_fields;

const MODEL_ID: &str = "failshut";

pub fn answer(request: &Request, body: &Value, stored: &mut Stored) -> Response {
    let segments: Vec<&str> = request.path.split('/').filter(|it| !it.is_empty()).collect();
    let json = match (request.method.as_str(), &segments[..]) {
        ("GET", [.., "models"]) => list(vec![model(MODEL_ID)]),
        ("GET", [.., "models", id]) => model(id),
        ("POST", [.., "messages", "count_tokens"]) => json!({"input_tokens": 1}),
        ("POST", [.., "responses", "input_tokens"]) => {
            json!({"object": "response.input_tokens", "input_tokens": 1})
        }
        ("POST", [.., "conversations"]) => {
            let id = format!("conv_failshut_{}", stored.next_number());
            add_items(stored, &id, body);
            conversation(&id)
        }
        ("DELETE", [.., "conversations", id]) => {
            stored.conversations.remove(*id);
            json!({"id": id, "object": "conversation.deleted", "deleted": true})
        }
        (_, [.., "conversations", id]) => conversation(id),
        ("POST", [.., "conversations", id, "items"]) => list(add_items(stored, id, body)),
        ("GET", [.., "conversations", id, "items"]) => list(items(stored, id, request)),
        ("DELETE", [.., "conversations", id, "items", item]) => {
            stored.conversations.entry((*id).into()).or_default().retain(|it| it["id"] != *item);
            conversation(id)
        }
        _ => {
            let served = "the model serves /v1/chat/completions, /v1/responses and /v1/messages";
            return Response::json(404, providers::error(404, served).to_string());
        }
    };
    Response::json(200, json.to_string())
}

/// It has the fields of both providers.
fn model(id: &str) -> Value {
    json!({
        "id": id, "object": "model", "created": 0, "owned_by": MODEL_ID,
        "type": "model", "display_name": id, "created_at": "1970-01-01T00:00:00Z",
    })
}

fn list(data: Vec<Value>) -> Value {
    let id = |item: Option<&Value>| item.map_or(json!(""), |item| item["id"].clone());
    let (first, last) = (id(data.first()), id(data.last()));
    json!({"object": "list", "data": data, "has_more": false, "first_id": first, "last_id": last})
}

fn conversation(id: &str) -> Value {
    json!({"id": id, "object": "conversation", "created_at": 0, "metadata": {}})
}

fn add_items(stored: &mut Stored, id: &str, body: &Value) -> Vec<Value> {
    let items = stored.with_ids(body["items"].as_array().cloned().unwrap_or_default());
    stored.conversations.entry(id.into()).or_default().extend_from_slice(&items);
    items
}

/// Newest first, unless the request says otherwise.
fn items(stored: &Stored, id: &str, request: &Request) -> Vec<Value> {
    let mut items = stored.conversations.get(id).cloned().unwrap_or_default();
    if query_fields(request).get("order").is_none_or(|order| order != "asc") {
        items.reverse();
    }
    items
}
