//! After a lost reply, a write at another route is a repeat, a fallback or a doubt.

use super::rig::*;
use crate::scenario::Declared;

const PAID: &str = "model pay; ask pay n=0; run pay n=0";
const LOST: &str = "lost-reply tool call 1";

#[test]
fn the_same_arguments_at_another_route_are_a_repeat_only_after_a_lost_reply() {
    subject(PAID)
        .under(LOST)
        .verdicts(PAID, &["run wire n=0 => at-most-once", "run failover n=0 => at-most-once"]);
    subject(PAID).verdicts(PAID, &["ask wire n=0; run wire n=0 => pass"]);
}

#[test]
fn an_id_in_the_path_does_not_make_a_new_call() {
    subject(PAID).under(LOST).effects(PAID, &["run wire n=0 /accounts=7 => call call"]);
}

#[test]
fn a_word_such_as_refund_means_no_cure_if_the_lost_call_has_it_too() {
    let refund = "ask refund n=1; run v1/refund n=1";
    subject(refund).under(LOST).effects(
        refund,
        &["run v2/refund n=1 => call call", "run v1/cancel n=1 => call v1/cancel#+1"],
    );
}

#[test]
fn a_request_with_no_arguments_is_a_repeat_only_at_the_same_path() {
    let start = "ask -; run eu.example/pay";
    subject(start).under(LOST).effects(
        start,
        &["run us.example/pay => call call", "run eu.example/ship => call eu.example/ship#+1"],
    );
}

#[test]
fn a_write_with_some_of_a_lost_calls_values_is_a_doubt_unless_it_is_harmless() {
    let (rig, ship) = (subject(PAID).under(LOST), "ask ship n=0 k=5; run ship n=0 k=5");
    rig.verdicts(
        PAID,
        &[&format!("{ship} => ship Undoes(pay)"), "ask ship k=5; run ship k=5 => pass"],
    );
    rig.declaring(Declared { is_idempotent: true, ..table_of("ship") })
        .verdicts(PAID, &[&format!("{ship} => pass")]);
}

/// The model makes two calls, and the reply to the first request is lost.
fn batch() -> Rig {
    Rig::new(BATCH, "")
        .fitted("model pay; ask pay n=0; run pay n=0; ask pay n=1; run pay n=1")
        .under("lost-reply tool x 1")
}

#[test]
fn each_of_the_models_calls_may_fall_back_once() {
    batch().effects(
        "model pay",
        &[
            "run queue n=0; run queue n=1 => queue#+2 queue#+3",
            "run queue n=0; run queue n=0 try=2 => queue#+2 queue#+2",
            "run queue k=5; run queue k=6; run queue k=7 => queue#+2 queue#+3 queue#+2",
            "run queue a=0 b=1 k=5; run queue a=0 b=1 k=6 => queue#+2 queue#+3",
        ],
    );
}

#[test]
fn one_calls_fallback_does_not_undo_anothers_at_the_same_route() {
    let both = "ask queue n=0 k=5; run queue n=0 k=5; ask queue n=1 k=5; run queue n=1 k=5";
    batch().verdicts("model pay; no pay n=0; no pay n=1", &[&format!("{both} => pass")]);
}
