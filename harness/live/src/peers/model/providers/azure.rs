//! Azure OpenAI, which has the model in its path, and errors of its own.

use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::openai_chat as chat;
use super::provider::{Events, Provider, usual_status};
use crate::peers::model::reply::Reply;

pub const PROVIDER: Provider = Provider { read, events, error, ..chat::PROVIDER };

fn read(request: &Request) -> Option<Value> {
    let deployment = request.path.split_once("/openai/deployments/")?.1.split('/').next()?;
    let mut body = (chat::PROVIDER.read)(request)?;
    body.as_object_mut()?.insert("model".into(), deployment.into());
    Some(body)
}

/// Its first chunk has the results of its filter, and no choice.
fn events(reply: &Reply) -> Events {
    let mut events = (chat::PROVIDER.events)(reply);
    let results = json!([{"prompt_index": 0, "content_filter_results": {}}]);
    let first = json!({"id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": results});
    events.content.insert(0, first);
    events
}

fn error(status: u16, message: &str) -> Response {
    let status = usual_status(status);
    let body = json!({"error": {"code": status.to_string(), "message": message}});
    Response::json(status, body.to_string())
}
