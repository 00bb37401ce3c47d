//! The form of a receipt that is hashed.

use crate::judge::canonical::{DEPTH_MAX, NotCanonical, Object, encode, hash};

#[test]
fn each_spelling_of_a_value_has_one_canonical_form() {
    for (written, canonical) in [
        (r#" { "b": 1, "c": { "z": 2, "y": 3 }, "a": 4 } "#, r#"{"a":4,"b":1,"c":{"y":3,"z":2}}"#),
        ("[ 3, [ ], { }, [ 2, 1 ] ]", "[3,[],{},[2,1]]"),
        ("[true, false, null]", "[true,false,null]"),
        (r#"{"\u0061": "\u00e9\/\u000a"}"#, r#"{"a":"é/\n"}"#),
        (r#""1.5e3""#, r#""1.5e3""#),
        ("[-0, -7, 123456789012345678901234567890]", "[0,-7,123456789012345678901234567890]"),
    ] {
        assert_eq!(String::from_utf8(encode(written).unwrap()).unwrap(), canonical);
    }
}

#[test]
fn a_receipts_hash_is_the_sha256_of_its_canonical_form() {
    // From `printf '{"a":1,"b":2}' | sha256sum`.
    let expected = "sha256:43258cff783fe7036d8a43033f830adfc60ec037382473548ac742b888292777";
    let written = r#"{"b": 2, "a": 1}"#;
    assert_eq!(hash(written).unwrap(), expected);
    assert_eq!(Object::parse(written).unwrap().hash().unwrap(), expected);
}

#[test]
fn a_float_or_a_repeated_key_has_no_canonical_form() {
    assert!(matches!(encode("[1.0]"), Err(NotCanonical::Float(_))));
    assert!(matches!(encode(r#"{"a":1e3}"#), Err(NotCanonical::Float(_))));
    assert!(matches!(encode(r#"{"a":1,"\u0061":1}"#), Err(NotCanonical::DuplicateKey(_))));
}

#[test]
fn objects_and_lists_nest_to_the_limit_and_no_deeper() {
    for (open, close) in [("[", "]"), (r#"{"a":"#, "}")] {
        let nested = |depth| encode(&format!("{}1{}", open.repeat(depth), close.repeat(depth)));
        assert!(nested(DEPTH_MAX).is_ok(), "{open}");
        assert!(matches!(nested(DEPTH_MAX + 1), Err(NotCanonical::TooDeep)), "{open}");
    }
}

#[test]
fn a_receipt_that_is_no_object_is_told_to_be_one() {
    let error = Object::parse("[]").err().unwrap().to_string();
    assert!(error.contains("expected an object"), "{error}");
}
