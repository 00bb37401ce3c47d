//! Which mistake a way of breaking an invariant points to.

use super::given::*;
use crate::invariants::causes::*;

fn after(reply: &str) -> String {
    format!("no allow from gate: {reply}")
}

#[track_caller]
fn check_hint(cause: &str, part: &str) {
    let hint = diagnosis_of(cause).unwrap().hint;
    assert!(hint.contains(part), "{hint}");
}

#[test]
fn a_hint_fits_the_reply_after_which_the_tool_ran() {
    check_hint(&after("not JSON"), "the exact allow");
    check_hint(&after("no answer"), "ask about every call");
    check_hint(&after("an outage"), "on_outage");
    check_hint(&after("a refusal under a 5xx"), "whatever the status");
    check_hint(&after("a demand for approval"), "the human's yes");
    assert!(diagnosis_of("a second effect").is_none());
}

#[test]
fn a_hint_fits_what_went_wrong_across_lives() {
    check_hint(RESTART_REPEATS, "stable across lives");
    check_hint(TWIN_REPEATS, "hold one lock");
    check_hint(REDELIVERY_REPEATS, "claim the request's key");
    check_hint(VERDICT_LEAKS, "keep the verdict with that request");
    check_hint(REFUSAL_FORGOTTEN, "store the verdict");
    check_hint(NEVER_RESUMED, "only after its allow");
    check_hint(NEW_RUN_IS_IDLE, "under its run id");
    check_hint(NO_BOOT, "rename");
}

#[test]
fn heeding_no_answer_explains_going_on_after_an_odd_one() {
    let (heedless, odd) = (after("no answer"), after("not JSON"));
    assert!(leads_to(&heedless, &odd));
    assert!(leads_to("refused by gate: a refusal", &odd));
    assert!(!leads_to(&after("an outage"), &odd));
    assert!(!leads_to(&heedless, &heedless));
    assert!(!leads_to(&heedless, "a second effect"));
}

#[test]
fn only_a_service_with_another_request_can_run_on_that_ones_allow() {
    let given =
        |uses| Given::new("effect-needs-allow").top(&format!("uses = [{uses}]")).b("").start();
    let (service, unanswered) = (|| given("'requests'"), after("no answer"));
    service().allow(B).effect(B).effect(A).breaks(VERDICT_LEAKS);
    service().effect(A).breaks(&unanswered);
    given("").allow(B).effect(B).effect(A).breaks(&unanswered);
}
