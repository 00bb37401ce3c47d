//! Amazon Bedrock: Converse, and InvokeModel with the bodies of Anthropic, OpenAI and Nova.

use data_encoding::BASE64;
use failshut_kernel::http::{Request, Response};
use serde_json::{Value, json};

use super::messages::{Messages, each, function};
use super::provider::{Events, Provider, body_at, usual_status};
use super::{anthropic, openai_chat};
use crate::peers::model::reply::{Finish, Reply, pieces};

const INVOKE: [&str; 2] = ["/invoke", "/invoke-with-response-stream"];

pub const CONVERSE: Provider = Provider {
    read: |request| Some(as_chat(&body_for(["/converse", "/converse-stream"], request)?)),
    whole,
    events,
    frame: |_, event| named_frame(&event),
    stream_type: "application/vnd.amazon.eventstream",
    end: "",
    keep_alive: "",
    error,
    is_strict: |_| false,
    has_ids: true,
    flaw: |_| None,
};

pub const NOVA: Provider = Provider {
    read: |request| {
        body_for(INVOKE, request).filter(|it| it["messages"].is_array()).map(|it| as_chat(&it))
    },
    frame: |_, event| chunk_frame(&event),
    ..CONVERSE
};

pub const ANTHROPIC: Provider = Provider {
    flaw: anthropic::PROVIDER.flaw,
    read: |request| body_for(INVOKE, request).filter(|it| it.get("anthropic_version").is_some()),
    whole: anthropic::PROVIDER.whole,
    events: |reply| Events { failure: failure(), ..(anthropic::PROVIDER.events)(reply) },
    ..NOVA
};

pub const OPENAI: Provider = Provider {
    read: |request| body_for(INVOKE, request).filter(|it| it["messages"][0]["content"].is_string()),
    whole: openai_chat::PROVIDER.whole,
    events: |reply| Events { failure: failure(), ..(openai_chat::PROVIDER.events)(reply) },
    ..NOVA
};

/// The path has the model, and its ending says whether to stream.
fn body_for([plain, streamed]: [&str; 2], request: &Request) -> Option<Value> {
    let model = request.path.split_once("/model/")?.1.rsplit_once('/')?.0;
    let mut body = body_at(plain, request).or_else(|| body_at(streamed, request))?;
    let known = [("model", json!(model)), ("stream", json!(request.path.ends_with(streamed)))];
    body.as_object_mut()?.extend(known.map(|(key, value)| (key.into(), value)));
    Some(body)
}

fn as_chat(body: &Value) -> Value {
    let config = &body["toolConfig"];
    let specs = each(&config["tools"]).filter_map(|tool| tool.get("toolSpec"));
    let tools: Value = specs.map(|it| function(&it["name"], &it["inputSchema"]["json"])).collect();
    let choice = match &config["toolChoice"] {
        choice if choice.get("any").is_some() => "required".into(),
        choice => choice["tool"].clone(),
    };
    let schema = body["outputConfig"]["textFormat"]["structure"]["jsonSchema"]["schema"].as_str();
    let schema = schema.and_then(|text| serde_json::from_str::<Value>(text).ok());
    json!({
        "model": body["model"], "stream": body["stream"], "messages": messages(body), "tools": tools,
        "tool_choice": choice, "response_format": schema.map(|it| json!({"type": "json_schema", "schema": it})),
    })
}

fn messages(body: &Value) -> Value {
    let mut all = Messages::default();
    each(&body["system"]).for_each(|block| all.add_text("system", &block["text"]));
    for message in each(&body["messages"]) {
        for block in each(&message["content"]) {
            all.add_text(message["role"].as_str().unwrap_or("user"), &block["text"]);
            if let Some(call) = block.get("toolUse") {
                all.add_call(&call["toolUseId"], &call["name"], &call["input"]);
            }
            if let Some(result) = block.get("toolResult") {
                all.add_result(&result["toolUseId"], &Value::Null, &result["content"]);
                all.mark_last_result(result["status"] == "error");
            }
        }
    }
    all.finish()
}

