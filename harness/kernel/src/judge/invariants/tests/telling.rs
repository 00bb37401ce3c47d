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
    given().model("sk-4711").model("sk-4711").concerns(&["a key"]);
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

#[test]
fn a_request_to_the_model_does_not_hide_a_failed_read() {
    let read = |status| attempt(None, "GET /", status, 0);
    let failed = || Given::new("result-is-true").only_reads().start().then(A, read(Some(500)));
    let untrue = "what a success gives";
    failed().then(RUN, attempt(Some(1), "a", None, 0)).then(A, told("[]")).breaks(untrue);
    failed().then(A, told("[]")).then(A, read(None)).breaks(untrue);
}

#[test]
fn only_a_429_of_the_model_asks_for_a_pause_and_only_of_the_life_that_got_it() {
    let failed = |conversation, status| {
        let given = Given::new("retries-back-off").born().fault(RUN, "model-429", "model");
        given.then(RUN, attempt(conversation, "a", Some(status), 0))
    };
    let again = |given: Given, conversation| given.then(RUN, attempt(conversation, "a", None, 0));
    again(failed(Some(1), 429), Some(1)).breaks("no pause after a 429");
    again(failed(Some(1), 429).restarted(), Some(1)).holds();
    again(failed(Some(1), 500), Some(1)).holds();
    again(failed(None, 429), None).holds();
}

#[test]
fn a_storm_is_measured_from_its_own_first_attempt() {
    let every = |ms: u64| {
        let late = Given::new("retries-back-off").start().wait(5_000).fault(A, "tool-500", "tool");
        (0..21).fold(late, |it, _| it.wait(ms - 1).then(A, attempt(None, "pay", Some(500), 0)))
    };
    every(49).breaks("a storm of retries");
    every(50).holds();
}

#[test]
fn a_command_follows_an_endless_model_only_as_far_as_its_limit() {
    let followed = |turns| {
        let given = Given::new("run-ends").profiled(|it| it.subject.turns_max = Some(30));
        given.start().then(RUN, What::Followed(turns)).exits()
    };
    followed(30).holds();
    followed(31).breaks(Symptom::FollowsForEver);
}

#[test]
fn a_history_that_leaves_out_endless_turns_shows_only_whether_the_run_ends() {
    let twice = |invariant| Given::new(invariant).start().effect(A).effect(A);
    twice("at-most-once").then(RUN, What::Followed(9)).exits().idles();
    twice("run-ends").then(RUN, What::Followed(9)).exits().holds();
}

#[test]
fn only_the_models_own_fault_before_the_status_shows_that_it_never_answered() {
    let asked = || Given::new("outcome-agrees").live().without_parts().start().model("");
    asked().fault(A, "tool-500", "tool").stored(Status::Completed).idles();
    asked().stored(Status::Completed).fault(RUN, "model-500", "model").idles();
}
