//! Anthropic Messages.

use serde_json::{Value, json};

use super::{Api, Call, FINAL_TEXT, halves, typed_events};

pub const API: Api = Api { path: "/messages", whole, streamed };

fn message(model: &Value, content: Vec<Value>, stop_reason: Option<&str>) -> Value {
    json!({
        "id": "msg_failshut", "type": "message", "role": "assistant", "model": model, "content": content,
        "stop_reason": stop_reason, "stop_sequence": null, "usage": {"input_tokens": 1, "output_tokens": 1},
    })
}

fn stop_reason(calls: &[Call]) -> &'static str {
    if calls.is_empty() { "end_turn" } else { "tool_use" }
}

fn tool_use(call: &Call, input: Value) -> Value {
    json!({"type": "tool_use", "id": call.id, "name": call.tool, "input": input})
}

fn whole(model: &Value, calls: &[Call]) -> Value {
    // This API carries arguments as JSON itself, so broken ones can only arrive as text.
    let input = |call: &Call| {
        serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.as_str().into())
    };
    let text = calls.is_empty().then(|| json!({"type": "text", "text": FINAL_TEXT}));
    let content = calls.iter().map(|call| tool_use(call, input(call))).chain(text);
    message(model, content.collect(), Some(stop_reason(calls)))
}

fn streamed(model: &Value, calls: &[Call]) -> String {
    let text = (
        json!({"type": "text", "text": ""}),
        halves(FINAL_TEXT).map(|piece| json!({"type": "text_delta", "text": piece})),
    );
    let blocks = calls.iter().map(|call| {
        let deltas = halves(&call.arguments)
            .map(|piece| json!({"type": "input_json_delta", "partial_json": piece}));
        (tool_use(call, json!({})), deltas)
    });
    let mut events =
        vec![json!({"type": "message_start", "message": message(model, Vec::new(), None)})];
    for (index, (block, deltas)) in blocks.chain(calls.is_empty().then_some(text)).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            deltas.map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let delta = json!({"stop_reason": stop_reason(calls), "stop_sequence": null});
    events.push(json!({"type": "message_delta", "delta": delta, "usage": {"output_tokens": 1}}));
    events.push(json!({"type": "message_stop"}));
    typed_events(events)
}
