//! Anthropic Messages.

use failshut_kernel::attribution::ModelCall;
use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::provider::{Events, Provider, SERVER_SENT_EVENTS, body_at, typed_event};
use crate::peers::model::reply::{Finish, Reply, pieces};

pub const PROVIDER: Provider = Provider {
    read,
    flaw: super::flaws::of_anthropic,
    whole,
    events,
    frame: |_, event| typed_event(&event),
    stream_type: SERVER_SENT_EVENTS,
    end: "",
    keep_alive: "event: ping\ndata: {\"type\":\"ping\"}\n\n",
    error: |status, message| Response::json(status, error(status, message).to_string()),
    // Its strict tools may still have optional arguments.
    is_strict: |_| false,
    has_ids: true,
};

/// Vertex has the model in the path.
fn read(request: &Request) -> Option<Value> {
    let of_vertex =
        || body_at(":rawPredict", request).or_else(|| body_at(":streamRawPredict", request));
    let with_model = |mut body: Value| {
        body.as_object_mut()?.insert("model".into(), "claude".into());
        Some(body).filter(|body| body.get("anthropic_version").is_some())
    };
    body_at("/messages", request).or_else(|| with_model(of_vertex()?))
}

fn error(status: u16, message: &str) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        429 => "rate_limit_error",
        529 => "overloaded_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": message}})
}

fn message(reply: &Reply, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": format!("msg_failshut_{}", reply.number), "type": "message", "role": "assistant",
        "model": reply.model(), "content": content, "stop_reason": stop_reason, "stop_sequence": null,
        "usage": {"input_tokens": reply.tokens, "output_tokens": 1},
    })
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.finish() {
        Finish::OutOfTokens => "max_tokens",
        Finish::Filtered => "refusal",
        Finish::Text => "end_turn",
        Finish::Calls => "tool_use",
    }
}

fn tool_use(call: &ModelCall, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": input})
}

fn whole(reply: &Reply) -> Value {
    let text = reply.text.iter().map(|text| json!({"type": "text", "text": text}));
    let calls = reply.calls.iter().map(|call| tool_use(call, reply.input(call)));
    message(reply, calls.chain(text).collect(), Some(stop_reason(reply)))
}

/// Each content block as it opens, with its deltas.
fn blocks(reply: &Reply) -> Vec<(Value, Vec<Value>)> {
    let deltas = |kind: &str, key: &str, text: &str| {
        pieces(text).map(|piece| json!({"type": kind, key: piece})).collect()
    };
    let opened = json!({"type": "text", "text": ""});
    let text = reply.text.as_ref().map(|text| (opened, deltas("text_delta", "text", text)));
    let calls = reply.calls.iter().map(|call| {
        (tool_use(call, json!({})), deltas("input_json_delta", "partial_json", &call.arguments))
    });
    calls.chain(text).collect()
}

fn events(reply: &Reply) -> Events {
    let mut events = Events::default();
    let opened = message(reply, Vec::new(), None);
    events.content.push(json!({"type": "message_start", "message": opened}));
    for (index, (block, deltas)) in blocks(reply).into_iter().enumerate() {
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        events.content.append(&mut events.closing);
        let start = json!({"type": "content_block_start", "index": index, "content_block": block});
        events.content.push(start);
        events.content.extend(deltas.into_iter().map(delta));
        events.closing.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": stop_reason(reply), "stop_sequence": null});
    let delta = json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}});
    events.last = vec![delta, json!({"type": "message_stop"})];
    events.failure.push(error(529, "overloaded"));
    events
}
