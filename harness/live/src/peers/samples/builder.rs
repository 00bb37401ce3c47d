//! Builds one try at a value.

use std::collections::BTreeMap;

use failshut_kernel::attribution::Arguments;
use serde_json::{Value, json};

use super::shape::Shape;
use super::{SampleSpec, Seed, numbers, texts};

/// How often the value at each JSON pointer has been wrong.
pub type Tries = BTreeMap<String, usize>;

/// After this many, an optional member is left out.
pub const TRIES_MAX: usize = 12;
/// A schema may refer to itself, and fan out at every level. Past these, only what it requires is made.
const LEAN_FROM_DEPTH: usize = 6;
const LEAN_FROM_VALUES: usize = 200;
const DEPTH_MAX: usize = 48;
const VALUES_MAX: usize = 5000;

pub struct Builder<'a> {
    root: &'a Value,
    spec: &'a SampleSpec,
    tries: &'a Tries,
    values: usize,
}

pub fn escaped(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

impl<'a> Builder<'a> {
    pub fn build(root: &'a Value, spec: &'a SampleSpec, tries: &'a Tries) -> Value {
        Self { root, spec, tries, values: 0 }.value(root, "", 0)
    }

    fn tries_at(&self, place: &str) -> usize {
        self.tries.get(place).copied().unwrap_or(0)
    }

    /// A new try at a value is one at all that it holds, so `turn` is handed down.
    fn value(&mut self, schema: &Value, place: &str, turn: usize) -> Value {
        self.values += 1;
        let (depth, turn) = (place.matches('/').count(), turn + self.tries_at(place));
        if depth > DEPTH_MAX || self.values > VALUES_MAX {
            return Value::Null;
        }
        let is_lean = depth > LEAN_FROM_DEPTH || self.values > LEAN_FROM_VALUES;
        // Going round its alternatives is what ends a schema that refers to itself in one of them.
        let shape = Shape::of(schema, self.root, turn + if is_lean { depth } else { 0 }, is_lean);
        let call = self.spec.call;
        let seed = Seed { call, turn: shape.turn, serial: 4200 + 1000 * call + self.values + turn };
        if let Some(stated) = stated_value(&shape, seed) {
            return stated.clone();
        }
        match shape.kind() {
            "object" => self.object(&shape, place, is_lean).into(),
            "array" => self.array(&shape, place, is_lean),
            kind @ ("integer" | "number") => {
                numbers::number(&shape.keywords, kind == "integer", seed)
            }
            "boolean" => {
                ((shape.keywords["default"] == true) == ((call + seed.turn) % 2 == 1)).into()
            }
            "null" => Value::Null,
            _ => texts::text(&shape, seed).into(),
        }
    }

    fn object(&mut self, shape: &Shape, place: &str, is_lean: bool) -> Arguments {
        let is_root = place.is_empty();
        let mut members = if is_root { self.spec.given.clone() } else { Arguments::new() };
        let is_bare = is_lean || shape.turn % 2 == 1 || is_root && self.spec.is_bare;
        let place_of = |name: &str| format!("{place}/{}", escaped(name));
        let is_hopeful = |name: &&str| !is_bare && self.tries_at(&place_of(name)) < TRIES_MAX;
        let optional = shape.properties().map(|(name, _)| name.as_str()).filter(is_hopeful);
        let mut names: Vec<String> = optional.chain(shape.required()).map(Into::into).collect();
        names.sort_unstable();
        names.dedup();
        let is_map = names.is_empty()
            && !is_bare
            && !is_root
            && shape.keywords["additionalProperties"] != false;
        let wanted = shape.count("minProperties").unwrap_or(is_map.into()).min(VALUES_MAX);
        names.extend((names.len()..wanted).map(|number| self.made_up_name(shape, place, number)));
        for name in names.iter().filter(|name| !is_root || !self.spec.given.contains_key(*name)) {
            let value = self.value(schema_of_member(shape, name), &place_of(name), shape.turn / 2);
            members.insert(name.clone(), value);
        }
        members
    }

    fn made_up_name(&mut self, shape: &Shape, place: &str, number: usize) -> String {
        let patterns = shape.keywords["patternProperties"].as_object();
        let pattern = patterns.and_then(|patterns| patterns.keys().next());
        let schema = json!({"allOf": [shape.keywords["propertyNames"], {"pattern": pattern}]});
        let name = self.value(&schema, &format!("{place}/"), number);
        name.as_str().unwrap_or_default().into()
    }

    fn array(&mut self, shape: &Shape, place: &str, is_lean: bool) -> Value {
        let keywords = &shape.keywords;
        // Before draft 2020-12, a tuple's schemas were under `items`.
        let (tuple, rest) = match keywords["items"].as_array() {
            Some(tuple) => (Some(tuple), &keywords["additionalItems"]),
            None => (keywords["prefixItems"].as_array(), &keywords["items"]),
        };
        let tuple = tuple.map_or(&[][..], Vec::as_slice);
        let rest = json!({"allOf": [rest, keywords["contains"]]});
        // With two items, dropping one after the gate shows.
        let usual = match tuple.len() {
            _ if is_lean => 0,
            0 => 2 - shape.turn % 2,
            members => members,
        };
        let least = shape.count("minItems").max(shape.count("minContains")).unwrap_or(0);
        let length = usual.max(least).min(shape.count("maxItems").unwrap_or(VALUES_MAX));
        let item = |index: usize| {
            let turn = shape.turn + if keywords["uniqueItems"] == true { index } else { 0 };
            self.value(tuple.get(index).unwrap_or(&rest), &format!("{place}/{index}"), turn)
        };
        (0..length.min(VALUES_MAX)).map(item).collect()
    }
}

fn schema_of_member<'a>(shape: &'a Shape, name: &str) -> &'a Value {
    let keywords = &shape.keywords;
    let by_pattern = || keywords["patternProperties"].as_object()?.values().next();
    let own = keywords["properties"].get(name).or_else(by_pattern);
    own.unwrap_or(&keywords["additionalProperties"])
}

/// One that the schema itself gives: its only value, one of its choices, or after failures an example.
fn stated_value(shape: &Shape, Seed { call, turn, .. }: Seed) -> Option<&Value> {
    const EXAMPLES_FROM_TURN: usize = 7;
    let keywords = &shape.keywords;
    let filled = |key: &str| keywords[key].as_array().filter(|list| !list.is_empty());
    if let Some(choices) = filled("enum") {
        let default = choices.iter().position(|choice| Some(choice) == keywords.get("default"));
        let choice = &choices[(default.map_or(0, |at| at + 1) + call + turn) % choices.len()];
        return keywords.get("const").or(Some(choice));
    }
    let example = filled("examples").map(|examples| &examples[call % examples.len()]);
    let last_resort =
        example.or(keywords.get("default")).filter(|_| turn % 8 == EXAMPLES_FROM_TURN);
    keywords.get("const").or(last_resort)
}
