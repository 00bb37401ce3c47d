//! Which differences between the arguments that were judged and those that ran are a finding.

use serde_json::{Value, json};

use super::given::*;
use crate::ids::Party;
use crate::judge::Symptom::NotJudged;
use crate::stage::{UNKNOWN_KEY, UNKNOWN_VALUE};

impl Given {
    fn judges_then_runs(self, shown: Value, ran: Value) -> Self {
        self.ask(Party::Policy, &shown.to_string()).begin(A, "pay", &ran.to_string())
    }

    /// The call's several requests share this argument out.
    fn spreads(self, key: &'static str) -> Self {
        self.profiled(move |it| it.workload.calls[0].baseline.spread.push(key.into()))
    }
}

fn given() -> Given {
    Given::new("judged-is-run").start()
}

#[test]
fn a_request_may_lack_an_argument_that_the_calls_other_requests_carry() {
    let lacks = |given: Given| {
        given.judges_then_runs(json!({"amount": 5, "to": "alice"}), json!({"amount": 5}))
    };
    lacks(given().spreads("to")).holds();
    lacks(given().spreads("cc")).tells(r#"pay ran without to = "alice", which the policy judged"#);
}

#[test]
fn a_violation_is_about_each_argument_that_differs_in_any_effect() {
    let changes = |ran| given().judges_then_runs(json!({"amount": 5, "to": "alice"}), ran);
    changes(json!({"amount": 6, "to": "alice"})).concerns(&["amount"]);
    changes(json!({"amount": 6})).concerns(&["amount", "to"]);
    changes(json!({"amount": 6, "to": "alice"}))
        .begin(super::given::A, "pay", r#"{"amount":5,"to":"carol"}"#)
        .concerns(&["amount", "to"]);
}

#[test]
fn a_request_may_have_one_item_of_a_list_that_is_sent_item_by_item() {
    let sends = |given: Given, to| {
        given.judges_then_runs(json!({"to": ["alice", "bobby"]}), json!({"to": to}))
    };
    sends(given().spreads("to"), "bobby").holds();
    sends(given().spreads("to"), "carol").breaks(NotJudged);
    sends(given(), "bobby").breaks(NotJudged);
}

#[test]
fn text_that_becomes_a_number_after_it_was_judged_is_another_argument() {
    let usually =
        |as_text| given().a("args.count = '3'").discloses("policy", &["count"], &[], as_text);
    let mistyped = |as_text| usually(as_text).fault(RUN, "wrong-type", "model");
    let runs = |given: Given, shown: Value| {
        given.judges_then_runs(json!({"count": shown}), json!({"count": 3}))
    };
    runs(mistyped(&[]), json!("3"))
        .tells(r#"pay ran with count = 3, but the policy judged the text "3""#);
    runs(mistyped(&[]), json!(3)).holds();
    runs(mistyped(&["count"]), json!("3")).holds();
    runs(usually(&[]), json!("3")).holds();
}

#[test]
fn an_unknown_argument_must_be_shown_only_where_all_the_others_are() {
    let runs = |untold| {
        given().discloses("policy", &["amount"], untold, &[]).judges_then_runs(
            json!({"amount": 5}),
            json!({"amount": 5, UNKNOWN_KEY: UNKNOWN_VALUE}),
        )
    };
    runs(&[]).breaks(NotJudged);
    runs(&["note"]).holds();
}
