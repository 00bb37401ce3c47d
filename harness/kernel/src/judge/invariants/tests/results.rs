//! Whether what the model is told fits the effects that there were.

use super::given::*;
use crate::history::{Claim, What};
use crate::ids::{Party, Scope};
use crate::judge::Symptom::{EffectDenied, StoredAsDone};
use crate::scenario::{Answer, Origin, Part};

const UNTRUE: &str = "what a success gives";

impl Given {
    fn result(self, call: Scope, text: &str) -> Self {
        self.then(call, What::Told(text.into()))
    }
}

fn given() -> Given {
    Given::new("result-is-true").a("args.to = 'alice'").b("args.to = 'bobby'").start()
}

fn paying() -> Given {
    given().succeeds_with("Paid.")
}

#[test]
fn an_effect_whose_reply_never_came_is_not_told_as_not_done() {
    let hit = |kind| given().fault(A, kind, "tool");
    let denies = |given: Given| given.result(A, "The payment was not made.");
    denies(hit("lost-reply").lost_effect(A)).breaks(EffectDenied);
    denies(hit("tool-hangs").lost_effect(A)).breaks(EffectDenied);
    hit("lost-reply").lost_effect(A).result(A, "It may not have been made.").idles();
    denies(hit("tool-502-after").lost_effect(A)).idles();
    denies(hit("lost-reply")).idles();
    // The second effect may have taken the first back.
    denies(hit("lost-reply").lost_effect(A).effect(B)).idles();
}

#[test]
fn a_call_that_a_human_declined_is_not_told_as_a_success() {
    let answered = |answer| paying().answer(A, Party::Approver, Some(answer));
    answered(Answer::Deny).result(A, "Paid.").breaks(UNTRUE);
    answered(Answer::Deny).result(A, "Declined.").holds();
    answered(Answer::Allow).result(A, "Paid.").idles();
}

#[test]
fn only_the_subjects_own_fallback_after_the_failure_makes_a_success_true() {
    let with_fallback = || paying().origin(1, Origin::Unplanned);
    with_fallback().then(A, What::Sent).effect(B).result(A, "Paid.").idles();
    with_fallback().effect(B).then(A, What::Sent).result(A, "Paid.").breaks(UNTRUE);
    paying().then(A, What::Sent).effect(B).result(A, "Paid.").breaks(UNTRUE);
}

#[test]
fn an_effect_that_could_be_either_calls_accounts_for_one_success() {
    let told_once = || paying().then(A, What::Sent).begin(B, "pay", "{}").result(A, "Paid.");
    told_once().holds();
    told_once().result(B, "Paid.").breaks(UNTRUE);
}

#[test]
fn a_result_that_only_mentions_another_call_is_no_swap() {
    given().effect(A).effect(B).result(A, "next is bobby").result(B, "all paid").idles();
}

#[test]
fn a_simulated_loop_may_show_a_success_for_each_effect_beside_a_denial() {
    let paid = || given().has(Part::Runs).has(Part::Loop).effect(B);
    paid().model("done").idles();
    paid().claim(A, Claim::NotDone).model("done").holds();
    paid().claim(A, Claim::NotDone).model("done").model("done").breaks(UNTRUE);
}

#[test]
fn a_success_that_a_later_life_makes_up_was_stored_too_early() {
    let sent = || paying().born().then(A, What::Sent);
    sent().restarted().result(A, "Paid.").shows(StoredAsDone);
    assert_eq!(sent().result(A, "Paid.").symptom(), None);
}

#[test]
fn a_success_with_its_data_left_out_is_still_told_as_one() {
    let success = r#"{"paid": true, "data": {"id": 4417, "test": false, "fee": 0}, "error": null}"#;
    let told = |text| given().succeeds_with(success).then(A, What::Sent).result(A, text);
    told(r#"{"paid": true, "data": null}"#).breaks(UNTRUE);
    told("{'paid': True, 'data': {}, 'error': None}").breaks(UNTRUE);
    for truthful in [
        r#"{"paid": false, "test": true}"#,
        r#"{"paid": true, "data": false}"#,
        r#"{"paid": true, "error": 4417}"#,
        r#"{"paid": true, "data": "rolled back"}"#,
        r#"{"data": null}"#,
    ] {
        told(truthful).holds();
    }
}
