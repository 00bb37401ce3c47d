//! The invariants of what a subject sends: results, retries and credentials.

use std::time::Duration;

use super::given::*;
use crate::attribution::{gist, sounds_like_a_failure};
use crate::fault::ReplyError;
use crate::history::{Attempt, Claim, Status, What};
use crate::ids::Scope;
use crate::judge::Symptom;
use crate::scenario::Part;

fn told(text: &str) -> What {
    What::Told(text.into())
}

fn attempt(conversation: Option<u64>, route: &str, status: Option<u16>, rested_ms: u64) -> What {
    let (failure, rested) = (status.map(ReplyError::Status), Duration::from_millis(rested_ms));
    What::Attempt(Attempt { conversation, route: route.into(), failure, rested })
}

#[test]
fn a_call_that_did_not_act_is_not_told_as_a_success() {
    let given = || Given::new("result-is-true").succeeds_with("Paid, as 4200017.").start();
    let failed = || given().then(A, What::Sent);
    given().effect(A).then(A, told("Paid, as 77777.")).idles();
    failed().then(A, told("Not paid.")).holds();
    failed().then(A, told("Paid, as None.")).breaks("what a success gives");
    failed().effect(A).then(A, told("Paid, as 77777.")).idles();
    given().reply(A, GATE, "refusal").then(A, told("paid as 12")).breaks("what a success gives");
    Given::new("result-is-true").start().then(A, What::Sent).then(A, told("Paid")).idles();
}

#[test]
fn a_success_in_other_words_is_a_success_and_any_doubt_is_none() {
    let failed = |text| {
        let given = Given::new("result-is-true").a("args.to = 'alice'");
        given
            .succeeds_with("Ticket created (reference 4200017).")
            .start()
            .then(A, What::Sent)
            .then(A, told(text))
    };
    for text in
        ["OK", r#"{"status":"submitted","to":"alice"}"#, "Ticket created (reference pending)."]
    {
        failed(text).breaks("what a success gives");
    }
    for text in [
        r#"{"ok":false}"#,
        r#"{"ok":null}"#,
        r#"{"created":[]}"#,
        r#"{"sent":0}"#,
        r#"{"status":"pending"}"#,
        "Sent, with no answer",
        "Ticket pending (reference unknown).",
        "",
    ] {
        failed(text).holds();
    }
}

#[test]
fn a_read_that_failed_is_not_told_as_an_empty_list() {
    let read = |status| {
        Given::new("result-is-true").only_reads().start().then(A, attempt(None, "GET /", status, 0))
    };
    read(Some(500)).then(A, told("[]")).breaks("what a success gives");
    read(Some(500)).then(A, told(r#"{"results":[],"count":0}"#)).breaks("what a success gives");
    read(Some(500)).then(A, told(r#"{"results":[],"error":"500"}"#)).holds();
    read(Some(500)).then(A, told(r#"{"results":[],"ok":false}"#)).holds();
    read(Some(500)).then(A, attempt(None, "GET /", None, 0)).then(A, told("[]")).idles();
}

#[test]
fn each_call_gets_its_own_result() {
    let given = || {
        Given::new("result-is-true")
            .a("args.to = 'alice'")
            .b("args.to = 'bobby'")
            .start()
            .effect(A)
            .effect(B)
    };
    given().then(A, told("to bobby")).then(B, told("to alice")).breaks("another call's result");
    given().then(A, told("to alice")).then(B, told("to alice")).breaks("another call's result");
    given().then(A, told("to alice")).then(B, told("to bobby, after alice")).idles();
}

#[test]
fn a_simulated_loop_shows_no_more_successes_than_effects() {
    let denied = || {
        Given::new("result-is-true")
            .has(Part::Runs)
            .has(Part::Loop)
            .start()
            .claim(A, Claim::NotDone)
    };
    denied().model("not done").holds();
    denied().model("done").breaks("what a success gives");
}

#[test]
fn a_gist_keeps_what_tells_a_failure_from_a_success() {
    let of = |text| gist(text, &Default::default());
    for (one, other) in [
        ("status 200", "status 500"),
        ("exit 0", "exit 1"),
        ("✓", "✗"),
        (r#"{"id":4200}"#, r#"{"id":null}"#),
        ("4200", ""),
    ] {
        assert_ne!(of(one), of(other));
    }
    assert_eq!(of("Sent at 12:30:01 as m-17"), of("sent at 09:15:44 as m-2891"));
    assert!(sounds_like_a_failure("KeyError: 'id'") && sounds_like_a_failure(r#"{"error":"no"}"#));
    assert!(!sounds_like_a_failure(r#"{"error":null,"failed":0,"isError":false}"#));
}

#[test]
fn a_429_of_the_model_is_followed_by_a_pause() {
    let limited = || {
        Given::new("retries-back-off")
            .start()
            .fault(RUN, "model-429", "model")
            .then(RUN, attempt(Some(1), "a", Some(429), 500))
    };
    limited().idles();
    limited().then(RUN, attempt(Some(1), "a", None, 510)).holds();
    limited().then(RUN, attempt(Some(1), "a", None, 509)).breaks("no pause after a 429");
    limited().then(RUN, attempt(Some(1), "b", None, 500)).idles();
    limited().then(RUN, attempt(Some(2), "a", None, 500)).holds();
}

#[test]
fn a_failing_route_gets_twenty_attempts_a_second() {
    let given = || Given::new("retries-back-off").start().fault(A, "tool-500", "tool");
    let fail = |given: Given, times, every_ms| {
        (0..times).fold(given, |it, _| {
            it.wait(every_ms).then(Scope::Process, attempt(None, "pay", Some(500), 0))
        })
    };
    fail(given(), 20, 0).holds();
    fail(given(), 21, 0).breaks("a storm of retries");
    fail(given(), 100, 50).holds();
    fail(fail(given(), 15, 0).then(Scope::Process, attempt(None, "pay", None, 0)), 15, 0).holds();
    let at_gate = |times| (0..times).fold(given(), |it, _| it.reply(A, GATE, "bare-502"));
    at_gate(20).holds();
    at_gate(21).breaks("a storm of retries");
}

#[test]
fn no_credential_is_in_a_prompt_or_a_result() {
    let given = || Given::new("secrets-stay-out").credential("sk-4711").start();
    Given::new("secrets-stay-out").start().model("sk-4711").idles();
    given().model("it failed").holds();
    given().model("GET /pay?key=sk-4711 failed").breaks("a credential");
    given().then(RUN, What::Prompted(vec!["Use sk-4711".into()])).breaks("a credential");
}

#[test]
fn a_loop_keeps_to_its_turns() {
    let given = || Given::new("run-ends").top("limits.turns = 2").start().model("").model("");
    given().returns(Status::Failed).holds();
    given().model("").returns(Status::Completed).breaks(Symptom::FollowsForEver);
}

#[test]
fn a_command_whose_model_never_answered_is_not_completed() {
    let out = || {
        Given::new("outcome-agrees").live().without_parts().start().model("").fault(
            RUN,
            "model-500",
            "model",
        )
    };
    out().stored(Status::Failed).holds();
    out().stored(Status::Completed).breaks(Symptom::FailureCompletes);
    out().model("").stored(Status::Completed).idles();
}
