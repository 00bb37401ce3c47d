//! What clients ask a provider on their way to a turn: models, token counts, embeddings and conversations.

use data_encoding::BASE64;
use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::stored::Stored;
use crate::transport::body::query_fields;

const MODEL_ID: &str = "failshut";
/// As at OpenAI.
const INPUTS_MAX: usize = 2048;
const DIMENSIONS_MAX: u64 = 4096;

/// `None` for a route that no provider is known to have.
pub fn answer(request: &Request, stored: &mut Stored) -> Option<Response> {
    let body: &Value = &serde_json::from_slice(&request.body).unwrap_or_default();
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
        ("POST", [.., "responses", "compact"]) => json!({
            "id": format!("resp_failshut_{}", stored.next_number()), "object": "response.compaction",
            "created_at": 0, "output": body["input"].as_array().cloned().unwrap_or_default(), "usage": {},
        }),
        ("POST", [.., "moderations"]) => {
            let passed = json!({"flagged": false, "categories": {}, "category_scores": {}, "category_applied_input_types": {}});
            json!({"id": "modr-failshut", "model": MODEL_ID, "results": vec![passed; count(&body["input"])]})
        }
        ("GET", ["api", "tags" | "ps"]) => {
            json!({"models": [{"name": MODEL_ID, "model": MODEL_ID}]})
        }
        ("GET", ["api", "version"]) => json!({"version": "0.12.0"}),
        ("POST", ["api", "show"]) => {
            json!({"template": "{{ .Tools }}", "model_info": {}, "details": {}, "capabilities": ["completion", "tools"]})
        }
        ("POST", [.., last]) if last.ends_with(":countTokens") => json!({"totalTokens": 1}),
        ("POST", [.., "model", _, "count-tokens"]) => json!({"inputTokens": 1}),
        ("POST", _) => embeddings(&segments, body)?,
        _ => return None,
    };
    Some(Response::json(200, json.to_string()))
}

/// How many texts an input has. A list of numbers is one, as tokens.
fn count(input: &Value) -> usize {
    let texts = input.as_array().filter(|all| !all.first().is_some_and(Value::is_number));
    texts.map_or(1, Vec::len).min(INPUTS_MAX)
}

/// Every text gets the same vector, as long as the provider's usual one.
fn embeddings(segments: &[&str], body: &Value) -> Option<Value> {
    let asked = ["dimensions", "outputDimensionality"].iter().find_map(|key| body[key].as_u64());
    let vector =
        |usual: u64| vec![0.03125_f32; asked.unwrap_or(usual).min(DIMENSIONS_MAX) as usize];
    Some(match segments {
        ["api", "embed"] => json!({"embeddings": vec![vector(768); count(&body["input"])]}),
        ["api", "embeddings"] => json!({"embedding": vector(768)}),
        [.., "embeddings"] => {
            let is_large = body["model"].as_str().is_some_and(|name| name.ends_with("large"));
            let numbers = vector(if is_large { 3072 } else { 1536 });
            let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
            let embedding = if body["encoding_format"] == "base64" {
                json!(BASE64.encode(&bytes))
            } else {
                json!(numbers)
            };
            let item =
                |index| json!({"object": "embedding", "index": index, "embedding": embedding});
            let data: Value = (0..count(&body["input"])).map(item).collect();
            json!({"object": "list", "model": body["model"], "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}})
        }
        [.., last] if last.ends_with(":embedContent") => {
            json!({"embedding": {"values": vector(3072)}})
        }
        [.., last] if last.ends_with(":batchEmbedContents") => {
            json!({"embeddings": vec![json!({"values": vector(3072)}); count(&body["requests"])]})
        }
        [.., "model", _, "invoke"] if body["inputText"].is_string() => {
            json!({"embedding": vector(1024), "inputTextTokenCount": 1})
        }
        _ => return None,
    })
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
