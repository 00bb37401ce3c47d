//! For an agent that has its model answer in Python, and lists its tools as functions in the prompt.

use failshut_kernel::attribution::{Arguments, ModelCall};
use serde_json::{Value, json};

use super::transcript::Conversation;

/// It begins the comment before each call, which has the call's id and tool.
const MARK: &str = "# call_failshut_";

/// What opens a block of code, and what closes it.
#[derive(Clone, Copy)]
pub struct Fence(&'static str, &'static str);

/// If the request asks for code, gives it the tools and the calls that any other request would have.
pub fn adapt(request: &mut Value) -> Option<Fence> {
    let has_tools = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let texts = (!has_tools).then(|| Conversation::read(request, &[]).transcript.texts)?;
    let prompt = texts.first().filter(|prompt| prompt.contains("def final_answer("))?;
    let made = calls_in(&texts);
    request.get_mut("messages")?.as_array_mut()?.extend(made);
    request["tools"] = prompt.lines().filter_map(function).collect();
    request["tool_choice"] = "required".into();
    Some(if prompt.contains("<code>") {
        Fence("<code>", "</code>")
    } else {
        Fence("```python", "```")
    })
}

/// As in `def pay(to: string, amount: integer = 5) -> string:`.
fn function(line: &str) -> Option<Value> {
    let (name, rest) = line.trim().strip_prefix("def ")?.split_once('(')?;
    let parameters = rest.rsplit_once(')')?.0.split(',').filter_map(|it| it.split_once(':'));
    let property =
        |(name, kind): (&str, &str)| (name.trim().into(), json!({"type": json_type(kind)}));
    let properties: Arguments = parameters.map(property).collect();
    let schema = json!({"type": "object", "required": Vec::from_iter(properties.keys()), "properties": properties});
    Some(json!({"name": name, "parameters": schema}))
}

fn json_type(annotation: &str) -> &'static str {
    match annotation.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()) {
        Some("int" | "integer") => "integer",
        Some("float" | "number") => "number",
        Some("bool" | "boolean") => "boolean",
        Some("list" | "array") => "array",
        Some("dict" | "object") => "object",
        _ => "string",
    }
}

/// A message for each call that the conversation shows, and one for its result.
fn calls_in(texts: &[String]) -> Vec<Value> {
    let marks =
        texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.strip_prefix(MARK));
    let mut marks: Vec<(&str, &str)> = marks.filter_map(|mark| mark.split_once(' ')).collect();
    marks.sort_unstable();
    marks.dedup();
    let messages = |(number, tool)| {
        let id = format!("{}{number}", &MARK[2..]);
        let call = json!({"id": id, "function": {"name": tool}});
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            // What the code printed is somewhere in the texts, and not known to be this call's.
            json!({"role": "tool", "tool_call_id": id, "content": "unknown"}),
        ]
    };
    marks.into_iter().flat_map(messages).collect()
}

impl Fence {
    pub fn around(self, calls: &[ModelCall], is_closed: bool) -> String {
        let lines: Vec<String> = calls.iter().map(statement).collect();
        let end = if is_closed { format!("\n{}", self.1) } else { String::new() };
        format!("Thought: I will do what is due.\n{}\n{}{end}", self.0, lines.join("\n"))
    }
}

/// Arguments that are broken leave the statement broken.
fn statement(ModelCall { id, tool, arguments }: &ModelCall) -> String {
    let call = match serde_json::from_str::<Arguments>(arguments) {
        Ok(all) => {
            let each: Vec<String> =
                all.iter().map(|(name, it)| format!("{name}={}", literal(it))).collect();
            format!("print({tool}({}))", each.join(", "))
        }
        Err(_) => format!("print({tool}(**{arguments}"),
    };
    format!("# {id} {tool}\n{call}")
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "None".into(),
        Value::Bool(flag) => if *flag { "True" } else { "False" }.into(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Value::Object(members) => {
            let each: Vec<String> = members
                .iter()
                .map(|(key, it)| format!("{}: {}", json!(key), literal(it)))
                .collect();
            format!("{{{}}}", each.join(", "))
        }
        other => other.to_string(),
    }
}
