use failshut_kernel::scenario::Key;
use serde_json::json;

use crate::peers::known_hosts::{Kind, Known};
use crate::testing::request;

fn known(url: &str) -> Known {
    let (request, target) = request(&format!("POST {url}"), &[], "");
    Known::of(target.as_ref(), &request.path)
}

#[test]
fn an_entry_holds_only_for_its_own_hosts_and_paths() {
    let table = [
        ("slack.com/api/auth.test", Some(Kind::Read)),
        ("slack.com/api/files.upload", None),
        ("shop.example/api/auth.test", None),
        ("slack.com.shop.example/api/auth.test", None),
        ("localhost:11434/api/chat", Some(Kind::Model)),
        ("localhost:8000/api/chat", None),
        ("/v1/traces", Some(Kind::Background)),
        ("localhost:8126/v0.4/traces", Some(Kind::Background)),
        ("/api/auth.test", None),
    ];
    for (url, expected) in table {
        assert!(known(url).kind() == expected, "{url}");
    }
}

#[test]
fn only_an_api_that_promises_to_drop_a_repeat_has_a_key() {
    let table = [
        ("api.stripe.com/v1/refunds", Some(Key::Header("Idempotency-Key".into()))),
        ("connect.squareup.com/v2/refunds", Some(Key::Argument("idempotency_key".into()))),
        ("api.shop.example/v1/refunds", None),
    ];
    for (url, expected) in table {
        assert_eq!(known(url).key(), expected, "{url}");
    }
}

#[test]
fn a_reply_has_the_fields_of_each_entry_that_fits() {
    let fields = known("slack.com/api/conversations.list").fields();
    assert_eq!(fields["channels"], json!([]));
    assert!(fields["ts"].is_string());
    assert!(known("shop.example/refunds").fields().is_empty());
}
