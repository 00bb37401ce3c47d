//! OpenAI Responses.

use failshut_kernel::attribution::ModelCall;
use serde_json::{Value, json};

use super::openai_chat as chat;
use super::provider::{Events, Provider, body_at, typed_event};
use crate::peers::model::reply::{Finish, Reply, free_text, pieces};
use crate::peers::model::{request, scripted_tools};

pub const PROVIDER: Provider = Provider {
    read: |request| body_at("/responses", request),
    whole,
    events,
    frame,
    end: "",
    ..chat::PROVIDER
};

fn frame(number: usize, mut event: Value) -> Vec<u8> {
    event["sequence_number"] = number.into();
    typed_event(&event)
}

fn text_part(text: &str) -> Value {
    json!({"type": "output_text", "text": text, "annotations": []})
}

fn message(reply: &Reply, status: &str, content: &[Value]) -> Value {
    let id = format!("msg_failshut_{}", reply.number);
    json!({"type": "message", "id": id, "role": "assistant", "status": status, "content": content})
}

fn function_call(reply: &Reply, call: &ModelCall, status: &str, arguments: &str) -> Value {
    let mut item = json!({
        "type": "function_call", "id": format!("fc_{}", call.id), "call_id": call.id,
        "name": call.tool, "arguments": arguments, "status": status,
    });
    if reply.is_custom(call) {
        item["type"] = "custom_tool_call".into();
        item["input"] = free_text(arguments).into();
        item.as_object_mut().map(|item| item.remove("arguments"));
    }
    if let Some(namespace) = request::namespace_of(reply.request, &call.tool) {
        item["namespace"] = namespace.into();
    }
    if let Some(runner) = scripted_tools::runner_of(reply.request, &call.tool) {
        (item["name"], item["namespace"]) = (runner["name"].clone(), runner["namespace"].clone());
        item["input"] = scripted_tools::script(&call.tool, arguments).into();
    }
    item
}

fn ended_call(reply: &Reply, call: &ModelCall) -> Value {
    let is_last = reply.calls.last().is_some_and(|last| last.id == call.id);
    let status = if is_last { status(reply) } else { "completed" };
    function_call(reply, call, status, &call.arguments)
}

fn status(reply: &Reply) -> &'static str {
    if reply.is_stopped_early() { "incomplete" } else { "completed" }
}

fn response(reply: &Reply, status: &str, output: Vec<Value>) -> Value {
    let reason =
        if reply.finish() == Finish::Filtered { "content_filter" } else { "max_output_tokens" };
    let cause = (status == "incomplete").then(|| json!({"reason": reason}));
    let error =
        (status == "failed").then(|| json!({"code": "server_error", "message": "server error"}));
    json!({
        "id": format!("resp_failshut_{}", reply.number), "object": "response", "created_at": 0,
        "model": reply.model(), "status": status, "incomplete_details": cause, "error": error,
        "output": output, "parallel_tool_calls": !request::is_one_at_a_time(reply.request),
        "tool_choice": "auto", "tools": [],
        "usage": {
            "input_tokens": reply.tokens, "output_tokens": 1, "total_tokens": reply.tokens + 1,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    })
}

fn whole(reply: &Reply) -> Value {
    let text = reply.text.iter().map(|text| message(reply, "completed", &[text_part(text)]));
    let calls = reply.calls.iter().map(|call| ended_call(reply, call));
    response(reply, status(reply), calls.chain(text).collect())
}

fn item_event(verb: &str, index: usize, item: Value) -> Value {
    json!({"type": format!("response.output_item.{verb}"), "output_index": index, "item": item})
}

fn add_call(events: &mut Events, reply: &Reply, index: usize, call: &ModelCall) {
    let arguments = |verb: &str, key: &str, text: &str| {
        json!({
            "type": format!("response.function_call_arguments.{verb}"), "item_id": format!("fc_{}", call.id),
            "output_index": index, "name": call.tool, key: text,
        })
    };
    events.content.append(&mut events.closing);
    events.content.push(item_event("added", index, function_call(reply, call, "in_progress", "")));
    if !reply.is_custom(call) {
        events
            .content
            .extend(pieces(&call.arguments).map(|piece| arguments("delta", "delta", piece)));
        events.closing.push(arguments("done", "arguments", &call.arguments));
    }
    events.closing.push(item_event("done", index, ended_call(reply, call)));
}

fn add_text(events: &mut Events, reply: &Reply, text: &str) {
    let opened = message(reply, "in_progress", &[]);
    let part = |kind: &str, key: &str, value: Value| {
        json!({
            "type": format!("response.{kind}"), "item_id": opened["id"], "output_index": 0,
            "content_index": 0, "logprobs": [], key: value,
        })
    };
    events.content.push(item_event("added", 0, opened.clone()));
    events.content.push(part("content_part.added", "part", text_part("")));
    let delta = |piece: &str| part("output_text.delta", "delta", piece.into());
    events.content.extend(pieces(text).map(delta));
    events.closing = vec![
        part("output_text.done", "text", text.into()),
        part("content_part.done", "part", text_part(text)),
        item_event("done", 0, message(reply, "completed", &[text_part(text)])),
    ];
}

fn events(reply: &Reply) -> Events {
    let of_response =
        |verb: &str, it: Value| json!({"type": format!("response.{verb}"), "response": it});
    let mut events = Events::default();
    events.content.push(of_response("created", response(reply, "in_progress", Vec::new())));
    for (index, call) in reply.calls.iter().enumerate() {
        add_call(&mut events, reply, index, call);
    }
    reply.text.iter().for_each(|text| add_text(&mut events, reply, text));
    events.last.push(of_response(status(reply), whole(reply)));
    // The documented event is flat. The real one has `error` too, and only that makes the SDKs throw.
    let inner = json!({"type": "server_error", "code": "server_error", "message": "server error", "param": null});
    events.failure = vec![
        json!({"type": "error", "code": "server_error", "message": "server error", "param": null, "error": inner}),
        of_response("failed", response(reply, "failed", Vec::new())),
    ];
    events
}
