//! Anthropic Messages.

use failshut_kernel::attribution::ModelCall;
use serde_json::{Value, json};

use super::provider::{Events, Provider, body_at, typed_event};
use crate::peers::model::reply::{Reply, pieces};

pub const PROVIDER: Provider = Provider {
    read: |request| body_at("/messages", request),
    whole,
    events,
    frame: |_, event| typed_event(&event),
    end: "",
    keep_alive: "event: ping\ndata: {\"type\":\"ping\"}\n\n",
    error,
    // Its strict tools may still have optional arguments.
    is_strict: |_| false,
};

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
        "usage": {"input_tokens": 1, "output_tokens": 1},
    })
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.calls {
        _ if reply.is_out_of_tokens() => "max_tokens",
        [] => "end_turn",
        _ => "tool_use",
    }
}

fn tool_use(call: &ModelCall, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": input})
}

/// This API carries arguments as JSON itself. At the token limit it gives those that were whole,
/// and any others that are broken can only arrive as text.
fn input(reply: &Reply, arguments: &str) -> Value {
    let closed_at = |(comma, _)| serde_json::from_str(&format!("{}}}", &arguments[..comma])).ok();
    serde_json::from_str(arguments).unwrap_or_else(|_| match reply.is_out_of_tokens() {
        true => arguments.rmatch_indices(',').find_map(closed_at).unwrap_or(json!({})),
        false => arguments.into(),
    })
}

fn whole(reply: &Reply) -> Value {
    let text = reply.text.iter().map(|text| json!({"type": "text", "text": text}));
    let calls = reply.calls.iter().map(|call| tool_use(call, input(reply, &call.arguments)));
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
