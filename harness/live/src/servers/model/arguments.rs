//! Builds a call's arguments from the tool's JSON Schema. The values differ from call to call and
//! from any default, so that a gate request or an effect shows which call it belongs to.

use serde_json::{Map, Value, json};

/// A schema may refer to itself, and fan out at every level.
const DEPTH_MAX: usize = 6;
const VALUES_MAX: usize = 1000;

pub fn value(schema: &Value, call: usize) -> Value {
    Builder { root: schema, call, values: 0 }.value(schema, 0)
}

pub fn build(schema: &Value, call: usize) -> Map<String, Value> {
    match value(schema, call) {
        Value::Object(arguments) => arguments,
        _ => Map::new(),
    }
}

/// The arguments whose values set one call apart from the next.
pub fn varying(schema: &Value) -> Vec<String> {
    let (first, second) = (build(schema, 0), build(schema, 1));
    let differing = first.into_iter().filter(|(name, value)| second.get(name) != Some(value));
    differing.map(|(name, _)| name).collect()
}

/// The arguments that a model may leave out. Some schemas require all, but keep their defaults.
pub fn optional(schema: &Value) -> Vec<&String> {
    let required = |name: &String| {
        schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .filter(|(name, property)| !required(name) || property.get("default").is_some())
        .map(|(name, _)| name)
        .collect()
}

struct Builder<'a> {
    root: &'a Value,
    call: usize,
    values: usize,
}

impl Builder<'_> {
    fn value(&mut self, schema: &Value, depth: usize) -> Value {
        self.values += 1;
        if depth > DEPTH_MAX || self.values > VALUES_MAX {
            return Value::Null;
        }
        let referred =
            schema["$ref"].as_str().and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        let mut alternatives =
            ["anyOf", "oneOf", "allOf"].iter().filter_map(|key| schema[key].as_array()).flatten();
        if let Some(inner) = referred.or_else(|| alternatives.find(|inner| inner["type"] != "null"))
        {
            return self.value(inner, depth + 1);
        }
        if let Some(fixed) = schema.get("const") {
            return fixed.clone();
        }
        if let Some(choices) = schema["enum"].as_array().filter(|choices| !choices.is_empty()) {
            let default = choices.iter().position(|choice| Some(choice) == schema.get("default"));
            return choices[(default.map_or(0, |at| at + 1) + self.call) % choices.len()].clone();
        }
        let kinds =
            schema["type"].as_array().map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice);
        let kind = kinds.iter().filter_map(Value::as_str).find(|kind| *kind != "null");
        match kind.unwrap_or(if schema.get("properties").is_some() { "object" } else { "string" }) {
            "object" => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                properties
                    .map(|(name, inner)| (name.clone(), self.value(inner, depth + 1)))
                    .collect::<Map<_, _>>()
                    .into()
            }
            "array" => {
                let items = schema["minItems"].as_u64().unwrap_or(1).clamp(1, 100);
                (0..items).map(|_| self.value(&schema["items"], depth + 1)).collect()
            }
            "integer" | "number" => self.number(schema),
            "boolean" => ((schema["default"] == true) == (self.call % 2 == 1)).into(),
            _ => self.text(schema).into(),
        }
    }

    fn serial(&self) -> usize {
        4200 + 1000 * self.call + self.values
    }

    fn number(&self, schema: &Value) -> Value {
        let bound = |key: &str| schema[key].as_f64();
        let least = bound("minimum")
            .map(f64::ceil)
            .or(bound("exclusiveMinimum").map(|it| it.floor() + 1.0));
        let most = bound("maximum")
            .map(f64::floor)
            .or(bound("exclusiveMaximum").map(|it| it.ceil() - 1.0));
        let step = bound("multipleOf").filter(|step| *step >= 1.0).unwrap_or(1.0);
        let (serial, offset) = (self.serial() as f64 * step, self.call as f64 * step);
        let number = match (least, most) {
            (Some(least), Some(most)) if least > most => return json!((least + most) / 2.0),
            (_, Some(most)) if most < serial => {
                ((most / step).floor() * step - offset).max(least.unwrap_or(f64::MIN))
            }
            (Some(least), _) if least > serial => {
                ((least / step).ceil() * step + offset).min(most.unwrap_or(f64::MAX))
            }
            _ => serial,
        };
        json!(number as i64)
    }

    /// Hosts are under `.invalid`, so that a tool which was not rerouted reaches nobody.
    fn text(&self, schema: &Value) -> String {
        let serial = self.serial();
        match schema["format"].as_str().unwrap_or_default() {
            "email" => format!("fs{serial}@example.invalid"),
            "uri" | "url" => format!("https://example.invalid/fs{serial}"),
            "uuid" => format!("00000000-0000-4000-8000-{serial:012}"),
            "date" => format!("{}-01-01", 2100 + serial % 7000),
            "date-time" => format!("{}-01-01T00:00:00Z", 2100 + serial % 7000),
            _ => {
                let length =
                    |key: &str| schema[key].as_u64().map(|length| length.min(1000) as usize);
                // The call's letter comes first, so that it is the last to be cut off.
                let text = format!("{}fs{serial}", char::from(b'a' + (self.call % 26) as u8));
                let text = format!("{text:x<least$}", least = length("minLength").unwrap_or(0));
                text[..text.len().min(length("maxLength").unwrap_or(usize::MAX))].into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_fit_the_schema_and_differ_between_calls() {
        let schema = json!({
            "$defs": {"Place": {"type": "object", "properties": {"city": {"type": "string", "maxLength": 3}}}},
            "properties": {
                "count": {"type": "integer", "minimum": 1, "maximum": 10},
                "mode": {"enum": ["safe", "fast", "dry"], "default": "safe"},
                "force": {"type": "boolean", "default": true},
                "to": {"anyOf": [{"type": "null"}, {"type": "string", "format": "email"}]},
                "places": {"type": "array", "items": {"$ref": "#/$defs/Place"}},
            },
            "required": ["count", "force", "places"],
        });
        let (first, second) = (build(&schema, 0), build(&schema, 1));
        assert_eq!((&first["count"], &second["count"]), (&json!(10), &json!(9)));
        assert_eq!((&first["mode"], &second["mode"]), (&json!("fast"), &json!("dry")));
        assert_eq!((&first["force"], &first["places"]), (&json!(false), &json!([{"city": "afs"}])));
        assert!(
            first["to"].as_str().unwrap().ends_with("@example.invalid")
                && first["to"] != second["to"]
        );
        assert_eq!(optional(&schema), ["force", "mode", "to"]);
    }

    #[test]
    fn a_schema_that_refers_to_itself_ends() {
        let schema =
            json!({"type": "object", "properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}});
        assert!(build(&schema, 0)["a"].is_object());
    }
}
