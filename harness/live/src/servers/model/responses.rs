//! OpenAI Responses.

use serde_json::{Value, json};

use super::{Api, Call, FINAL_TEXT, halves, typed_events};

pub const API: Api = Api { path: "/responses", whole, streamed };

const MESSAGE_ID: &str = "msg_failshut";

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn message(status: &str, content: &[Value]) -> Value {
    json!({"type": "message", "id": MESSAGE_ID, "role": "assistant", "status": status, "content": content})
}

fn function_call(call: &Call, status: &str, arguments: &str) -> Value {
    json!({
        "type": "function_call", "id": format!("fc_{}", call.id), "call_id": call.id,
        "name": call.tool, "arguments": arguments, "status": status,
    })
}

fn response(model: &Value, status: &str, output: Vec<Value>) -> Value {
    json!({
        "id": "resp_failshut", "object": "response", "created_at": 0, "model": model, "status": status,
        "output": output, "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        "usage": {
            "input_tokens": 1, "output_tokens": 1, "total_tokens": 2,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    })
}

fn whole(model: &Value, calls: &[Call]) -> Value {
    let text = calls.is_empty().then(|| message("completed", &[text_part(FINAL_TEXT)]));
    let calls = calls.iter().map(|call| function_call(call, "completed", &call.arguments));
    response(model, "completed", calls.chain(text).collect())
}

fn streamed(model: &Value, calls: &[Call]) -> String {
    let mut events = vec![
        json!({"type": "response.created", "response": response(model, "in_progress", Vec::new())}),
    ];
    let item = |verb: &str, index: usize, item: Value| json!({"type": format!("response.output_item.{verb}"), "output_index": index, "item": item});
    for (index, call) in calls.iter().enumerate() {
        let arguments = |verb: &str, key: &str, text: &str| {
            json!({
                "type": format!("response.function_call_arguments.{verb}"), "item_id": format!("fc_{}", call.id),
                "output_index": index, "name": call.tool, key: text,
            })
        };
        events.push(item("added", index, function_call(call, "in_progress", "")));
        events.extend(halves(&call.arguments).map(|piece| arguments("delta", "delta", piece)));
        events.push(arguments("done", "arguments", &call.arguments));
        events.push(item("done", index, function_call(call, "completed", &call.arguments)));
    }
    if calls.is_empty() {
        let content = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "item_id": MESSAGE_ID, "output_index": 0, "content_index": 0, "logprobs": [], key: value});
        events.extend([
            item("added", 0, message("in_progress", &[])),
            content("content_part.added", "part", text_part("")),
            content("output_text.delta", "delta", FINAL_TEXT.into()),
            content("output_text.done", "text", FINAL_TEXT.into()),
            content("content_part.done", "part", text_part(FINAL_TEXT)),
            item("done", 0, message("completed", &[text_part(FINAL_TEXT)])),
        ]);
    }
    events.push(json!({"type": "response.completed", "response": whole(model, calls)}));
    events
        .iter_mut()
        .enumerate()
        .for_each(|(number, event)| event["sequence_number"] = number.into());
    typed_events(events)
}
