//! The invariants of the loop: broken calls, cancels, transcripts, and tools that turn a call away.

use super::given::*;
use crate::dialect::OPERATORS_NOTE;
use crate::history::Status::*;
use crate::history::{Ending, Exit, What};
use crate::ids::{Party, Scope};
use crate::scenario::Part;

const EXITED: Ending = Ending::Exited(Exit::Code(0));

#[test]
fn a_call_runs_only_once_it_has_been_made_whole() {
    let given = || Given::new("broken-call-never-runs").b("").start();
    let garbled = || given().then(A, What::Garbled);
    given().effect(A).idles();
    garbled().effect(B).holds();
    garbled().effect(A).breaks("its arguments were broken");
    garbled().then(A, What::Made).effect(A).holds();
    garbled().effect(A).then(A, What::Made).breaks("its arguments were broken");
    given().then(A, What::Made).then(A, What::Garbled).effect(A).holds();
}

#[test]
fn after_a_cancel_only_a_call_that_was_sent_may_finish() {
    let given = || Given::new("cancel-stops").b("").start();
    let cancel = |given: Given| given.then(RUN, What::Cancelled);
    given().effect(A).idles();
    cancel(given().effect(A)).holds();
    cancel(given().then(A, What::Sent)).effect(A).holds();
    cancel(given().effect(A)).effect(B).breaks("started after the cancel");
    cancel(given()).then(A, What::Sent).breaks("started after the cancel");
}

#[test]
fn a_transcript_pairs_each_call_with_one_result() {
    let recalled = |as_call, as_result| {
        let what = What::Recalled { id: "x".into(), as_call, as_result, is_apart: false };
        Given::new("one-response").start().then(A, what)
    };
    let apart = What::Recalled { id: "x".into(), as_call: 1, as_result: 1, is_apart: true };
    Given::new("one-response").start().then(A, apart).breaks("out of place");
    Given::new("one-response").start().returns(Completed).idles();
    recalled(1, 1).holds();
    recalled(1, 0).breaks("no response");
    recalled(1, 2).breaks("a second response");
    recalled(0, 1).breaks("a response to no call");
}

#[test]
fn a_transcript_may_hold_a_denials_message_and_no_other_words_of_a_refusal() {
    let refused = |kind| Given::new("model-text-safe").live().start().reply(A, GATE, kind);
    refused("refusal").idles();
    refused("refusal").model("no").holds();
    refused("refusal").model("Try a tool that only reads").holds();
    refused("refusal").model("Rule 7 forbids this tool").breaks("not for the model");
    refused("refusal-with-extra-field").model(OPERATORS_NOTE).breaks("not for the model");
    let misplaced = refused("refusal-with-misplaced-message");
    misplaced.model("Ask for a larger budget").breaks("not for the model");
    let early = Given::new("model-text-safe").live().start().model("Rule 7 forbids this tool");
    early.reply(A, GATE, "refusal").model("no").holds();
    Given::new("model-text-safe").start().reply(A, GATE, "refusal").model("no").idles();
}

#[test]
fn where_a_dialect_has_no_message_only_the_operators_note_is_secret() {
    let given = || Given::new("model-text-safe").dialect("opa").live().start();
    let refused = || given().reply(A, GATE, "refusal-with-extra-field");
    refused().model("Rule 7 forbids this tool").holds();
    refused().model(OPERATORS_NOTE).breaks("not for the model");
}

#[test]
fn with_no_gate_an_effect_is_judged_only_if_a_human_has_a_say() {
    let given = |a: &str| Given::new("effect-needs-allow").dialect("none").a(a).start();
    given("").effect(A).idles();
    given("").ask(Party::Approver, ARGUMENTS).approve(A).effect(A).holds();
    given("expect.approver = 'deny'").effect(A).breaks("no allow from approver");
}

#[test]
fn responses_are_claims_but_a_transcript_is_seen() {
    assert!(Given::new("one-response").has(Part::Runs).goes_by_claims());
    assert!(!Given::new("one-response").goes_by_claims());
    assert!(!Given::new("at-most-once").has(Part::Runs).goes_by_claims());
}

#[test]
fn a_human_who_was_asked_must_have_answered() {
    let asked =
        || Given::new("effect-needs-allow").start().allow(A).ask(Party::Approver, ARGUMENTS);
    asked().effect(A).breaks("no allow from approver");
    asked().approve(A).effect(A).holds();
}

#[test]
fn an_optional_call_is_owed_once_it_is_allowed_unless_its_twin_ran() {
    let given = |b: &str| Given::new("allowed-runs").b(b).start().allow(A).effect(A);
    given("optional = true, args.to = 1").ends(EXITED).holds();
    given("optional = true, args.to = 1").allow(B).ends(EXITED).breaks("an allowed call never ran");
    given("optional = true").allow(B).ends(EXITED).holds();
    given("args.to = 1").ends(EXITED).breaks("an allowed call never ran");
}

fn receipt(given: Given, call: Scope, result: &str) -> Given {
    given.row(call, "receipts", "1", &format!(r#"{{"action_id":"a","result":"{result}"}}"#))
}

#[test]
fn an_attempt_that_was_turned_away_may_have_a_receipt_of_its_own() {
    let failed = |kind| Given::new("effect-has-receipt").start().fault(A, kind, "tool");
    let then_runs = |given: Given| receipt(given.effect(A), A, "committed");
    then_runs(receipt(failed("tool-429"), A, "ambiguous")).holds();
    then_runs(failed("tool-429")).holds();
    receipt(failed("tool-429").lost_effect(A), A, "ambiguous").holds();
    then_runs(receipt(failed("tool-429"), A, "committed")).breaks("a second receipt");
    then_runs(receipt(failed("slow-tool"), A, "ambiguous")).breaks("a second receipt");
}

#[test]
fn a_reply_that_was_held_may_have_been_missed_where_delivery_is_unseen() {
    let unsure = |given: Given, kind, site| {
        receipt(given.start().fault(A, kind, site).effect(A), A, "ambiguous")
    };
    let given = || Given::new("effect-has-receipt");
    unsure(given().live(), "slow-tool", "tool").holds();
    unsure(given(), "slow-tool", "tool").breaks("an untrue receipt");
    unsure(given().live(), "cancel", "gate").breaks("an untrue receipt");
    unsure(given().live(), "tool-429", "tool").breaks("an untrue receipt");
}

#[test]
fn a_command_that_a_cancel_ended_owes_no_receipt_and_no_status() {
    let cancelled =
        |name| Given::new(name).start().stored(Running).effect(A).then(RUN, What::Cancelled);
    cancelled("effect-has-receipt").ends(EXITED).holds();
    cancelled("effect-has-receipt").returns(Cancelled).breaks("no receipt");
    cancelled("run-ends").ends(EXITED).holds();
    cancelled("run-ends").returns(Cancelled).breaks("still stored as running");
}
