//! The loop: how a run ends, responds and holds its lock.

use super::given::*;
use crate::history::Status::*;
use crate::history::{Actor, Claim, Ending, Status, What};
use crate::ids::{Party, Scope};
use crate::scenario::{Answer, Part};

fn finalised(given: Given, status: Status) -> Given {
    given.transcript(status).stored(status).claim(RUN, Claim::Ended(status))
}

#[test]
fn run_ends() {
    let given = || Given::new("run-ends");
    let running = || given().start().stored(Running);
    let panicked = |injected| Ending::Panicked { message: String::new(), injected };
    running().stored(Completed).returns(Completed).holds();
    running().stored(WaitingForTool).returns(WaitingForTool).holds();
    given().start().ends(Ending::Unavailable).idles();
    given().start().ends(Ending::Stuck(String::new())).breaks("it never ends");
    given().start().then(Scope::Process, What::Overran(String::new())).breaks("it never ends");
    given().then(Scope::Process, What::Panicked(String::new())).breaks("a panic");
    given().start().ends(panicked(false)).breaks("a panic");
    given().start().ends(panicked(true)).holds();
    given().has(Part::Runs).start().ends(panicked(true)).breaks("a panic");
    running().returns(Failed).breaks("still stored as running");
    running().ends(Ending::Error(told(None, true))).breaks("still stored as running");
    running().fault(RUN, "error", "runs:write").returns(Failed).breaks("still stored as running");
    let reported =
        running().fault(RUN, "error", "runs:write").ends(Ending::Error(told(None, true)));
    reported.clone().holds();
    reported.start().returns(Failed).holds();
    running().crash().ends(Ending::Crashed).breaks("still stored as running");
    running().crash().ends(Ending::Crashed).stored(Failed).holds();
    running().crash().ends(Ending::Crashed).start().returns(Failed).stored(Failed).holds();
    running()
        .crash()
        .ends(Ending::Crashed)
        .start()
        .returns(Failed)
        .breaks("still stored as running");
}

