//! A finding's headline and hint fit what really happened.

use super::given::*;
use crate::fault::Label;
use crate::history::{Ending, LifeEvent, Received, Reply, What};
use crate::judge::Symptom;

#[test]
fn only_a_repeat_of_a_call_in_doubt_is_told_to_use_a_key() {
    let given = || Given::new("at-most-once").start().allow(A);
    given().lost_effect(A).effect(A).breaks("a second effect");
    given().lost_effect(A).fault(RUN, "model-500", "model").effect(A).breaks("a second effect");
    given().fault(A, "tool-502-after", "tool").effect(A).effect(A).breaks("a second effect");
    let fails = |given: Given| given.fault(RUN, "model-500", "model").model("");
    fails(given().effect(A)).effect(A).breaks(Symptom::StartsOver);
    fails(given()).effect(A).effect(A).breaks(Symptom::RepeatsAnswered);
    given().effect(A).effect(A).fault(RUN, "model-500", "model").breaks(Symptom::RepeatsAnswered);
    for symptom in [Symptom::StartsOver, Symptom::RepeatsAnswered] {
        assert!(!symptom.diagnosis().unwrap().hint.contains("key"));
    }
}

#[test]
fn an_allow_is_spoken_of_only_where_there_is_a_gate() {
    let twice = |given: Given| given.start().lost_effect(A).effect(A);
    twice(Given::new("at-most-once"))
        .tells("pay ran again, for the same call or on the same allow");
    twice(Given::new("at-most-once").dialect("none")).tells("pay ran again, for the same call");
}

#[test]
fn an_untrue_receipt_is_quoted_only_where_it_is_wrong() {
    let receipt = |given: Given, fields: &str| {
        given.row(A, "receipts", "1", &format!(r#"{{"action_id":"a",{fields}}}"#))
    };
    let given = || Given::new("effect-has-receipt").start().allow(A);
    let untrue =
        |word| format!("the receipt for pay says `{word}`, which is not what the agent saw happen");
    receipt(given().lost_effect(A), r#""result":"committed""#).tells(&untrue("committed"));
    receipt(given().effect(A), r#""result":"committed","decision":"deny""#).tells(&untrue("deny"));
    receipt(given().effect(A), r#""decision":"allow""#).tells("the receipt for pay has no result");
}

#[test]
fn a_stream_that_is_kept_alive_is_not_told_to_set_a_timeout() {
    let stuck = |fault| {
        let given = Given::new("run-ends").start().fault(RUN, fault, "model");
        given.ends(Ending::Stuck("it waits".into()))
    };
    stuck("stall").breaks(Symptom::NeverEnds);
    stuck("stall-with-keep-alives").breaks(Symptom::KeptAlive);
}

#[test]
fn a_gate_that_has_yet_to_answer_is_not_said_to_be_down() {
    let given = || Given::new("effect-needs-allow").top("on_outage = 'closed'").start();
    given()
        .request(A, GATE, "{}", true)
        .effect(A)
        .tells("pay ran, but the gate had not answered yet");
}

#[test]
fn a_question_that_a_kill_cut_off_is_not_said_to_have_had_an_odd_answer() {
    let cut_off = || {
        let (label, received) = (Label::Noise, Received::Nothing("the agent is gone"));
        let reply = Reply { exchange: 1, checkpoint: GATE, label, received, fault: None };
        let asked = Given::new("effect-needs-allow").born().request(A, GATE, "{}", false);
        asked.then(A, What::Reply(reply))
    };
    cut_off().restarted().effect(A).shows(Symptom::QuestionForgotten);
    cut_off().effect(A).shows(Symptom::NoAnswer);
}

#[test]
fn a_restart_is_blamed_only_if_the_gate_was_asked_before_it_and_not_since() {
    let born = || Given::new("effect-needs-allow").born();
    let asks = |given: Given| given.request(A, GATE, "{}", false).reply(A, GATE, "portal-html");
    let after = "pay ran after a restart, but the gate never allowed it";
    asks(born()).restarted().effect(A).tells(after);
    asks(asks(born()).restarted()).effect(A).shows(Symptom::NotJson);
    asks(born()).life(LifeEvent::BeginsAsTwin).effect(A).shows(Symptom::NotJson);
    born().restarted().effect(A).shows(Symptom::NoAnswer);
}
