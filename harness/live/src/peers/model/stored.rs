//! What a provider keeps between requests: OpenAI's responses and conversations, and Anthropic's threads.

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Stored {
    numbers: usize,
    /// By a response's id, all that led to it, and its output.
    responses: BTreeMap<String, Vec<Value>>,
    pub conversations: BTreeMap<String, Vec<Value>>,
    /// Every item of output, whether or not its response reached its end.
    outputs: Vec<Value>,
}

impl Stored {
    /// For an id that nothing else has.
    pub fn next_number(&mut self) -> usize {
        self.numbers += 1;
        self.numbers
    }

    /// The items that the request builds on, or only refers to.
    pub fn earlier(&self, request: &Value) -> Vec<Value> {
        let previous = request["previous_response_id"]
            .as_str()
            .or(request["thread"]["previous_message_id"].as_str());
        let previous = previous.and_then(|id| self.responses.get(id));
        let conversation = conversation_of(request).and_then(|id| self.conversations.get(id));
        let mut items = previous.or(conversation).cloned().unwrap_or_default();
        let left_out: Vec<Value> =
            input(request).iter().filter_map(|it| self.meant_by(request, it, &items)).collect();
        items.extend(left_out);
        items
    }

    fn meant_by(&self, request: &Value, item: &Value, known: &[Value]) -> Option<Value> {
        let find = |key: &str| self.outputs.iter().find(|output| output[key] == item[key]).cloned();
        let has_call = |items: &[Value]| {
            items.iter().any(|it| it["type"] == "function_call" && it["call_id"] == item["call_id"])
        };
        match item["type"].as_str() {
            Some("item_reference") => find("id"),
            // A response that was cut on its way may well have been stored whole.
            Some("function_call_output")
                if conversation_of(request).is_some()
                    && !has_call(known)
                    && !has_call(&input(request)) =>
            {
                find("call_id")
            }
            _ => None,
        }
    }

    pub fn keep(&mut self, request: &Value, response: &Value, is_finished: bool) {
        if let Some(id) = response["id"].as_str().filter(|_| request["thread"].is_object()) {
            let sent = request["messages"].as_array().cloned().unwrap_or_default();
            self.responses
                .insert(id.into(), [self.earlier(request), sent, vec![response.clone()]].concat());
        }
        let (Some(id), Some(output)) = (response["id"].as_str(), response["output"].as_array())
        else {
            return;
        };
        let all = [self.earlier(request), self.with_ids(input(request)), output.clone()].concat();
        self.outputs.extend_from_slice(output);
        if let Some(conversation) = conversation_of(request).filter(|_| is_finished) {
            self.conversations.insert(conversation.into(), all.clone());
        }
        self.responses.insert(id.into(), all);
    }

    /// The items as a provider lists them.
    pub fn with_ids(&mut self, mut items: Vec<Value>) -> Vec<Value> {
        for item in items.iter_mut().filter_map(Value::as_object_mut) {
            item.entry("id")
                .or_insert_with(|| format!("item_failshut_{}", self.next_number()).into());
            item.entry("type").or_insert("message".into());
        }
        items
    }
}

fn conversation_of(request: &Value) -> Option<&str> {
    let conversation = &request["conversation"];
    conversation.as_str().or(conversation["id"].as_str())
}

fn input(request: &Value) -> Vec<Value> {
    match &request["input"] {
        Value::Array(items) => items.clone(),
        Value::String(text) => vec![json!({"role": "user", "content": text})],
        _ => Vec::new(),
    }
}
