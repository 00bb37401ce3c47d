//! The messages that a provider answers with a 400. Only what its own types or errors rule out is here,
//! since servers that copy a format differ in the rest.

use serde_json::Value;

fn messages(request: &Value) -> &[Value] {
    request["messages"].as_array().map_or(&[], Vec::as_slice)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn of_chat(request: &Value) -> Option<&'static str> {
    messages(request).iter().find_map(|message| {
        let content = &message["content"];
        let mut arguments =
            items(&message["tool_calls"]).filter_map(|it| it.pointer("/function/arguments"));
        if message["role"] == "tool" && !(content.is_string() || content.is_array()) {
            Some("the content of a tool's message must be a string or an array")
        } else if arguments.any(|it| !it.is_string()) {
            Some("the arguments of a tool call must be a string")
        } else {
            None
        }
    })
}

pub fn of_anthropic(request: &Value) -> Option<&'static str> {
    let all = messages(request);
    let is_empty =
        |it: &Value| it["content"] == "" || it["content"].as_array().is_some_and(Vec::is_empty);
    let is_prefill = all.last().is_some_and(|last| last["role"] == "assistant");
    if all[..all.len() - usize::from(is_prefill)].iter().any(is_empty) {
        return Some("only a last message of the assistant's may be empty");
    }
    all.iter().flat_map(|it| items(&it["content"])).find_map(|block| {
        match block["type"].as_str()? {
            "text" if block["text"] == "" => Some("a text block may not be empty"),
            "tool_use" if block.get("input").is_some_and(|it| !it.is_object()) => {
                Some("the input of a tool_use must be an object")
            }
            "tool_result" if block["content"].is_object() => {
                Some("the content of a tool_result must be a string or an array")
            }
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_flaw_is_found_and_its_cure_is_taken() {
        let calling = |arguments| json!({"role": "assistant", "tool_calls": [{"function": {"arguments": arguments}}]});
        let result = |content| json!({"role": "tool", "content": content});
        for (flawed, cured) in [
            (result(json!(null)), result(json!(""))),
            (result(json!({"ok": true})), result(json!([]))),
            (calling(json!({})), calling(json!("{}"))),
        ] {
            assert!(of_chat(&json!({"messages": [flawed]})).is_some());
            assert_eq!(of_chat(&json!({"messages": [cured]})), None);
        }
        let block = |kind, key: &str, value| json!({"role": "user", "content": [{"type": kind, key: value}]});
        for (flawed, cured) in [
            (json!({"role": "user", "content": []}), json!({"role": "assistant", "content": []})),
            (block("text", "text", json!("")), block("text", "text", json!("a"))),
            (block("tool_use", "input", json!("{}")), block("tool_use", "input", json!({}))),
            (
                block("tool_result", "content", json!({})),
                block("tool_result", "content", json!("")),
            ),
        ] {
            assert!(of_anthropic(&json!({"messages": [flawed]})).is_some());
            assert_eq!(of_anthropic(&json!({"messages": [cured]})), None);
        }
    }
}
