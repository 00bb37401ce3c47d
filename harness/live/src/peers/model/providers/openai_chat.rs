//! OpenAI Chat Completions.

use failshut_kernel::attribution::ModelCall;
use failshut_kernel::http::Response;
use serde_json::{Value, json};

use super::provider::{Events, Provider, SERVER_SENT_EVENTS, body_at};
use crate::peers::model::reply::{Finish, Reply, free_text, pieces};

pub const PROVIDER: Provider = Provider {
    read: |request| body_at("/chat/completions", request),
    flaw: super::flaws::of_chat,
    whole,
    events,
    frame: |_, event| format!("data: {event}\n\n").into(),
    stream_type: SERVER_SENT_EVENTS,
    end: "data: [DONE]\n\n",
    keep_alive: ": keep-alive\n\n",
    error: |status, message| Response::json(status, error(status, message).to_string()),
    is_strict: |tool| tool["strict"] == true,
    has_ids: true,
};

fn error(status: u16, message: &str) -> Value {
    let (kind, code) = match status {
        429 => ("requests", Some("rate_limit_exceeded")),
        400..500 => ("invalid_request_error", None),
        _ => ("server_error", None),
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}

fn envelope(reply: &Reply, object: &str, choices: &[Value]) -> Value {
    let id = format!("chatcmpl-failshut-{}", reply.number);
    json!({
        "id": id, "object": object, "created": 0, "model": reply.model(), "choices": choices,
        "system_fingerprint": "fp_failshut",
    })
}

fn with_usage(reply: &Reply, mut envelope: Value) -> Value {
    envelope["usage"] = json!({"prompt_tokens": reply.tokens, "completion_tokens": 1, "total_tokens": reply.tokens + 1});
    envelope
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish() {
        Finish::OutOfTokens => "length",
        Finish::Filtered => "content_filter",
        Finish::Text => "stop",
        Finish::Calls => "tool_calls",
    }
}

fn tool_call(reply: &Reply, call: &ModelCall, arguments: &str) -> Value {
    if reply.is_custom(call) {
        let custom = json!({"name": call.tool, "input": free_text(&call.arguments)});
        return json!({"id": call.id, "type": "custom", "custom": custom});
    }
    json!({"id": call.id, "type": "function", "function": {"name": call.tool, "arguments": arguments}})
}

fn whole(reply: &Reply) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if !reply.calls.is_empty() {
        message["tool_calls"] =
            reply.calls.iter().map(|it| tool_call(reply, it, &it.arguments)).collect();
    }
    let choice = json!({"index": 0, "message": message, "finish_reason": finish_reason(reply)});
    with_usage(reply, envelope(reply, "chat.completion", &[choice]))
}

fn deltas(reply: &Reply) -> Vec<Value> {
    let mut deltas = vec![json!({"role": "assistant", "content": reply.text.as_ref().map(|_| "")})];
    deltas.extend(reply.text.iter().flat_map(|text| pieces(text)).map(|it| json!({"content": it})));
    for (index, call) in reply.calls.iter().enumerate() {
        let mut opening = tool_call(reply, call, "");
        opening["index"] = index.into();
        let arguments = pieces(if reply.is_custom(call) { "" } else { &call.arguments })
            .map(|it| json!({"index": index, "function": {"arguments": it}}));
        deltas.extend([opening].into_iter().chain(arguments).map(|it| json!({"tool_calls": [it]})));
    }
    deltas
}

fn events(reply: &Reply) -> Events {
    let chunk = |choices: &[Value]| envelope(reply, "chat.completion.chunk", choices);
    let of = |delta, reason: Option<&str>| {
        chunk(&[json!({"index": 0, "delta": delta, "finish_reason": reason})])
    };
    let wants_usage = reply.request["stream_options"]["include_usage"] == true;
    let usage = wants_usage.then(|| with_usage(reply, chunk(&[])));
    Events {
        content: deltas(reply).into_iter().map(|delta| of(delta, None)).collect(),
        closing: Vec::new(),
        last: [of(json!({}), Some(finish_reason(reply)))].into_iter().chain(usage).collect(),
        failure: vec![error(500, "server error")],
    }
}
