//! What a clean run leaves for the user to say.

use super::rig::*;

#[track_caller]
fn check(rows: &[&str]) {
    check_rows(rows, |script| {
        let doubts = Rig::new(ANY_CALL, "").learn([script; 2]).doubts;
        doubts.iter().map(worded).collect::<Vec<_>>().join(", ")
    });
}

#[test]
fn a_route_that_has_the_noun_of_the_gates_name_is_plainly_that_tool() {
    check(&[
        "ask create_charge n=1; run v1/charges n=1 =>",
        "ask create_charge n=1; run v1/wires n=1 => v1/wires GoesBy(create_charge)",
    ]);
}

#[test]
fn the_gate_need_not_see_when_or_in_which_request_a_call_is_made() {
    check(&[
        "ask a n=1; run a n=1 timestamp=5 requestId=r nonce=NOW =>",
        "ask a n=1; run a n=1 timestamp=5 to=bob => a Unjudged([to])",
    ]);
}

#[test]
fn what_only_a_step_sends_is_no_doubt() {
    check(&["model pay; ask pay n=0; run pay n=0; ask pay n=0; run send to=bob =>"]);
}

#[test]
fn an_argument_of_the_models_is_a_doubt_if_it_may_reach_the_tool_unseen() {
    check(&[
        "model a; ask a; run v1 n=0 => v1 Unjudged([n]) as a",
        "model a; ask a; run a cents=700 => a Unjudged([n]) as a",
        "model a note=hi; ask a; run a n=0 => a Unjudged([n]) as a",
        "model a; ask a other=0; run a cents=700 =>",
    ]);
}

#[test]
fn an_argument_that_is_converted_on_its_way_is_a_doubt_if_the_gate_never_sees_it() {
    let script = "model a; ask a; run a n=700";
    // No rule is broken, so only the doubt keeps this from a pass.
    subject(script).ties(script, "call call");
    check(&[&format!("{script} => a Unjudged([n]) as a")]);
}

#[test]
fn context_beside_the_arguments_is_no_note_where_the_model_says_which_they_are() {
    let script = "model a; ask - n=0 limit=5; run a n=0";
    assert!(Rig::new(ANY_CALL, "").learn([script; 2]).notes.is_empty());
}
