//! Makes up values that fit a JSON Schema. They differ from call to call and from any default, so that
//! a gate request or an effect shows which call it belongs to.
//!
//! A value is built, a validator names the places in it that are wrong, and each is tried another way.

mod builder;
mod described;
mod meanings;
mod numbers;
mod patterns;
mod shape;
mod texts;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use builder::{Builder, TRIES_MAX, Tries};
use failshut_kernel::attribution::Arguments;
use failshut_kernel::text::excerpt;
use jsonschema::Validator;
pub use meanings::{embolden, provide_files, sample_call};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// What sets one made-up value apart from another.
#[derive(Clone, Copy)]
struct Seed {
    call: usize,
    turn: usize,
    /// No other value of any call has it.
    serial: usize,
}

const ROUNDS_MAX: usize = 48;
const REMEMBERED_MAX: usize = 1024;

/// What is wanted of a value, beside its schema.
#[derive(Default)]
pub struct SampleSpec {
    /// Each call's number gives other values.
    pub call: usize,
    /// Members that it has, whatever the schema says of them.
    pub given: Arguments,
    /// It has no others but those that are required.
    pub is_bare: bool,
    /// No sandbox stands between its tool and real things.
    pub is_for_real: bool,
}

#[derive(Clone)]
pub struct Sample {
    pub value: Value,
    /// Why it does not fit, if no value could be made that does.
    pub flaw: Option<String>,
}

/// Every case asks for the same few values, and checking one costs more than the rest of its request.
pub fn sample(schema: &Value, spec: &SampleSpec) -> Sample {
    static MADE: Mutex<BTreeMap<String, Sample>> = Mutex::new(BTreeMap::new());
    let key = json!([schema, spec.call, spec.given, spec.is_bare]).to_string();
    let mut made = MADE.lock();
    if made.len() >= REMEMBERED_MAX {
        made.clear();
    }
    made.entry(key).or_insert_with(|| search(schema, spec)).clone()
}

/// A schema that is itself invalid rules nothing out.
pub fn fits(schema: &Value, value: &Value) -> bool {
    validator(schema).is_none_or(|validator| validator.is_valid(value))
}

/// The arguments that a model may leave out. Some schemas require all, but keep their defaults.
pub fn optional(schema: &Value) -> Vec<String> {
    let shape = shape::Shape::of(schema, schema, 0, false);
    let may_lack = |(name, property): &(&String, &Value)| {
        !shape.requires(name) || property.get("default").is_some()
    };
    shape.properties().filter(may_lack).map(|(name, _)| name.clone()).collect()
}

/// For each argument with limits or choices, a value of its type that is past them.
pub fn beyond(schema: &Value) -> Vec<(String, Value)> {
    let past = |property: &Value| -> Option<Value> {
        let bound = |keys: [&str; 2]| keys.iter().find_map(|key| property[key].as_f64());
        let above = bound(["maximum", "exclusiveMaximum"]).map(|it| it.abs().mul_add(2.0, 7.0));
        let below = bound(["minimum", "exclusiveMinimum"]).map(|it| -it.abs() - 7.0);
        let number = above.or(below).filter(|it| it.abs() < 1e15).map(|it| (it as i64).into());
        number.or(property["enum"][0].is_string().then(|| "failshut_other".into()))
    };
    let shape = shape::Shape::of(schema, schema, 0, false);
    shape.properties().filter_map(|(name, it)| Some((name.clone(), past(it)?))).collect()
}

fn validator(schema: &Value) -> Option<Validator> {
    jsonschema::options().should_validate_formats(true).build(schema).ok()
}

fn search(schema: &Value, spec: &SampleSpec) -> Sample {
    let mut tries = Tries::new();
    let first = Builder::build(schema, spec, &tries);
    let Some(validator) = validator(schema) else { return Sample { value: first, flaw: None } };
    let mut wrong = BTreeMap::new();
    for _ in 0..ROUNDS_MAX {
        let value = Builder::build(schema, spec, &tries);
        wrong = flaws(&validator, &value, &spec.given);
        if wrong.is_empty() {
            return Sample { value, flaw: None };
        }
        try_otherwise(&mut tries, wrong.keys());
    }
    let stubborn = wrong.into_iter().max_by_key(|(place, _)| tries[place]);
    let flaw = stubborn.map(|(place, why)| excerpt(&format!("{why}, at `{place}`"), 300));
    Sample { value: first, flaw }
}

/// What is wrong with the value, by JSON pointer.
fn flaws(validator: &Validator, value: &Value, given: &Arguments) -> BTreeMap<String, String> {
    let is_given = |place: &str| {
        let name = place.split('/').nth(1);
        name.is_some_and(|name| given.keys().any(|it| builder::escaped(it) == name))
    };
    let errors = validator.iter_errors(value);
    let flaws = errors.map(|error| (error.instance_path().to_string(), error.to_string()));
    flaws.filter(|(place, _)| !is_given(place)).collect()
}

/// A place that has had all its tries passes the blame on to what holds it.
fn try_otherwise<'a>(tries: &mut Tries, places: impl Iterator<Item = &'a String>) {
    let mut blamed = BTreeSet::new();
    for place in places {
        let mut place = place.as_str();
        while blamed.insert(place) && tries.get(place).is_some_and(|tried| *tried >= TRIES_MAX) {
            place = place.rsplit_once('/').unwrap_or_default().0;
        }
    }
    blamed.into_iter().for_each(|place| *tries.entry(place.into()).or_default() += 1);
}
