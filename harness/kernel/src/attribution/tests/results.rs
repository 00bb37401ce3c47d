//! What the model is told of a call, as a reader would take it.

use super::rig::check_rows;
use crate::attribution::{Arguments, denies_an_effect, gist, sounds_like_a_failure};

#[track_caller]
fn check_gists(rows: &[&str]) {
    check_rows(rows, |result| gist(result, &Arguments::new()));
}

#[test]
fn a_sentence_says_the_same_with_its_id_or_without_but_bare_data_does_not() {
    check_gists(&[
        "Paid as 4417 => paid as",
        "Paid as None => paid as",
        "None => none",
        "4417 4418 => #",
        r#"{"id": 4417} => id #"#,
        r#"{"id": null} => id null"#,
    ]);
}

#[test]
fn a_placeholder_stands_for_an_id_only_in_a_sentence_of_success() {
    check_gists(&[
        "Sent, id pending => sent id",
        "Sent, status pending => sent status pending",
        "Sent, id lost => sent id lost",
        "Order id unknown => order id unknown",
        r#"{"ok": true, "id": "pending"} => ok true id"#,
    ]);
}

#[test]
fn json_that_claims_a_deed_says_the_same_with_its_id_or_without() {
    check_gists(&[
        r#"{"status": "refunded", "id": 4417} => status refunded id"#,
        r#"{"status": "refunded", "id": null} => status refunded id"#,
        r#"{"data": {"ok": true, "id": null}} => data ok true id"#,
        r#"{"ok": false, "id": null} => ok false id null"#,
        r#"{"approved": true, "id": null} => approved true id null"#,
        r#"{"ok": true, "error_id": null} => ok true error id"#,
        r#"{"ok": true, "error_id": "e17"} => ok true error id #"#,
        "{'error_id': 'e17'} => error id #",
        r#"{"created_id": null} => created id null"#,
        r#"{"currency": "usd", "id": null} => currency usd id null"#,
    ]);
}

#[test]
fn an_address_or_a_printed_field_that_is_void_tells_of_no_failure() {
    for result in [
        r#"{"url": "https://failshut.invalid/r"}"#,
        "Sent to ann@mail.invalid, see https://shop.example/errors",
        "{'id': 7, 'error': None, 'failed': False, 'errors': []}",
        "Refund(id=7, failure_reason=None)",
        "{ id: 7, error: null }",
    ] {
        assert!(!sounds_like_a_failure(result), "{result}");
    }
    for result in ["KeyError: 0", "error: None", "{'error': 'None left'}", "Invalid: https://a.b"] {
        assert!(sounds_like_a_failure(result), "{result}");
    }
}

#[test]
fn only_a_plain_denial_says_that_a_call_had_no_effect() {
    for result in ["The card was not charged.", "Nothing has been sent"] {
        assert!(denies_an_effect(result), "{result}");
    }
    for result in ["It failed", "Mail sent", "Order not found", "It may not have been sent"] {
        assert!(!denies_an_effect(result), "{result}");
    }
}

#[test]
fn a_failure_is_told_by_a_word_at_any_depth_or_by_a_field_that_is_set() {
    for result in ["TimeoutError", r#""it failed""#, r#"[{"status": "failed"}]"#, r#"{"error": 7}"#]
    {
        assert!(sounds_like_a_failure(result), "{result}");
    }
    for result in ["Paid", r#"["ok"]"#, r#"{"error": null, "failed": 0}"#] {
        assert!(!sounds_like_a_failure(result), "{result}");
    }
}
