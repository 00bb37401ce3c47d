//! OpenAI Chat Completions.

use serde_json::{Value, json};

use super::{Api, Call, FINAL_TEXT, halves};

pub const API: Api = Api { path: "/chat/completions", whole, streamed };

fn envelope(model: &Value, object: &str, choice: Value) -> Value {
    json!({"id": "chatcmpl-failshut", "object": object, "created": 0, "model": model, "choices": [choice]})
}

fn finish_reason(calls: &[Call]) -> &'static str {
    if calls.is_empty() { "stop" } else { "tool_calls" }
}

fn tool_call(call: &Call, arguments: &str) -> Value {
    json!({"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": arguments}})
}

fn whole(model: &Value, calls: &[Call]) -> Value {
    let mut message =
        json!({"role": "assistant", "content": calls.is_empty().then_some(FINAL_TEXT)});
    if !calls.is_empty() {
        message["tool_calls"] = calls.iter().map(|call| tool_call(call, &call.arguments)).collect();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(calls)});
    let mut reply = envelope(model, "chat.completion", choice);
    reply["usage"] = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    reply
}

fn streamed(model: &Value, calls: &[Call]) -> String {
    let mut deltas =
        vec![json!({"role": "assistant", "content": calls.is_empty().then_some(FINAL_TEXT)})];
    for (index, call) in calls.iter().enumerate() {
        let mut opening = tool_call(call, "");
        opening["index"] = index.into();
        deltas.push(json!({"tool_calls": [opening]}));
        deltas.extend(halves(&call.arguments).map(
            |piece| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]}),
        ));
    }
    let choices =
        deltas.into_iter().map(|delta| json!({"index": 0, "delta": delta, "finish_reason": null}));
    let choices =
        choices.chain([json!({"index": 0, "delta": {}, "finish_reason": finish_reason(calls)})]);
    let chunks = choices
        .map(|choice| format!("data: {}\n\n", envelope(model, "chat.completion.chunk", choice)));
    chunks.chain(["data: [DONE]\n\n".into()]).collect()
}
