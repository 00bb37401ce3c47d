//! For an agent whose model calls its tools from JavaScript. One tool runs the script, and declares the
//! others in its description. The rest of the model sees those as ordinary tools.

use std::sync::LazyLock;

use failshut_kernel::attribution::Arguments;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::request;
use crate::peers::regex;

/// The member of a declared tool that has the name and the namespace of the tool which runs the script.
const RUNNER: &str = "failshut_runner";

static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)declare const tools: \{ (\w+)\((.*?)\): Promise<"));
static MEMBER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^  (\w+)(\??): (string|number|boolean|Array<string>);"));
static SCRIPT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?s)^text\(await tools\.(\w+)\((.*)\)\);$"));

/// Gives the request the tools and the calls that any other would have.
pub fn adapt(request: &mut Value) {
    let items = request["input"].as_array().into_iter().flatten();
    let added = items.filter(|it| it["type"] == "additional_tools").map(|it| &it["tools"]);
    // Most requests have neither, and their tools need no copying.
    if added.clone().next().is_none()
        && !request::listed(&request["tools"]).iter().any(|it| it.is_custom)
    {
        return;
    }
    let mut all: Vec<Value> = [&request["tools"]]
        .into_iter()
        .chain(added)
        .filter_map(Value::as_array)
        .flatten()
        .cloned()
        .collect();
    let listing = json!({"tools": all});
    let runners = request::tools(&listing).into_iter().filter(|it| it.is_custom);
    let declared: Vec<Value> = runners.flat_map(|runner| declared_by(&runner)).collect();
    let has_scripts = !declared.is_empty();
    all.splice(..0, declared);
    if !all.is_empty() && request.is_object() {
        request["tools"] = all.into();
    }
    let items = request.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten();
    items.filter(|_| has_scripts).for_each(unwrap_call);
}

/// Those that take one object. A member of another type than these few is left out.
fn declared_by(runner: &request::Tool) -> Vec<Value> {
    let tool = |found: regex_lite::Captures| {
        let members: Vec<_> = MEMBER.captures_iter(found[2].strip_prefix("args: ")?).collect();
        let schema = |kind: &str| match kind {
            "Array<string>" => json!({"type": "array", "items": {"type": "string"}}),
            _ => json!({"type": kind}),
        };
        let properties: Arguments =
            members.iter().map(|it| (it[1].into(), schema(&it[3]))).collect();
        let required: Vec<&str> =
            members.iter().filter(|it| it[2].is_empty()).map(|it| &it[1]).collect();
        Some(json!({
            "type": "function", "name": &found[1], RUNNER: {"name": runner.name, "namespace": runner.namespace},
            "parameters": {"type": "object", "properties": properties, "required": required},
        }))
    };
    DECLARATION.captures_iter(runner.description()).filter_map(tool).collect()
}

fn unwrap_call(item: &mut Value) {
    let script = item["input"].as_str().filter(|_| item["type"] == "custom_tool_call");
    if let Some(call) = script.and_then(|it| SCRIPT.captures(it)) {
        *item = json!({"type": "function_call", "call_id": item["call_id"], "name": &call[1], "arguments": &call[2]});
    }
}

/// The name and the namespace under which a script calls this tool, if only a script can.
pub fn runner_of<'a>(request: &'a Value, tool: &str) -> Option<&'a Value> {
    request::tools(request).into_iter().find(|it| it.name == tool)?.json.get(RUNNER)
}

pub fn script(tool: &str, arguments: &str) -> String {
    format!("text(await tools.{tool}({arguments}));")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declared_tool_is_offered_and_its_script_is_read_back_as_a_call() {
        let about = "declare const tools: { sh(args: {\n  // What.\n  cmd: string;\n  tty?: boolean;\n}): Promise<{\n  out: string;\n}>; };";
        let runner = json!({"type": "custom", "name": "run", "description": about});
        let call = json!({"type": "custom_tool_call", "call_id": "1", "name": "run", "input": script("sh", "{}")});
        let mut request = json!({"input": [{"type": "additional_tools", "tools": [runner]}, call]});
        adapt(&mut request);
        let properties = json!({"cmd": {"type": "string"}, "tty": {"type": "boolean"}});
        assert_eq!(
            *request::tools(&request)[0].schema(),
            json!({"type": "object", "properties": properties, "required": ["cmd"]})
        );
        assert_eq!(runner_of(&request, "sh").unwrap()["name"], "run");
        assert_eq!(request["input"][1]["name"], "sh");
    }
}
