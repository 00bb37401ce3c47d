//! Walks and edits JSON by pointer.

use serde_json::{Map, Value};

/// Every value that is not an object, with its pointer.
pub fn leaves(json: &Value) -> Vec<(String, &Value)> {
    let Value::Object(members) = json else { return vec![(String::new(), json)] };
    let mut all = Vec::new();
    for (key, member) in members {
        let key = key.replace('~', "~0").replace('/', "~1");
        all.extend(leaves(member).into_iter().map(|(rest, leaf)| (format!("/{key}{rest}"), leaf)));
    }
    all
}

/// `json` with each of `fields` replaced by what `change` makes of it.
pub fn replaced(json: &Value, fields: &[String], change: impl Fn(&Value) -> Value) -> Value {
    let mut json = json.clone();
    for field in fields {
        if let Some(value) = json.pointer_mut(field) {
            *value = change(value);
        }
    }
    json
}

/// `json` with each of `fields` under the key that `rename` gives, or dropped.
pub fn renamed(json: &Value, fields: &[String], rename: impl Fn(&str) -> Option<String>) -> Value {
    let mut json = json.clone();
    for field in fields {
        if let Some((members, key)) = parent(&mut json, field)
            && let Some(value) = members.remove(&key)
        {
            members.extend(rename(&key).map(|key| (key, value)));
        }
    }
    json
}

fn parent<'a>(json: &'a mut Value, field: &str) -> Option<(&'a mut Map<String, Value>, String)> {
    let (parent, key) = field.rsplit_once('/')?;
    Some((json.pointer_mut(parent)?.as_object_mut()?, key.replace("~1", "/").replace("~0", "~")))
}
