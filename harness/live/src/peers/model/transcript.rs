//! Reads the conversation out of a request. The three formats use no key in two ways, so one reader
//! serves them all.

use failshut_kernel::attribution::{Arguments, Transcript};
use serde_json::Value;

/// The keys under which a message has what the model reads.
const TEXT_KEYS: [&str; 3] = ["content", "text", "output"];

/// `earlier` are the items that the provider has kept for this request.
pub fn read(request: &Value, earlier: &[Value]) -> Transcript {
    let mut transcript = Transcript::default();
    let sent = ["system", "instructions", "messages", "input"].map(|key| &request[key]);
    earlier.iter().chain(sent).for_each(|part| add(&mut transcript, part));
    transcript.apart = results_apart(&request["messages"]);
    transcript
}

/// Chat Completions and Messages take a result only straight after its call. Responses take it anywhere.
fn results_apart(messages: &Value) -> Vec<String> {
    let (mut apart, mut is_interrupted) = (Vec::new(), false);
    for message in messages.as_array().into_iter().flatten() {
        if message["role"] == "assistant" {
            is_interrupted = false;
            continue;
        }
        let blocks = message["content"].as_array().filter(|_| message["role"] != "tool");
        for part in blocks.map_or(std::slice::from_ref(message), Vec::as_slice) {
            match result_id(part) {
                Some(call) if is_interrupted => apart.push(id(call)),
                Some(_) => {}
                None => is_interrupted = true,
            }
        }
    }
    apart
}

fn add(transcript: &mut Transcript, part: &Value) {
    match part {
        Value::String(text) => transcript.texts.push(text.clone()),
        Value::Array(parts) => parts.iter().for_each(|part| add(transcript, part)),
        Value::Object(_) => {
            transcript.calls.extend(calls_in(part));
            transcript.results.extend(result_id(part).map(id));
            TEXT_KEYS.iter().for_each(|key| add(transcript, &part[key]));
        }
        _ => {}
    }
}

fn calls_in(part: &Value) -> Vec<(String, Arguments)> {
    match part["type"].as_str() {
        Some("function_call") => vec![(id(&part["call_id"]), arguments(&part["arguments"]))],
        Some("tool_use") => vec![(id(&part["id"]), arguments(&part["input"]))],
        _ => {
            let calls = part["tool_calls"].as_array().into_iter().flatten();
            calls.map(|it| (id(&it["id"]), arguments(&it["function"]["arguments"]))).collect()
        }
    }
}

fn result_id(part: &Value) -> Option<&Value> {
    match part["type"].as_str() {
        Some("function_call_output") => Some(&part["call_id"]),
        Some("tool_result") => Some(&part["tool_use_id"]),
        _ => (part["role"] == "tool").then(|| &part["tool_call_id"]),
    }
}

fn id(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn arguments(value: &Value) -> Arguments {
    match value {
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.as_object().cloned().unwrap_or_default(),
    }
}
