//! Compares whole values across the ways in which programs spell them.

use serde_json::{Map, Number, Value};

/// What ends a value inside a sentence or a printed expression.
const DELIMITERS: &str = "\"'`,;=:()[]{}<>&?";

/// Whether two values are one. Either may be text that spells the other.
pub fn same(shown: &Value, ran: &Value) -> bool {
    match (shown, ran) {
        _ if shown == ran => true,
        (Value::Number(one), Value::Number(other)) => same_number(one, other),
        (Value::String(one), Value::String(other)) => prints(one, other),
        (Value::String(text), value) | (value, Value::String(text)) if spells(text, value) => true,
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            // An absent member and a null one are the same to most tools.
            one.keys().chain(other.keys()).all(|key| same(&shown[key], &ran[key]))
        }
        (Value::Array(list), Value::String(text)) | (Value::String(text), Value::Array(list))
            if list.len() > 1 =>
        {
            joins(text, list)
        }
        // A form cannot tell a list of one from its item.
        (Value::Array(list), item) | (item, Value::Array(list)) => {
            matches!(&list[..], [only] if same(only, item))
        }
        _ => false,
    }
}

/// Whether the text is the items one after another, as the `to` of a mail is.
fn joins(text: &str, list: &[Value]) -> bool {
    [',', ';', ' ', '\n', '|'].into_iter().any(|between| {
        let parts = || text.split(between).map(|part| Value::from(part.trim()));
        parts().count() == list.len() && parts().zip(list).all(|(part, item)| same(&part, item))
    })
}

fn same_number(one: &Number, other: &Number) -> bool {
    // Two integers that differ may round to one float.
    (one.is_f64() || other.is_f64() || one == other) && one.as_f64() == other.as_f64()
}

/// Whether `printed` is `text` in quotes, or its start with the rest left out.
fn prints(printed: &str, text: &str) -> bool {
    let unquoted = ['\'', '"'].iter().find_map(|&it| printed.strip_prefix(it)?.strip_suffix(it));
    let is_quoted = unquoted.is_some_and(|inner| inner == text || inner == escaped(text));
    is_quoted || shortened(printed).is_some_and(|start| text.starts_with(start))
}

fn escaped(text: &str) -> String {
    let mut quoted = Value::from(text).to_string();
    quoted.pop();
    quoted.split_off(1)
}

/// What is left of a value that an SDK has cut short for its gate.
fn shortened(printed: &str) -> Option<&str> {
    let start = ["...<truncated>", "...", "…"].iter().find_map(|it| printed.strip_suffix(it))?;
    Some(start.trim_start_matches(['\'', '"']))
}

fn spells(text: &str, value: &Value) -> bool {
    match (text, value) {
        ("True", Value::Bool(true)) | ("False", Value::Bool(false)) | ("None", Value::Null) => true,
        _ => match serde_json::from_str::<Value>(text) {
            Ok(parsed) => same(&parsed, value),
            Err(_) => is_expression(text) && is_in_text(text, value),
        },
    }
}

/// Whether the text is how a language prints an object: `{'a': 1}`, `Decimal('4.2')`, `<Red: 1>`.
fn is_expression(text: &str) -> bool {
    let after_type = text.trim_start_matches(|c: char| c.is_alphabetic() || c == '.');
    let is_call = after_type.starts_with('(') && text.ends_with(')');
    is_call || text.starts_with(['{', '[', '<'])
}

/// Whether the value stands for one that was kept from the gate, or cannot be read back.
pub fn is_veiled(shown: &Value) -> bool {
    shown.as_str().is_some_and(|text| {
        let is_masked = text.contains("***") || text.to_lowercase().contains("redacted");
        let is_object = is_expression(text) && !text.starts_with(['{', '[']);
        is_masked || is_object || is_expression(text) && shortened(text).is_some()
    })
}

/// Whether it says nothing that its absence would not.
pub fn is_void(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => ["", "None"].contains(&text.as_str()),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Whether `value` is anywhere in `json`, whole: as a value, or as a word of a text.
pub fn holds(json: &Value, value: &Value) -> bool {
    same(json, value)
        || match json {
            Value::String(text) => is_in_text(text, value),
            Value::Array(items) => items.iter().any(|item| holds(item, value)),
            Value::Object(members) => members.values().any(|member| holds(member, value)),
            _ => false,
        }
}

fn is_in_text(text: &str, value: &Value) -> bool {
    let has_any = |words: &[&str]| words.iter().any(|word| has_word(text, word));
    match value {
        Value::String(word) => has_any(&[word, &escaped(word)]),
        Value::Bool(true) => has_any(&["true", "True"]),
        Value::Bool(false) => has_any(&["false", "False"]),
        Value::Null => has_any(&["null", "None"]),
        Value::Number(number) => {
            let plain = number.to_string();
            let whole = plain.trim_end_matches(".0");
            has_any(&[whole, &format!("{whole}.0")])
        }
        Value::Array(items) => items.iter().all(|item| is_in_text(text, item)),
        Value::Object(members) => members.values().all(|member| is_in_text(text, member)),
    }
}

/// `/srv/app` is no word of `/srv/app/cache`, nor `42` of `42.5`.
fn has_word(text: &str, word: &str) -> bool {
    let is_edge = |c: Option<char>| c.is_none_or(|c| c.is_whitespace() || DELIMITERS.contains(c));
    text.match_indices(word).any(|(start, _)| {
        let rest = &text[start + word.len()..];
        // A full stop ends a word only where it ends a sentence.
        let after = rest.strip_prefix('.').unwrap_or(rest).chars().next();
        is_edge(text[..start].chars().next_back()) && is_edge(after)
    })
}

/// Whether two keys or words differ only as `dry_run`, `dry-run` and `dryRun` do.
pub fn alike(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        word.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// Whether two names are one tool's, as `charge`, `billing.charge` and `mcp__billing__charge` are.
pub fn same_tool(one: &str, other: &str) -> bool {
    fn parts(name: &str) -> impl Iterator<Item = &str> {
        let parts = name.rsplit(['/', '.', ':', ' ']).flat_map(|part| part.rsplit("__"));
        parts.filter(|part| !part.is_empty() && *part != "{id}")
    }
    let mut pairs = parts(one).zip(parts(other)).peekable();
    pairs.peek().is_some() && pairs.all(|(one, other)| alike(one, other))
}

/// Whether a framework may offer an MCP server's tool `own` as `offered`: behind the server's name, and
/// with only the characters that a model's API takes.
pub fn is_prefixed(offered: &str, own: &str) -> bool {
    let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_");
    plain(offered)
        .strip_suffix(&plain(own))
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
}

/// How many of the `stated` arguments have the same value in `ran`.
pub fn agreements(stated: &Map<String, Value>, ran: &Map<String, Value>) -> usize {
    let agrees = |(key, value): &(&String, &Value)| match ran.get(*key) {
        Some(other) => same(value, other),
        // The tool may take it under another name, in its path, or wrapped in a list or a text.
        None => !value.is_boolean() && ran.values().any(|other| holds(other, value)),
    };
    stated.iter().filter(agrees).count()
}