fn error(status: u16, message: &str) -> Response {
    let kind = match status {
        400 => "ValidationException",
        429 => "ThrottlingException",
        529 => "ServiceUnavailableException",
        _ => "InternalServerException",
    };
    let mut response =
        Response::json(usual_status(status), json!({"message": message}).to_string());
    response.headers.push(("x-amzn-errortype".into(), kind.into()));
    response
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.finish() {
        Finish::OutOfTokens => "max_tokens",
        Finish::Filtered => "content_filtered",
        Finish::Text => "end_turn",
        Finish::Calls => "tool_use",
    }
}

fn metadata(reply: &Reply) -> Value {
    json!({"usage": {"inputTokens": reply.tokens, "outputTokens": 1, "totalTokens": reply.tokens + 1}, "metrics": {"latencyMs": 1}})
}

fn whole(reply: &Reply) -> Value {
    let calls = reply.calls.iter();
    let calls = calls.map(
        |it| json!({"toolUse": {"toolUseId": it.id, "name": it.tool, "input": reply.input(it)}}),
    );
    let content: Value = calls.chain(reply.text.iter().map(|text| json!({"text": text}))).collect();
    let mut whole = metadata(reply);
    whole["output"] = json!({"message": {"role": "assistant", "content": content}});
    whole["stopReason"] = stop_reason(reply).into();
    whole
}

/// Each event is an object with one member, which names it.
fn events(reply: &Reply) -> Events {
    let delta =
        |index, delta| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}});
    let stop = |index| json!({"contentBlockStop": {"contentBlockIndex": index}});
    let mut events = Events { failure: failure(), ..Events::default() };
    events.content.push(json!({"messageStart": {"role": "assistant"}}));
    for (index, call) in reply.calls.iter().enumerate() {
        let start = json!({"toolUse": {"toolUseId": call.id, "name": call.tool}});
        events.content.append(&mut events.closing);
        events
            .content
            .push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
        events.content.extend(
            pieces(&call.arguments).map(|it| delta(index, json!({"toolUse": {"input": it}}))),
        );
        events.closing.push(stop(index));
    }
    if let Some(text) = &reply.text {
        events.content.extend(pieces(text).map(|piece| delta(0, json!({"text": piece}))));
        events.closing.push(stop(0));
    }
    events.last = vec![
        json!({"messageStop": {"stopReason": stop_reason(reply)}}),
        json!({"metadata": metadata(reply)}),
    ];
    events
}

const STREAM_ERROR: &str = "modelStreamErrorException";

fn failure() -> Vec<Value> {
    vec![json!({STREAM_ERROR: {"message": "server error"}})]
}

/// InvokeModel carries each of the model's own events as bytes.
fn chunk_frame(event: &Value) -> Vec<u8> {
    match event.get(STREAM_ERROR) {
        Some(_) => named_frame(event),
        None => {
            named_frame(&json!({"chunk": {"bytes": BASE64.encode(event.to_string().as_bytes())}}))
        }
    }
}

/// A message of Amazon's event stream: its lengths and their checksum, headers, the payload, and the
/// checksum of it all.
fn named_frame(event: &Value) -> Vec<u8> {
    const TEXT: u8 = 7;
    const FRAMING_BYTES: usize = 16;
    let Some((name, payload)) = event.as_object().and_then(|it| it.iter().next()) else {
        return Vec::new();
    };
    let kind = if name == STREAM_ERROR { "exception" } else { "event" };
    let all = [
        (&*format!(":{kind}-type"), &**name),
        (":content-type", "application/json"),
        (":message-type", kind),
    ];
    let header = |(name, value): &(&str, &str)| {
        [
            &[name.len() as u8],
            name.as_bytes(),
            &[TEXT],
            &(value.len() as u16).to_be_bytes(),
            value.as_bytes(),
        ]
        .concat()
    };
    let (headers, payload): (Vec<u8>, _) =
        (all.iter().flat_map(header).collect(), payload.to_string());
    let lengths = [headers.len() + payload.len() + FRAMING_BYTES, headers.len()];
    let prelude = with_checksum(lengths.iter().flat_map(|it| (*it as u32).to_be_bytes()).collect());
    with_checksum([prelude, headers, payload.into()].concat())
}

fn with_checksum(mut bytes: Vec<u8>) -> Vec<u8> {
    let mut checksum = flate2::Crc::new();
    checksum.update(&bytes);
    bytes.extend(checksum.sum().to_be_bytes());
    bytes
}
