//! Flattens a schema's references and alternatives into one set of keywords.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

/// References may go round in a circle.
const PARTS_MAX: usize = 64;
/// Null says nothing, so the other alternatives have this many tries first.
const TRIES_BEFORE_NULL: usize = 4;

pub struct Shape {
    pub keywords: Value,
    /// The number of the try, less what choosing among alternatives has used of it.
    pub turn: usize,
}

impl Shape {
    /// Each `turn` chooses other alternatives. A lean shape is null if it may be.
    pub fn of(schema: &Value, root: &Value, turn: usize, is_lean: bool) -> Self {
        let (mut shape, mut parts) = (Self { keywords: json!({}), turn }, vec![schema]);
        for _ in 0..PARTS_MAX {
            let Some(part) = parts.pop() else { break };
            part.as_object().into_iter().flatten().for_each(|(key, value)| shape.add(key, value));
            parts.extend(part["$ref"].as_str().and_then(|path| referred(root, path)));
            parts.extend(part["allOf"].as_array().into_iter().flatten());
            for alternatives in ["anyOf", "oneOf"].iter().filter_map(|key| part[key].as_array()) {
                parts.extend(shape.choose(alternatives, is_lean));
            }
            if part.get("if").is_some() && turn % 4 == 2 {
                parts.extend([&part["if"], &part["then"]]);
            }
        }
        shape
    }

    fn choose<'a>(&mut self, alternatives: &'a [Value], is_lean: bool) -> Option<&'a Value> {
        let (nulls, others): (Vec<_>, Vec<_>) =
            alternatives.iter().partition(|alternative| alternative["type"] == "null");
        let is_late = self.turn >= TRIES_BEFORE_NULL * others.len();
        if others.is_empty() || (is_lean || is_late) && !nulls.is_empty() {
            return nulls.first().copied();
        }
        let chosen = others[self.turn % others.len()];
        self.turn /= others.len();
        Some(chosen)
    }

    /// Where two parts have the keyword, both must hold.
    fn add(&mut self, key: &str, value: &Value) {
        match (&mut self.keywords[key], value) {
            (own @ Value::Null, _) => *own = value.clone(),
            (Value::Object(own), Value::Object(more)) if key == "properties" => join(own, more),
            (Value::Array(own), Value::Array(more)) if key == "required" => {
                own.extend(more.clone())
            }
            (Value::Array(own), Value::Array(more)) if key == "enum" => {
                own.retain(|choice| more.contains(choice));
            }
            (own, _) if is_tighter(key, value, own) => *own = value.clone(),
            _ => {}
        }
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.keywords["properties"].as_object().into_iter().flatten()
    }

    pub fn required(&self) -> impl Iterator<Item = &str> {
        self.keywords["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn requires(&self, name: &str) -> bool {
        self.required().any(|required| required == name)
    }

    pub fn count(&self, key: &str) -> Option<usize> {
        self.keywords[key].as_f64().map(|count| count as usize)
    }

    /// The type that it states, or else the one that its keywords are about.
    pub fn kind(&self) -> &str {
        let stated = &self.keywords["type"];
        let listed = stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice);
        let mut kinds: Vec<&str> = listed.iter().filter_map(Value::as_str).collect();
        let may_be_null = kinds.extract_if(.., |kind| *kind == "null").count() > 0;
        let has_any = |keys: &[&str]| keys.iter().any(|key| self.keywords.get(key).is_some());
        match kinds.len() {
            count if may_be_null && self.turn >= TRIES_BEFORE_NULL * count => "null",
            count @ 1.. => kinds[self.turn % count],
            _ if has_any(&["properties", "required"]) => "object",
            _ if has_any(&["items", "prefixItems"]) => "array",
            _ if has_any(&["minimum", "maximum"]) || self.keywords["default"].is_number() => {
                "number"
            }
            _ if self.keywords["default"].is_boolean() => "boolean",
            _ => "string",
        }
    }
}

fn referred<'a>(root: &'a Value, path: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(path.strip_prefix('#')?).decode_utf8_lossy())
}

fn join(own: &mut Map<String, Value>, more: &Map<String, Value>) {
    for (name, schema) in more {
        let both = own.get(name).map(|first| json!({"allOf": [first, schema]}));
        own.insert(name.clone(), both.unwrap_or(schema.clone()));
    }
}

fn is_tighter(key: &str, new: &Value, old: &Value) -> bool {
    match key.trim_start_matches("exclusive").to_lowercase().get(..3) {
        Some("min") => new.as_f64() > old.as_f64(),
        Some("max") => new.as_f64() < old.as_f64(),
        _ => key == "type" && (old.is_array() || new == "integer"),
    }
}
