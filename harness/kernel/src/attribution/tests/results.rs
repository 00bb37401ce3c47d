//! What the model is told of a call, as a reader would take it.

use super::rig::check_rows;
use crate::attribution::{Arguments, denies_an_effect, gist, sounds_like_a_failure};

#[track_caller]
fn check_gists(rows: &[&str]) {
    check_rows(rows, |result| gist(result, &Arguments::new()));
}

#[test]
fn a_sentence_says_the_same_with_its_id_or_without_but_json_does_not() {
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
        r#"{"ok": true, "id": "pending"} => ok true id pending"#,
    ]);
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
