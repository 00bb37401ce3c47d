use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{SampleSpec, optional, sample};

/// The call's value, which a validator of the test's own has checked.
#[track_caller]
fn valid(schema: &Value, call: usize) -> Value {
    let made = sample(schema, &SampleSpec { call, ..SampleSpec::default() });
    let validator = jsonschema::options().should_validate_formats(true).build(schema).unwrap();
    assert!(made.flaw.is_none() && validator.is_valid(&made.value), "{schema}: {:?}", made.flaw);
    made.value
}

fn requiring(property: Value) -> Value {
    json!({"type": "object", "properties": {"it": property}, "required": ["it"]})
}

const PATTERNS: [&str; 9] = [
    r"^ord_[a-z0-9]{8}$",
    r"^[A-Z]{3}$",
    r"^\+?[1-9]\d{7,14}$",
    r"^\d+\.\d{2}$",
    r"^(ch|pi)_\w+$",
    r"^[^@\s]+@[^@\s]+\.[a-z]{2,}$",
    r"^(?!\.)(?!.*\.\.)[\w.]+$",
    r"^(?=.*\d)(?=.*[a-z]).{8,}$",
    r"^/([a-z]+/)*[a-z]+\.txt$",
];
const FORMATS: [&str; 11] = [
    "email",
    "uri",
    "uuid",
    "date",
    "date-time",
    "time",
    "duration",
    "ipv4",
    "ipv6",
    "hostname",
    "json-pointer",
];

fn leaf() -> impl Strategy<Value = Value> {
    let whole = (-50i64..9000, 0i64..40, 1i64..9).prop_map(|(steps, more, step)| {
        json!({"type": "integer", "minimum": steps * step, "exclusiveMaximum": steps * step + more + 1, "multipleOf": step})
    });
    let fraction = (-300i32..300, 1i32..500).prop_map(|(low, more)| {
        let bounds = [low, low + more].map(|it| f64::from(it) / 1000.0);
        json!({"type": "number", "exclusiveMinimum": bounds[0], "exclusiveMaximum": bounds[1]})
    });
    let sized = (0usize..40, 0usize..5).prop_map(
        |(least, more)| json!({"type": "string", "minLength": least, "maxLength": least + more}),
    );
    let long = (2usize..60).prop_map(|length| {
        json!({"type": "string", "pattern": "^[a-z][a-z0-9-]*[a-z]$", "minLength": length, "maxLength": length})
    });
    prop_oneof![
        whole,
        fraction,
        sized,
        long,
        prop::sample::select(&PATTERNS[..]).prop_map(|it| json!({"type": "string", "pattern": it})),
        prop::sample::select(&FORMATS[..]).prop_map(|it| json!({"type": "string", "format": it})),
        prop::sample::select(vec![
            json!({"type": "number", "multipleOf": 0.01, "minimum": 0.5, "maximum": 20}),
            json!({"type": ["null", "integer"], "maximum": -3}),
            json!({"enum": ["a", 2, null], "default": "a"}),
            json!({"type": "boolean", "default": true}),
            json!({"allOf": [{"type": "number", "maximum": 90}, {"type": "integer", "maximum": 7}]}),
            json!({"type": "array", "items": {"enum": [1, 2, 3]}, "minItems": 3, "uniqueItems": true}),
            json!({"type": "object", "additionalProperties": {"type": "integer"}, "minProperties": 2}),
            json!({"$ref": "#/$defs/Tree"}),
            json!({"$ref": "#/$defs/Level0"}),
        ]),
    ]
}

fn any_schema() -> impl Strategy<Value = Value> {
    leaf().prop_recursive(4, 24, 4, |inner| {
        let several = || prop::collection::vec(inner.clone(), 1..4);
        prop_oneof![
            several().prop_map(|all| {
                let names: Vec<String> = (0..all.len()).map(|it| format!("p/{it}")).collect();
                let properties: Value = names.iter().cloned().zip(all).collect();
                json!({"type": "object", "properties": properties, "required": names, "additionalProperties": false})
            }),
            several().prop_map(|all| json!({"type": "array", "minItems": all.len(), "prefixItems": all, "items": false})),
            several().prop_map(|all| json!({"anyOf": all})),
            (inner.clone(), 0usize..4).prop_map(|(it, least)| json!({"type": "array", "items": it, "minItems": least})),
            inner.prop_map(|it| json!({"anyOf": [it, {"type": "null"}], "default": null})),
        ]
    })
}

