//! Looks for a call's arguments in a request whose shape is not known.

use serde_json::Value;

/// Whether `request` carries `value`: under `key` if it has that key, else anywhere, as a
/// positional argument would be.
pub fn mentions(request: &Value, key: &str, value: &Value) -> bool {
    let mut keyed = false;
    let under_key = any(request, &mut |node| {
        node.get(key).is_some_and(|member| {
            keyed = true;
            holds(member, value)
        })
    });
    // An absent argument and a null one are the same to most tools.
    under_key || !keyed && (value.is_null() || holds(request, value))
}

/// Whether some string in `request` has `word` in it, and not as part of a longer word.
pub fn mentions_word(request: &Value, word: &str) -> bool {
    any(request, &mut |node| node.as_str().is_some_and(|text| has_word(text, word)))
}

/// SDKs send values as they are, as JSON in a string, or as their language prints them.
fn holds(json: &Value, value: &Value) -> bool {
    json == value
        || any(json, &mut |node| {
            node == value || node.is_number() && node.as_f64() == value.as_f64()
        })
        || match value {
            Value::String(text) => {
                let quoted = value.to_string();
                mentions_word(json, text) || mentions_word(json, &quoted[1..quoted.len() - 1])
            }
            Value::Bool(true) => ["true", "True"].iter().any(|word| mentions_word(json, word)),
            Value::Bool(false) => ["false", "False"].iter().any(|word| mentions_word(json, word)),
            Value::Null => ["null", "None"].iter().any(|word| mentions_word(json, word)),
            Value::Number(number) => {
                let whole = number.as_f64().map(|number| number.to_string()).unwrap_or_default();
                mentions_word(json, &number.to_string()) || mentions_word(json, &whole)
            }
            Value::Array(items) => items.iter().all(|item| holds(json, item)),
            Value::Object(members) => members.values().all(|member| holds(json, member)),
        }
}

fn any(json: &Value, test: &mut dyn FnMut(&Value) -> bool) -> bool {
    test(json)
        || match json {
            Value::Array(items) => items.iter().any(|item| any(item, test)),
            Value::Object(members) => members.values().any(|member| any(member, test)),
            _ => false,
        }
}

fn has_word(text: &str, word: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(word).any(|(start, _)| {
        !text[..start].ends_with(in_word) && !text[start + word.len()..].starts_with(in_word)
    })
}
