use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{json_values, seeded};

#[test]
fn the_hash_is_of_compact_json_with_sorted_keys() {
    // printf '%s' '{"a":[1,"é\n"],"b":null}' | sha256sum
    let receipt = serde_json::from_str(r#"{ "b": null, "a": [1, "\u00e9\u000a"] }"#).unwrap();
    assert_eq!(
        hash(receipt),
        "sha256:54cc9e637135f1deb68d1f0704709efcc0e624623d0bfb1a19b51bf553820f2f"
    );
}

proptest! {
    #![proptest_config(seeded())]

    /// The judge encodes from text and the reference from values, with no code in common.
    #[test]
    fn the_reference_and_the_judge_agree_on_the_hash(receipt in json_values()) {
        let text = serde_json::to_string_pretty(&receipt).unwrap();
        prop_assert!(can_record(&receipt));
        prop_assert_eq!(hash(receipt), failshut_kernel::judge::canonical::hash(&text).unwrap());
    }

    #[test]
    fn different_receipts_have_different_hashes(one in json_values(), other in json_values()) {
        prop_assert_eq!(one == other, hash(one) == hash(other));
    }

    #[test]
    fn a_float_anywhere_cannot_be_recorded(sibling in json_values()) {
        let receipt = json!({"a": [sibling, {"b": 0.5}]});
        prop_assert!(!can_record(&receipt));
        prop_assert!(failshut_kernel::judge::canonical::hash(&receipt.to_string()).is_err());
    }
}
