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

/// The same for what is at `field`, but going into lists too.
pub fn leaves_within<'a>(json: &'a Value, field: &str) -> Vec<(String, &'a Value)> {
    let own = json.pointer(field).into_iter().flat_map(leaves);
    let within = |(rest, leaf): (String, &'a Value)| match leaf.as_array().map_or(0, Vec::len) {
        0 => vec![(format!("{field}{rest}"), leaf)],
        items => {
            (0..items).flat_map(|it| leaves_within(json, &format!("{field}{rest}/{it}"))).collect()
        }
    };
    own.flat_map(within).collect()
}

/// Of an allow's fields, those in which the refusal differs. An id, prose, or a field that only the
/// allow has, tells nothing while another field does.
pub fn telling(allow: Vec<(String, &Value)>, refuse: &Value) -> Vec<String> {
    const ASIDES: [&str; 9] =
        ["_id", "/id", "reason", "message", "explanation", "detail", "time", "timestamp", "_at"];
    let is_aside = |at: &str| at.ends_with("Id") || ASIDES.iter().any(|end| at.ends_with(end));
    let rank = |at: &String| (is_aside(at), refuse.pointer(at).is_none());
    let differing = allow.into_iter().filter(|(at, value)| refuse.pointer(at) != Some(value));
    let mut fields: Vec<String> = differing.map(|(at, _)| at).collect();
    let best = fields.iter().map(rank).min();
    fields.retain(|at| Some(rank(at)) == best);
    fields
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
