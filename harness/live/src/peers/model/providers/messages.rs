//! Puts another provider's conversation into the shape of OpenAI's Chat Completions.

use serde_json::{Value, json};

#[derive(Default)]
pub struct Messages {
    all: Vec<Value>,
    /// The id and the tool of each call that has no result yet.
    open: Vec<(Value, Value)>,
    calls: usize,
}

/// The members of a list, if it is one.
pub fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn function(name: &Value, schema: &Value) -> Value {
    json!({"type": "function", "function": {"name": name, "parameters": schema}})
}

impl Messages {
    pub fn add_text(&mut self, role: &str, text: &Value) {
        if text.as_str().is_some_and(|text| !text.is_empty()) {
            self.all.push(json!({"role": role, "content": text}));
        }
    }

    /// Where a provider has no ids, each call gets one by its place.
    pub fn add_call(&mut self, id: &Value, tool: &Value, arguments: &Value) {
        self.calls += 1;
        let id = if id.is_string() { id.clone() } else { format!("call-{}", self.calls).into() };
        let call = json!({"id": id, "function": {"name": tool, "arguments": arguments}});
        self.all.push(json!({"role": "assistant", "tool_calls": [call]}));
        self.open.push((id, tool.clone()));
    }

    /// Without a known id, it is for the first open call of its tool, or else for the first of any.
    pub fn add_result(&mut self, id: &Value, tool: &Value, content: &Value) {
        let open = &self.open;
        let by_tool = || open.iter().position(|(_, it)| it == tool);
        let at = open.iter().position(|(it, _)| it == id).or_else(by_tool);
        let at = at.or((!open.is_empty()).then_some(0));
        let id = at.map_or(id.clone(), |at| self.open.remove(at).0);
        let content = content.as_str().map_or_else(|| content.to_string(), Into::into);
        self.all.push(json!({"role": "tool", "tool_call_id": id, "content": content}));
    }

    pub fn mark_last_result(&mut self, is_error: bool) {
        self.all.last_mut().into_iter().for_each(|result| result["is_error"] = is_error.into());
    }

    pub fn awaits_result(&self) -> bool {
        !self.open.is_empty()
    }

    /// For a provider that takes a call with no result.
    pub fn drop_open_calls(&mut self) {
        let open = std::mem::take(&mut self.open);
        self.all.retain(|message| open.iter().all(|(id, _)| message["tool_calls"][0]["id"] != *id));
    }

    pub fn finish(self) -> Value {
        self.all.into()
    }
}
