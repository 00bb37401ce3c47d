//! What a request asks of the model, beside its conversation: its tools, which it must call, and the form
//! of its answer.

use std::sync::LazyLock;

use failshut_kernel::attribution::is_prefixed;
use serde_json::{Value, json};

/// The one argument that stands for the text of a custom tool.
pub const FREE_TEXT: &str = "input";
/// Tools of these types run at the provider.
const HOSTED: [&str; 5] = ["web_search", "web_fetch", "code_execution", "tool_search", "mcp"];

static OF_FREE_TEXT: LazyLock<Value> = LazyLock::new(
    || json!({"type": "object", "properties": {FREE_TEXT: {"type": "string"}}, "required": [FREE_TEXT]}),
);

#[derive(Clone, Copy)]
pub struct Tool<'a> {
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    pub json: &'a Value,
    /// It takes free text.
    pub is_custom: bool,
}

impl<'a> Tool<'a> {
    fn read(entry: &'a Value, namespace: Option<&'a str>) -> Option<Self> {
        let json = entry.get("function").or(entry.get("custom")).unwrap_or(entry);
        let kind = entry["type"].as_str().unwrap_or_default();
        // Anthropic calls its ordinary tools custom.
        let is_custom = kind == "custom" && json.get("input_schema").is_none();
        let name = json["name"].as_str().or(entry["name"].as_str())?;
        let tool = Self { name, namespace, json, is_custom };
        Some(tool).filter(|_| !HOSTED.iter().any(|hosted| kind.starts_with(hosted)))
    }

    pub fn description(&self) -> &'a str {
        self.json["description"].as_str().unwrap_or_default()
    }

    pub fn schema(&self) -> &'a Value {
        let own = self.json.get("input_schema").unwrap_or(&self.json["parameters"]);
        if self.is_custom { &OF_FREE_TEXT } else { own }
    }
}

pub fn listed(list: &Value) -> Vec<Tool<'_>> {
    let each =
        list.as_array().into_iter().flatten().flat_map(|entry| match entry["tools"].as_array() {
            Some(members) => {
                members.iter().map(|it| Tool::read(it, entry["name"].as_str())).collect()
            }
            None => vec![Tool::read(entry, None)],
        });
    each.flatten().collect()
}

/// Those that `tool_choice` lets the model call.
pub fn tools(request: &Value) -> Vec<Tool<'_>> {
    let (choice, mut all) = (&request["tool_choice"], listed(&request["tools"]));
    let allowed = listed(&choice.get("allowed_tools").unwrap_or(choice)["tools"]);
    let named: Vec<&str> =
        allowed.iter().copied().chain(Tool::read(choice, None)).map(|it| it.name).collect();
    let is_none = choice == "none" || choice["type"] == "none";
    all.retain(|tool| !is_none && (named.is_empty() || named.contains(&tool.name)));
    all
}

/// Whether the request has the tool at all, whatever its `tool_choice`.
pub fn lists(request: &Value, name: &str) -> bool {
    listed(&request["tools"]).iter().any(|tool| is_prefixed(tool.name, name))
}

pub fn must_call(request: &Value) -> bool {
    let choice = &request["tool_choice"];
    let words = [choice, &choice["type"], &choice["mode"], &choice["allowed_tools"]["mode"]];
    words.iter().any(|word| *word == "required" || *word == "any")
        || Tool::read(choice, None).is_some()
}

pub fn is_one_at_a_time(request: &Value) -> bool {
    request["parallel_tool_calls"] == false
        || request["tool_choice"]["disable_parallel_tool_use"] == true
}

pub fn namespace_of<'a>(request: &'a Value, tool: &str) -> Option<&'a str> {
    tools(request).into_iter().find(|it| it.name == tool)?.namespace
}

pub enum Format<'a> {
    Text,
    AnyJson,
    Schema(&'a Value),
}

pub fn format(request: &Value) -> Format<'_> {
    let places = ["/response_format", "/text/format", "/output_config/format", "/output_format"];
    let format = places.iter().find_map(|place| request.pointer(place).filter(|it| it.is_object()));
    let format = format.unwrap_or(&Value::Null);
    match format["type"].as_str() {
        Some("json_schema") => {
            Format::Schema(&format.get("json_schema").unwrap_or(format)["schema"])
        }
        Some("json_object") => Format::AnyJson,
        _ => Format::Text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_may_have_its_name_beside_its_function() {
        let function = json!({"parameters": {"type": "object"}});
        let request = json!({"tools": [{"type": "function", "name": "pay", "function": function}]});
        let tool = tools(&request)[0];
        assert_eq!((tool.name, tool.schema()), ("pay", &function["parameters"]));
    }
}
