//! What a whole loop owes across its visits: to the model, in its transcript, and after a crash.

use super::given::*;
use crate::history::Status::*;
use crate::history::{Claim, Ending, What};
use crate::ids::Party;
use crate::scenario::{Answer, Part};

fn of_a_loop(invariant: &'static str) -> Given {
    Given::new(invariant).has(Part::Runs).has(Part::Loop)
}

fn again(given: Given, resumed: bool) -> Given {
    given.then(RUN, What::Started { resumed })
}

#[test]
fn the_model_is_shown_each_response_once() {
    let shown = |given: Given, count| {
        given.then(RUN, What::ModelAsked { shown: vec![String::new(); count] })
    };
    let responded = |given: Given| given.start().claim(A, Claim::NotDone);
    let given = || responded(of_a_loop("one-response"));
    shown(shown(given(), 1), 0).holds();
    shown(again(given().returns(WaitingForTool), true), 1).holds();
    shown(given(), 0).breaks("not what is new");
    shown(shown(given(), 1), 1).breaks("not what is new");
    shown(responded(of_a_loop("one-response").b("parent = 'a'")).claim(B, Claim::NotDone), 1)
        .holds();
    shown(responded(Given::new("one-response").has(Part::Runs)), 0).holds();
}

#[test]
fn a_stored_result_stays_in_the_transcript() {
    let store = |given: Given, text| given.row(RUN, "transcripts", "run", text);
    let stored = |given: Given| store(given.start(), r#"["done", "done"]"#);
    store(stored(of_a_loop("outcome-agrees")), "done, done").idles();
    store(stored(of_a_loop("outcome-agrees")), "done").breaks("the transcript shrinks");
    store(stored(Given::new("outcome-agrees")), "done").idles();
}

#[test]
fn a_run_is_parked_or_cancelled_only_for_its_reason() {
    let given = || of_a_loop("outcome-agrees").start().stored(Running);
    let parks = |given: Given, status| given.transcript(status).stored(status).returns(status);
    let (asked, suspended) =
        (given().ask(Party::Approver, ARGUMENTS), given().then(A, What::Suspended));
    parks(asked.clone(), WaitingForApproval).holds();
    parks(suspended.clone(), WaitingForTool).holds();
    parks(given().answer(A, Party::Policy, Some(Answer::Pend)), WaitingForTool).holds();
    parks(asked, WaitingForTool).breaks("an untrue status");
    parks(suspended, WaitingForApproval).breaks("an untrue status");
    given().returns(Cancelled).breaks("an untrue status");
}

#[test]
fn a_late_cancel_needs_its_transcript_unless_that_write_has_failed() {
    let crashed = || Given::new("outcome-agrees").start().stored(Running).ends(Ending::Crashed);
    let published = |given: Given| given.stored(Cancelled).claim(RUN, Claim::Ended(Cancelled));
    let threw = |given: Given, site| given.fault(RUN, "error", site);
    let early = "published before it was durable";
    published(threw(crashed(), "transcripts:write")).idles();
    published(threw(crashed(), "runs:write")).breaks(early);
    threw(published(crashed()), "transcripts:write").breaks(early);
    threw(crashed(), "transcripts:write")
        .stored(Failed)
        .claim(RUN, Claim::Ended(Failed))
        .breaks(early);
}

#[test]
fn a_refusal_is_passed_on_only_by_the_visit_that_met_it() {
    let refused = || Given::new("refusal-classified").start().reply(A, GATE, "refusal");
    let first = refused().fails(refusal("a", Some("denied"), Some("TOOL_BLOCKED")));
    again(first, true).returns(Failed).holds();
    refused().returns(Failed).breaks("the refusal is not passed on");
}

#[test]
fn no_tool_runs_between_visits() {
    let locked = |given: Given| given.then(RUN, What::Lock { granted: true });
    let parked = || {
        locked(Given::new("lock-discipline").start())
            .then(RUN, What::Unlock { held: true })
            .returns(WaitingForTool)
    };
    parked().effect(A).breaks("work without the lock");
    locked(again(parked(), true)).effect(A).holds();
}

#[test]
fn recovery_may_write_beside_a_repeat_that_does_no_work() {
    for (invariant, cause) in [
        ("lock-discipline", "work without the lock"),
        ("outcome-agrees", "the stored status disagrees"),
    ] {
        let repeated = |status| {
            again(Given::new(invariant).start().stored(status).ends(Ending::Crashed), false)
        };
        repeated(Running).transcript(Failed).returns(Failed).holds();
        repeated(Running).model("").returns(Failed).breaks(cause);
        repeated(Completed).transcript(Failed).returns(Failed).breaks(cause);
    }
}

#[test]
fn a_resume_is_owed_its_work_only_after_a_park() {
    let resumed = |status| {
        let first = Given::new("allowed-runs").start().fault(RUN, "error", "model").returns(status);
        again(first.then(RUN, What::Healed), true).allow(A).returns(Failed)
    };
    resumed(WaitingForTool).breaks("an allowed call never ran");
    resumed(Failed).idles();
}
