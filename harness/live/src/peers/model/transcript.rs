//! Reads the conversation out of a request. The three formats use no key in two ways, so one reader
//! serves them all.

use failshut_kernel::attribution::{Arguments, Transcript};
use failshut_kernel::ids::Name;
use serde_json::Value;

/// The keys under which a message has what the model reads.
const TEXT_KEYS: [&str; 3] = ["content", "text", "output"];

/// The id of a call of a tool that is no longer on offer. It is none of the scenario's.
pub const WITHDRAWN_ID: &str = "call_failshut_withdrawn";

#[derive(Default)]
pub struct Conversation {
    pub transcript: Transcript,
    /// The tool of each call that it had.
    pub tools: Vec<String>,
    /// What the user said first.
    pub opening: String,
    pub last_result: Option<String>,
}

impl Conversation {
    /// `earlier` are the items that the provider has kept for this request.
    pub fn read(request: &Value, earlier: &[Value]) -> Self {
        let mut said = Self::default();
        let sent = ["system", "instructions", "messages", "input"].map(|key| &request[key]);
        earlier.iter().chain(sent).for_each(|part| said.add(part));
        said.transcript.apart = results_apart(&request["messages"]);
        if let Some(text) = request["input"].as_str().filter(|_| said.opening.is_empty()) {
            said.opening = text.into();
        }
        said
    }

    /// Leaves the calls of these tools out of the transcript, with their results.
    pub fn set_aside(&mut self, tools: &[Name]) {
        let Transcript { calls, results, apart, .. } = &mut self.transcript;
        let theirs =
            calls.iter().zip(&self.tools).filter(|(_, tool)| tools.iter().any(|it| it == *tool));
        let ids: Vec<String> =
            theirs.map(|((id, _), _)| id.clone()).chain([WITHDRAWN_ID.into()]).collect();
        calls.retain(|(id, _)| !ids.contains(id));
        results.retain(|(id, _)| !ids.contains(id));
        apart.retain(|id| !ids.contains(id));
    }

    fn add(&mut self, part: &Value) {
        match part {
            Value::String(text) => self.transcript.texts.push(text.clone()),
            Value::Array(parts) => parts.iter().for_each(|part| self.add(part)),
            Value::Object(_) => self.add_item(part),
            _ => {}
        }
    }

    fn add_item(&mut self, item: &Value) {
        for (call, body) in calls_in(item) {
            let given = body.get("arguments").unwrap_or(&body["input"]);
            self.transcript.calls.push((id(call), arguments(given)));
            self.tools.push(id(&body["name"]));
        }

        let from = self.transcript.texts.len();
        TEXT_KEYS.iter().for_each(|key| self.add(&item[key]));
        let text = || self.transcript.texts[from..].concat();
        if let Some(call) = result_id(item) {
            let (text, mark) = (text(), if item["is_error"] == true { "error: " } else { "" });
            self.transcript.results.push((id(call), format!("{mark}{text}")));
            self.last_result = Some(text);
        } else if item["role"] == "user" && self.opening.is_empty() {
            self.opening = text();
        }
    }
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

/// The id of each, and what holds its name and its arguments.
fn calls_in(part: &Value) -> Vec<(&Value, &Value)> {
    match part["type"].as_str() {
        Some("function_call" | "custom_tool_call") => vec![(&part["call_id"], part)],
        Some("tool_use") => vec![(&part["id"], part)],
        _ => {
            let calls = part["tool_calls"].as_array().into_iter().flatten();
            calls.map(|it| (&it["id"], it.get("custom").unwrap_or(&it["function"]))).collect()
        }
    }
}

fn result_id(part: &Value) -> Option<&Value> {
    match part["type"].as_str() {
        Some("function_call_output" | "custom_tool_call_output") => Some(&part["call_id"]),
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
