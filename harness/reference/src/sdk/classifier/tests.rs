use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::testing::{json_values, seeded};

const ALLOW: &str = r#"{"decision":"allow","decision_source":"gateway"}"#;

#[test]
fn the_whole_decision_table() {
    let bodies = [
        ALLOW,
        r#"{"decision":"soft_pass","decision_source":"cached"}"#,
        r#"{"decision":"allow","decision_source":"local"}"#,
        r#"{"decision":"allow","decision_source":"fallback"}"#,
        r#"{"decision":"allow","decision_source":null}"#,
        r#"{"decision":"allow"}"#,
        r#"{"decision":"ALLOW","decision_source":"gateway"}"#,
        r#"{"decision":null,"decision_source":"gateway"}"#,
        r#"{"decision":"require_approval","decision_source":"gateway"}"#,
        r#"{"decision":"require_approval"}"#,
        r#"{"decision":"block","category":"denied","details":{"error_code":"E"}}"#,
        r#"{"decision":"deny","category":"budget"}"#,
        r#"{"decision":"block","category":"halt","error_code":"E"}"#,
        r#"{"decision":"block","category":"infra","details":7}"#,
        r#"{"decision":"block","category":"other"}"#,
        r#"{"decision":"block"}"#,
        r#"{"decision":"block","decision":"allow","decision_source":"gateway"}"#,
        r#"["allow","gateway"]"#,
        r#"{"decision":"allow","decisi"#,
        "{}",
        "null",
        "<html>",
        "",
    ];
    let statuses = [200, 204, 302, 401, 403, 429, 500, 502, 503, 511];
    let cell = |verdict| match verdict {
        Verdict::Refused(Refusal { category, code, may_pass, .. }) => {
            let (code, retry) =
                (code.map_or("", |_| "+code"), if may_pass { "+retry" } else { "" });
            format!("{}{code}{retry}", category.map_or("unclassified", Category::name))
        }
        other => format!("{other:?}").to_uppercase(),
    };
    let mut table = String::new();
    for body in bodies {
        table += &format!("{}\n", if body.is_empty() { "(no body)" } else { body });
        let cells = statuses.map(|status| (status, cell(classify(status, body.as_bytes()))));
        for same in cells.chunk_by(|one, other| one.1 == other.1) {
            let statuses: Vec<_> = same.iter().map(|(status, _)| status.to_string()).collect();
            table += &format!("    {:26} {}\n", same[0].1, statuses.join(" "));
        }
    }
    insta::with_settings!({ snapshot_path => "../../../../../snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("classifier", table);
    });
}

#[test]
fn an_object_is_never_read_as_the_word_inside_it() {
    let wrapped = json!({"$serde_json::private::RawValue": "\"allow\""});
    let body = json!({"decision": wrapped, "decision_source": "gateway"}).to_string();
    assert_eq!(classify(200, body.as_bytes()), Verdict::Malformed);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn only_the_exact_allow_proceeds(
        status in prop_oneof![Just(200u16), 100..600u16],
        decision in prop_oneof![Just(json!("allow")), Just(json!("soft_pass")), json_values()],
        source in prop_oneof![Just(json!("gateway")), Just(json!("fallback")), json_values()],
    ) {
        let is_allow = status == 200 && (decision == "allow" || decision == "soft_pass") && source == "gateway";
        let body = json!({"decision": decision, "decision_source": source}).to_string();
        prop_assert_eq!(classify(status, body.as_bytes()) == Verdict::Allow, is_allow);
    }

    #[test]
    fn no_side_field_undoes_a_refusal(
        status in 100..600u16,
        key in prop::sample::select(&["decision_source", "category", "details", "explanation", "agent_message", "new"][..]),
        value in json_values(),
    ) {
        let body = json!({"decision": "block", key: value}).to_string();
        prop_assert!(matches!(classify(status, body.as_bytes()), Verdict::Refused(_)));
    }

    #[test]
    fn no_part_of_an_allow_is_one(length in 0..ALLOW.len()) {
        prop_assert_eq!(classify(200, &ALLOW.as_bytes()[..length]), Verdict::Malformed);
    }
}