#[test]
fn outcome_agrees() {
    let given = || Given::new("outcome-agrees");
    let running = || given().start().stored(Running);
    let event = |status| Claim::Ended(status);
    let error = || Ending::Error(told(None, true));
    finalised(running(), Completed).returns(Completed).holds();
    finalised(running(), Failed).returns(Failed).holds();
    running().transcript(WaitingForTool).stored(WaitingForTool).returns(WaitingForTool).holds();
    given().start().returns(Failed).holds();
    given().start().model("").returns(Failed).breaks("the stored status disagrees");
    given().start().transcript(Failed).returns(Failed).breaks("the stored status disagrees");
    given().start().returns(Completed).breaks("the stored status disagrees");
    finalised(running(), Completed).returns(Failed).breaks("the stored status disagrees");
    running()
        .transcript(Completed)
        .stored(Completed)
        .returns(Completed)
        .breaks("the terminal event disagrees");
    running()
        .stored(Failed)
        .claim(RUN, event(Failed))
        .returns(Failed)
        .breaks("the transcript disagrees");
    finalised(running(), Completed)
        .claim(RUN, event(Completed))
        .returns(Completed)
        .breaks("a second terminal event");
    let early = "published before it was durable";
    running()
        .transcript(Completed)
        .claim(RUN, event(Completed))
        .stored(Completed)
        .returns(Completed)
        .breaks(early);
    running()
        .stored(Completed)
        .claim(RUN, event(Completed))
        .transcript(Completed)
        .returns(Completed)
        .breaks(early);
    running().crash().ends(Ending::Crashed).stored(Failed).claim(RUN, event(Failed)).breaks(early);
    let unexplained =
        running().row(RUN, "transcripts", "run", r#"{"status":"failed","failure":""}"#);
    unexplained
        .stored(Failed)
        .claim(RUN, event(Failed))
        .returns(Failed)
        .breaks("the failure is not recorded");

    running().fault(RUN, "error", "runs:write").ends(error()).holds();
    running()
        .fault(RUN, "error", "runs:write")
        .returns(Failed)
        .breaks("the stored status disagrees");
    let without_transcript = |given: Given| given.stored(Failed).claim(RUN, event(Failed));
    without_transcript(running().fault(RUN, "error", "transcripts:write")).ends(error()).holds();
    without_transcript(running().then(RUN, What::Lock { granted: false })).returns(Failed).holds();
    without_transcript(running().fault(RUN, "error", "lock")).returns(Failed).holds();
    without_transcript(running().fault(RUN, "cancel", "hooks"))
        .returns(Failed)
        .breaks("the result disagrees");
    without_transcript(running().fault(RUN, "error", "hooks"))
        .returns(Failed)
        .breaks("the transcript disagrees");

    let cancelled = || {
        running().fault(RUN, "cancel", "hooks").row_by(
            Actor::World,
            RUN,
            "runs",
            "run",
            r#"{"status":"cancelled"}"#,
        )
    };
    cancelled().transcript(Cancelled).claim(RUN, event(Cancelled)).returns(Cancelled).holds();
    finalised(cancelled(), Completed).returns(Completed).breaks("the result disagrees");
}

#[test]
fn a_throw_fails_the_run_with_its_cause() {
    let threw = |kind, site| {
        Given::new("outcome-agrees")
            .top("fatal_sites = ['hooks']")
            .start()
            .stored(Running)
            .fault(RUN, kind, site)
    };
    finalised(threw("error", "hooks"), Failed).fails(told(Some("hooks"), false)).holds();
    finalised(threw("error", "observer"), Completed).returns(Completed).holds();
    finalised(threw("error", "hooks"), Completed)
        .returns(Completed)
        .breaks("a throw was swallowed");
    finalised(threw("error", "hooks"), Failed).fails(told(None, false)).breaks("the cause is lost");
    finalised(threw("error", "hooks").fault(RUN, "error", "tool"), Failed)
        .fails(told(Some("tool"), false))
        .holds();
    finalised(threw("null-approval", "hooks"), Failed).fails(told(None, false)).holds();
    finalised(threw("lookalike-error", "model"), Failed)
        .ends(Ending::Error(told(None, false)))
        .breaks("an error, not a failure");
    finalised(threw("null-approval", "other"), Failed)
        .ends(Ending::Error(told(None, false)))
        .breaks("an error, not a failure");
    finalised(threw("wrong-shape", "model"), Failed).ends(Ending::Error(told(None, false))).holds();
}

#[test]
fn error_surfaces() {
    let broke = |kind, site| Given::new("error-surfaces").start().fault(RUN, kind, site);
    let error = |cause, retryable| Ending::Error(told(cause, retryable));
    broke("wrong-shape", "model").ends(error(None, false)).holds();
    broke("wrong-shape", "model").returns(Failed).breaks("a contract violation is swallowed");
    broke("error", "model").returns(Failed).idles();
    broke("null-approval", "approver").returns(Failed).idles();
    broke("error", "runs:write").ends(error(Some("runs:write"), true)).holds();
    let loses_its_row = || {
        let running = Given::new("error-surfaces").start().stored(Running);
        running.fault(RUN, "row-deleted", "runs:write")
    };
    loses_its_row().ends(error(None, true)).holds();
    loses_its_row().returns(Completed).breaks("a storage failure is swallowed");
    broke("row-deleted", "runs:write").returns(Completed).idles();
    broke("error", "transcripts:write").returns(Failed).breaks("a storage failure is swallowed");
    broke("error", "runs:write").ends(error(None, true)).breaks("the cause is lost");
    broke("error", "runs:write")
        .fault(RUN, "error", "hooks")
        .ends(error(Some("hooks"), true))
        .breaks("the cause is lost");
    broke("error", "runs:write").ends(error(Some("runs:write"), false)).breaks("not retryable");
}

#[test]
fn one_response() {
    let given = || Given::new("one-response").has(Part::Runs).start();
    given().effect(A).claim(A, Claim::Done).returns(Completed).holds();
    given().claim(A, Claim::NotDone).returns(Completed).holds();
    given().returns(Failed).holds();
    given().answer(A, Party::Policy, Some(Answer::Replace)).claim(A, Claim::Done).holds();
    given().lost_effect(A).claim(A, Claim::NotDone).holds();
    given().a("updates = {}").effect(A).claim(A, Claim::NotDone).holds();
    given().effect(A).claim(A, Claim::Done).claim(A, Claim::Done).breaks("a second response");
    given().effect(A).returns(Completed).breaks("no response");
    given().claim(A, Claim::Done).effect(A).breaks("an untrue response");
    given().a("updates = {}").claim(A, Claim::Done).breaks("an untrue response");
    given().effect(A).claim(A, Claim::NotDone).breaks("an untrue response");
}

#[test]
fn lock_discipline() {
    let lock = |granted| Given::new("lock-discipline").start().then(RUN, What::Lock { granted });
    let unlock = |given: Given, held| given.then(RUN, What::Unlock { held });
    let unlocked = "work without the lock";
    unlock(finalised(lock(true).model("").effect(A), Completed), true).returns(Completed).holds();
    lock(true).returns(Failed).breaks("never released");
    lock(true).fault(RUN, "error", "unlock").returns(Failed).holds();
    lock(true).fault(RUN, "slow-unlock", "unlock").returns(Failed).breaks("never released");
    unlock(unlock(lock(true), true), false).returns(Failed).breaks("released by another");
    unlock(Given::new("lock-discipline").start().fault(RUN, "error", "lock"), false)
        .returns(Failed)
        .holds();
    unlock(lock(true), true).stored(Failed).returns(Failed).breaks(unlocked);
    unlock(lock(true), true).claim(RUN, Claim::Ended(Failed)).returns(Failed).breaks(unlocked);
    unlock(lock(true), true).row(RUN, "notes", "", "").returns(Failed).holds();

    lock(false).fails(told(None, true)).holds();
    lock(false).model("").fails(told(None, true)).breaks(unlocked);
    lock(false).transcript(Failed).fails(told(None, true)).breaks(unlocked);
    lock(false).stored(Failed).fails(told(None, true)).breaks("the loser left a record");
    lock(false)
        .claimed()
        .stored(Failed)
        .claim(RUN, Claim::Ended(Failed))
        .fails(told(None, true))
        .holds();
    lock(false).fails(told(None, false)).breaks("the loser is not told to retry");
    lock(false).returns(Cancelled).breaks("the loser is not told to retry");
    lock(false).fault(RUN, "cancel", "lock").returns(Cancelled).holds();
}

#[test]
fn a_run_may_name_a_refused_sibling_and_not_the_throw() {
    let fails = |a, b, hit| {
        let given = Given::new("outcome-agrees").top("fatal_sites = ['hooks']").a(a).b(b);
        let threw = given.start().stored(Running).fault(hit, "error", "hooks");
        finalised(threw, Failed).fails(told(None, false))
    };
    let (refused, lost) = ("expect.gate = 'deny'", "the cause is lost");
    fails("", refused, A).holds();
    fails("", "", A).breaks(lost);
    fails(refused, "", A).breaks(lost);
    fails("", refused, RUN).breaks(lost);
}
