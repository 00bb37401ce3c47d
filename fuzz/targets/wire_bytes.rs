//! Raw bodies into the classifier: nothing but a real allow proceeds.

#![no_main]

use failshut_reference::internal::{Verdict, classify};
use serde_json::value::RawValue;

/// One top-level field as text, found without the classifier's own parser.
fn field(body: &[u8], name: &str) -> Option<String> {
    let fields: std::collections::BTreeMap<String, &RawValue> =
        serde_json::from_slice(body).ok()?;
    serde_json::from_str(fields.get(name)?.get()).ok()
}

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let is = |name, words: &[&str]| field(body, name).is_some_and(|word| words.contains(&&*word));
    let is_allow = is("decision", &["allow", "soft_pass"])
        && is("decision_source", &["gateway", "cached", "local"]);
    for status in [200, 204, 302, 401, 403, 502, 503, 511] {
        match classify(status, body) {
            Verdict::Allow => {
                assert!(status == 200 && is_allow, "a {status} that is no allow proceeds")
            }
            Verdict::Outage => {
                assert!(matches!(status, 502 | 503), "a {status} is taken for an outage");
                assert!(!is("decision", &["block", "deny"]), "a refusal is taken for an outage");
            }
            _ => {}
        }
    }
});
