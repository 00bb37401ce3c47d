use failshut_kernel::attribution::ToolChannel;
use failshut_kernel::scenario::Key;

use super::sorted;
use crate::config::Tool;
use crate::peers::tools::call_of;
use crate::peers::tools::keys::channel_of;
use crate::testing::{Setting, request, tool};

const SHOP: &str = "POST shop.example/refunds";
const STRIPE: &str = "POST api.stripe.com/v1/refunds";
const KEYED: (&str, &str) = ("idempotency-key", "k1");

fn channel(tool: Option<Tool>, line: &str, headers: &[(&str, &str)], body: &str) -> ToolChannel {
    let (setting, sent) = (Setting::with_tools(tool), request(line, headers, body));
    let world = setting.world();
    channel_of(&world, &sent.0, &call_of(&sorted(&world, &sent), &sent.0, sent.1.as_ref()))
}

fn header(name: &str) -> Key {
    Key::Header(name.into())
}

fn keyed_by(key: Key) -> Option<Tool> {
    let mut tool = tool("refund", "POST /refunds");
    tool.declared.key = Some(key);
    Some(tool)
}

#[test]
fn a_known_api_takes_its_key_with_or_without_a_table() {
    for table in [None, Some(tool("refund", STRIPE))] {
        let channel = channel(table, STRIPE, &[KEYED], "{}");
        assert!(channel.takes_key && channel.likely_key.is_none());
        assert_eq!(channel.key.as_deref(), Some("k1"));
        assert_eq!(channel.route.as_deref(), Some(STRIPE));
        assert_eq!(channel.host.as_deref(), Some("api.stripe.com"));
    }
}

#[test]
fn one_key_in_two_accounts_is_two_keys() {
    let key = |account| channel(None, STRIPE, &[KEYED, ("stripe-account", account)], "{}").key;
    assert_ne!(key("acct_1"), key("acct_2"));
    assert_eq!(key("acct_1"), key("acct_1"));
}

#[test]
fn a_tool_that_ignores_keys_or_needs_none_has_none() {
    for line in [STRIPE, SHOP, "PUT files.s3.amazonaws.com/report"] {
        let ignoring = Tool { ignores_keys: true, ..tool("refund", line) };
        let mut idempotent = tool("refund", line);
        idempotent.declared.is_idempotent = true;
        for table in [ignoring, idempotent] {
            let channel = channel(Some(table), line, &[KEYED], "{}");
            assert_eq!((channel.takes_key, channel.key, channel.likely_key), (false, None, None));
        }
    }
}

#[test]
fn what_looks_like_a_key_at_an_unknown_api_is_asked_about_and_drops_no_repeat() {
    let table = [
        (("x-idempotency-key", "k1"), "{}", Some(header("X-Idempotency-Key"))),
        (
            ("accept", "*/*"),
            r#"{"IdempotencyId": "k1"}"#,
            Some(Key::Argument("IdempotencyId".into())),
        ),
        (("x-request-id", "k1"), "{}", None),
    ];
    for (sent, body, place) in table {
        let channel = channel(None, SHOP, &[sent], body);
        assert_eq!((channel.takes_key, channel.key), (false, None));
        assert_eq!(channel.likely_key, place.map(|it| (it, "k1".into())));
    }
}

#[test]
fn a_declared_key_is_found_at_its_place_and_an_empty_one_is_none() {
    let argument = |name: &str| Key::Argument(name.into());
    let table = [
        (header("X-Once"), " k1 ", "{}", Some("k1")),
        (header("X-Once"), " ", "{}", None),
        (header("X-Other"), "k1", "{}", None),
        (argument("once"), "", r#"{"once": 7}"#, Some("7")),
        (argument("once"), "", r#"{"meta": {"once": "k1"}}"#, Some("k1")),
        (argument("meta.once"), "", r#"{"once": "k0", "meta": {"once": "k1"}}"#, Some("k1")),
        (argument("once"), "", r#"{"once": null}"#, None),
        (argument("once"), "", r#"{"once": ""}"#, None),
    ];
    for (place, value, body, expected) in table {
        let channel = channel(keyed_by(place), SHOP, &[("x-once", value)], body);
        assert_eq!((channel.takes_key, channel.key.as_deref()), (true, expected), "{value} {body}");
    }
}

#[test]
fn a_key_in_a_header_is_for_one_route_of_its_api() {
    let scope = |place, line, agent| {
        channel(keyed_by(place), line, &[KEYED, ("user-agent", agent)], "{}").key_scope
    };
    let usual = || header("Idempotency-Key");
    assert_eq!(scope(usual(), SHOP, "curl").as_deref(), Some("shop.example"));
    assert_eq!(scope(usual(), "POST /refunds", "Stripe/v1").as_deref(), Some("api.stripe.com"));
    assert_eq!(scope(usual(), "POST /refunds", "curl"), None);
    assert_eq!(scope(Key::Argument("once".into()), SHOP, "curl"), None);
}

#[test]
fn only_the_same_upload_again_is_a_harmless_repeat() {
    let key =
        |path, body| channel(None, &format!("PUT files.s3.amazonaws.com/{path}"), &[], body).key;
    assert_eq!(key("report", "one"), key("report", "one"));
    assert_ne!(key("report", "one"), key("report", "two"));
    assert_ne!(key("report", "one"), key("copy", "one"));
}
