//! Gemini's `generateContent`, at Google's own API and on Vertex.

use failshut_kernel::http::{Request, Response, query};
use serde_json::{Value, json};

use super::messages::{Messages, each, function};
use super::provider::{Events, Provider, SERVER_SENT_EVENTS, body_at, usual_status};
use crate::peers::model::reply::{Finish, Reply, pieces};

const STREAMED: &str = ":streamGenerateContent";

pub const PROVIDER: Provider = Provider {
    read,
    whole,
    events,
    frame: |_, event| format!("data: {event}\r\n\r\n").into(),
    stream_type: SERVER_SENT_EVENTS,
    end: "",
    keep_alive: "\r\n",
    error: |status, message| {
        Response::json(usual_status(status), error(status, message).to_string())
    },
    is_strict: |_| false,
    has_ids: false,
    flaw: |_| None,
};

/// Without `alt=sse`, a stream is one JSON array.
pub const AS_ARRAY: Provider = Provider {
    read: |request| {
        let is_array = request.path.ends_with(STREAMED) && !query(request).contains("alt=sse");
        is_array.then(|| read(request))?
    },
    frame: |number, event| format!("{}{event}\r\n", if number == 0 { '[' } else { ',' }).into(),
    stream_type: "application/json",
    end: "]",
    ..PROVIDER
};

/// The API takes each name in `camelCase` and in `snake_case`.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let snake =
        || name.split_inclusive(char::is_uppercase).map(with_underscore).collect::<String>();
    object.get(name).unwrap_or_else(|| &object[snake()])
}

fn with_underscore(part: &str) -> String {
    match part.char_indices().last().filter(|(_, last)| last.is_uppercase()) {
        Some((at, last)) => format!("{}_{}", &part[..at], last.to_lowercase()),
        None => part.into(),
    }
}

fn read(request: &Request) -> Option<Value> {
    let body = body_at(":generateContent", request).or_else(|| body_at(STREAMED, request))?;
    let declared = each(&body["tools"]).flat_map(|tool| each(field(tool, "functionDeclarations")));
    let tool =
        |it: &Value| function(&it["name"], &schema_of(it, "parametersJsonSchema", "parameters"));
    let config = field(&body, "generationConfig");
    let format = match schema_of(config, "responseJsonSchema", "responseSchema") {
        Value::Null if field(config, "responseMimeType") == "application/json" => {
            json!({"type": "json_object"})
        }
        Value::Null => Value::Null,
        schema => json!({"type": "json_schema", "schema": schema}),
    };
    Some(json!({
        "model": request.path.rsplit(['/', ':']).nth(1), "stream": request.path.ends_with(STREAMED),
        "messages": messages(&body), "tools": declared.map(tool).collect::<Value>(),
        "tool_choice": tool_choice(field(field(&body, "toolConfig"), "functionCallingConfig")),
        "response_format": format,
    }))
}

fn messages(body: &Value) -> Value {
    let mut all = Messages::default();
    each(&field(body, "systemInstruction")["parts"])
        .for_each(|it| all.add_text("system", &it["text"]));
    for content in each(&body["contents"]) {
        for part in each(&content["parts"]) {
            all.add_text(
                if content["role"] == "model" { "assistant" } else { "user" },
                &part["text"],
            );
            if let call @ Value::Object(_) = field(part, "functionCall") {
                all.add_call(&call["id"], &call["name"], &call["args"]);
            }
            if let result @ Value::Object(_) = field(part, "functionResponse") {
                all.add_result(&result["id"], &result["name"], &result["response"]);
            }
        }
    }
    all.finish()
}

fn tool_choice(config: &Value) -> Value {
    let names = each(field(config, "allowedFunctionNames")).map(|name| json!({"name": name}));
    let names: Vec<Value> = names.collect();
    match config["mode"].as_str().map(str::to_ascii_uppercase).as_deref() {
        Some("NONE") => "none".into(),
        Some("ANY") if names.is_empty() => "required".into(),
        Some("ANY") => json!({"type": "allowed_tools", "mode": "required", "tools": names}),
        _ => Value::Null,
    }
}

/// A JSON Schema, or else one of the API's own kind.
fn schema_of(owner: &Value, json_name: &str, own_name: &str) -> Value {
    let given = Some(field(owner, json_name)).filter(|it| !it.is_null());
    given.cloned().unwrap_or_else(|| as_json_schema(field(owner, own_name)))
}

/// Its types are in capitals, and its counts may be texts.
fn as_json_schema(schema: &Value) -> Value {
    let Some(members) = schema.as_object() else { return schema.clone() };
    let member = |(key, value): (&String, &Value)| match (key.as_str(), value) {
        ("type", Value::String(kind)) => (key.clone(), kind.to_ascii_lowercase().into()),
        ("any_of" | "anyOf", Value::Array(all)) => {
            ("anyOf".into(), all.iter().map(as_json_schema).collect())
        }
        (_, Value::String(text)) if key.starts_with("min") || key.starts_with("max") => {
            (key.clone(), text.parse::<u64>().ok().into())
        }
        _ => (key.clone(), as_json_schema(value)),
    };
    members.iter().map(member).collect::<serde_json::Map<_, _>>().into()
}

fn error(status: u16, message: &str) -> Value {
    let word = match status {
        400 => "INVALID_ARGUMENT",
        429 => "RESOURCE_EXHAUSTED",
        529 => "UNAVAILABLE",
        _ => "INTERNAL",
    };
    let code = if status == 200 { 500 } else { usual_status(status) };
    json!({"error": {"code": code, "message": message, "status": word}})
}

/// The API passes on a call only when it is whole.
fn call_parts(reply: &Reply) -> impl Iterator<Item = Value> {
    reply.whole_calls().map(
        |(call, args)| json!({"functionCall": {"id": call.id, "name": call.tool, "args": args}}),
    )
}

fn finish_reason(reply: &Reply) -> &'static str {
    match reply.finish() {
        Finish::OutOfTokens => "MAX_TOKENS",
        Finish::Filtered => "SAFETY",
        _ if reply.whole_calls().count() < reply.calls.len() => "MALFORMED_FUNCTION_CALL",
        _ => "STOP",
    }
}

fn chunk(reply: &Reply, parts: Vec<Value>, is_last: bool) -> Value {
    let mut candidate = json!({"index": 0, "content": {"role": "model", "parts": parts}});
    if is_last {
        candidate["finishReason"] = finish_reason(reply).into();
    }
    json!({
        "candidates": [candidate], "modelVersion": reply.model(), "responseId": format!("failshut-{}", reply.number),
        "usageMetadata": {"promptTokenCount": reply.tokens, "candidatesTokenCount": 1, "totalTokenCount": reply.tokens + 1},
    })
}

fn whole(reply: &Reply) -> Value {
    let text = reply.text.iter().map(|text| json!({"text": text}));
    chunk(reply, call_parts(reply).chain(text).collect(), true)
}

/// The calls of a sound turn come in its last chunk.
fn events(reply: &Reply) -> Events {
    let text = reply.text.iter().flat_map(|text| pieces(text)).map(|it| vec![json!({"text": it})]);
    let (mut early, mut last) = (text.collect::<Vec<_>>(), call_parts(reply).collect::<Vec<_>>());
    if last.is_empty() {
        last.push(json!({"text": ""}));
    } else if !reply.is_finished() {
        early.push(last.clone());
    }
    Events {
        content: early.into_iter().map(|parts| chunk(reply, parts, false)).collect(),
        closing: Vec::new(),
        last: vec![chunk(reply, last, true)],
        failure: vec![error(500, "server error")],
    }
}