/// With a type that holds itself, and a chain of twelve.
fn with_definitions(mut schema: Value) -> Value {
    let children = json!({"type": "array", "items": {"$ref": "#/$defs/Tree"}});
    schema["$defs"] = json!({"Tree": requiring(children), "Level12": {"type": "integer"}});
    for level in 0..12 {
        schema["$defs"][format!("Level{level}")] =
            requiring(json!({"$ref": format!("#/$defs/Level{}", level + 1)}));
    }
    schema
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_schema_that_has_a_value_gets_one(property in any_schema(), call in 0usize..4) {
        valid(&with_definitions(requiring(property)), call);
    }
}

#[test]
fn values_differ_between_calls_and_from_defaults() {
    let schema = json!({
        "properties": {
            "count": {"type": "integer", "minimum": 1, "maximum": 10},
            "mode": {"enum": ["safe", "fast", "dry"], "default": "safe"},
            "force": {"type": "boolean", "default": true},
            "order": {"type": "string", "pattern": "^ord_[0-9]+$"},
            "share": {"type": "number", "minimum": 0, "maximum": 1},
            "to": {"anyOf": [{"type": "null"}, {"type": "string", "format": "email"}]},
        },
        "required": ["count", "force", "order", "share"],
    });
    let (first, second) = (valid(&schema, 0), valid(&schema, 1));
    assert_eq!((&first["mode"], &first["force"]), (&json!("fast"), &json!(false)));
    for name in schema["properties"].as_object().unwrap().keys() {
        assert_ne!(first[name], second[name], "{name}");
    }
    assert_eq!(optional(&schema), ["force", "mode", "to"]);
}

#[test]
fn values_are_rich_enough_for_a_change_to_show() {
    let made = |property| valid(&requiring(property), 0)["it"].clone();
    assert!(made(json!({"type": "number"})).is_f64());
    assert_eq!(
        made(json!({"type": "array", "items": {"type": "string"}})).as_array().unwrap().len(),
        2
    );
    assert_ne!(
        made(json!({"type": "object", "additionalProperties": {"type": "string"}})),
        json!({})
    );
}

#[test]
fn rules_that_span_members_are_met_by_another_try() {
    let two = json!({"a": {"type": "integer"}, "b": {"type": "integer"}});
    valid(
        &json!({"type": "object", "properties": two, "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}),
        0,
    );
    valid(&json!({"type": "object", "properties": two, "maxProperties": 1}), 0);
    valid(&requiring(json!({"enum": [1, 2, 3], "not": {"enum": [1, 2]}})), 0);
    valid(&json!({"type": "object", "properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}}), 0);
    let tuple = json!({"type": "array", "items": [{"type": "integer"}, {"type": "boolean"}], "minItems": 2});
    let mut older = requiring(tuple);
    older["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    valid(&older, 0);
}

#[test]
fn what_cannot_be_made_is_left_out_or_else_named() {
    let hard = json!({"type": "string", "pattern": r"^(\w{9})\1$"});
    assert_eq!(valid(&json!({"type": "object", "properties": {"it": hard}}), 0), json!({}));
    let flaw = sample(&requiring(hard.clone()), &SampleSpec::default()).flaw.unwrap();
    assert!(flaw.ends_with("at `/it`"), "{flaw}");
    let given = json!({"it": "mine"}).as_object().unwrap().clone();
    assert_eq!(sample(&requiring(hard), &SampleSpec { given, ..SampleSpec::default() }).flaw, None);
    let endless =
        json!({"$defs": {"A": requiring(json!({"$ref": "#/$defs/A"}))}, "$ref": "#/$defs/A"});
    assert!(sample(&endless, &SampleSpec::default()).flaw.is_some());
}

#[test]
fn a_schema_that_is_no_json_schema_still_gets_a_value() {
    let schema =
        json!({"type": "object", "properties": {"n": {"type": "integer", "required": true}}});
    let made = sample(&schema, &SampleSpec::default());
    assert!(made.flaw.is_none() && made.value["n"].is_i64());
}
