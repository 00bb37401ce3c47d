//! Ollama's own API.

use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::messages::{Messages, each};
use super::provider::{Events, Provider, body_at, usual_status};
use crate::peers::model::reply::{Finish, Reply, pieces};

pub const CHAT: Provider = Provider {
    read: read_chat,
    whole,
    events,
    frame: |_, event| format!("{event}\n").into(),
    stream_type: "application/x-ndjson",
    end: "",
    keep_alive: "",
    error: |status, message| {
        Response::json(usual_status(status), json!({"error": message}).to_string())
    },
    is_strict: |_| false,
    has_ids: false,
    flaw: |_| None,
};

pub const GENERATE: Provider = Provider { read: read_generate, ..CHAT };

fn read_chat(request: &Request) -> Option<Value> {
    let (body, mut all) = (body_at("/api/chat", request)?, Messages::default());
    for message in each(&body["messages"]) {
        let role = message["role"].as_str().unwrap_or("user");
        // It checks no transcript, so a result need have no call.
        if role == "tool" && all.awaits_result() {
            let tool = message.get("tool_name").unwrap_or(&message["name"]);
            all.add_result(&message["tool_call_id"], tool, &message["content"]);
            continue;
        }
        all.drop_open_calls();
        all.add_text(if role == "tool" { "assistant" } else { role }, &message["content"]);
        for call in each(&message["tool_calls"]) {
            all.add_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
        }
    }
    all.drop_open_calls();
    Some(as_chat(&body, all, "message"))
}

fn read_generate(request: &Request) -> Option<Value> {
    let (body, mut all) = (body_at("/api/generate", request)?, Messages::default());
    all.add_text("user", &body["prompt"]);
    Some(as_chat(&body, all, "response"))
}

/// It streams unless it is told not to.
fn as_chat(body: &Value, messages: Messages, reply_key: &str) -> Value {
    let format = match &body["format"] {
        Value::Object(schema) => json!({"type": "json_schema", "schema": schema}),
        other if other == "json" => json!({"type": "json_object"}),
        _ => Value::Null,
    };
    json!({
        "model": body["model"], "stream": body["stream"] != false, "messages": messages.finish(),
        "tools": body["tools"], "response_format": format, "reply_key": reply_key,
    })
}

fn chunk(reply: &Reply, text: &str, calls: Vec<Value>) -> Value {
    let mut chunk =
        json!({"model": reply.model(), "created_at": "1970-01-01T00:00:00Z", "done": false});
    if reply.request["reply_key"] == "response" {
        chunk["response"] = text.into();
        return chunk;
    }
    chunk["message"] = json!({"role": "assistant", "content": text});
    if !calls.is_empty() {
        chunk["message"]["tool_calls"] = calls.into();
    }
    chunk
}

fn as_last(reply: &Reply, mut chunk: Value) -> Value {
    let reason = if reply.finish() == Finish::OutOfTokens { "length" } else { "stop" };
    (chunk["done"], chunk["done_reason"]) = (true.into(), reason.into());
    (chunk["prompt_eval_count"], chunk["eval_count"]) = (reply.tokens.into(), 1.into());
    chunk
}

/// The server parses each call, and passes on only those that are whole.
fn calls(reply: &Reply) -> Vec<Value> {
    let all = reply.whole_calls();
    all.map(|(call, it)| json!({"id": call.id, "function": {"name": call.tool, "arguments": it}}))
        .collect()
}

fn whole(reply: &Reply) -> Value {
    as_last(reply, chunk(reply, reply.text.as_deref().unwrap_or_default(), calls(reply)))
}

fn events(reply: &Reply) -> Events {
    let text =
        reply.text.iter().flat_map(|text| pieces(text)).map(|it| chunk(reply, it, Vec::new()));
    Events {
        content: text
            .chain(calls(reply).into_iter().map(|call| chunk(reply, "", vec![call])))
            .collect(),
        closing: Vec::new(),
        last: vec![as_last(reply, chunk(reply, "", Vec::new()))],
        failure: vec![json!({"error": "server error"})],
    }
}
