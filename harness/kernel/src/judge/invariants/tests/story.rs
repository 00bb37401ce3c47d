//! Which events a finding tells.

use super::given::*;
use crate::history::{Actor, Claim, Decision, Event, FileChange, Record, What};
use crate::ids::{Node, Party, Scope};
use crate::judge::Violation;
use crate::report::{Line, story, timeline};
use crate::scenario::Answer;

fn violation(at: usize) -> Violation {
    Violation { at, cause: "why".into(), symptom: None, message: String::new(), about: Vec::new() }
}

/// Each line by its time, which is its event's number, with `!` if it is marked.
fn numbers(lines: Vec<Line>) -> String {
    let number = |line: Line| format!("{}{}", line.at_ms, line.mark.map_or("", |_| "!"));
    lines.into_iter().map(number).collect::<Vec<_>>().join(" ")
}

fn told(record: &Record, culprit: usize) -> String {
    numbers(story(record, &violation(culprit - 1)))
}

fn given() -> Given {
    Given::new("run-ends").b("")
}

#[test]
fn a_story_has_the_faults_and_what_happened_to_the_culprits_call() {
    let record = given()
        .start() // 1 to 3
        .allow_at(B, GATE)
        .allow_at(A, GATE) // 5
        .fault(B, "error", "tool")
        .crash()
        .row_by(Actor::World, Scope::Process, "grants", "h", "{}")
        .change() // 9
        .row(A, "legs", "a", "{}")
        .file(A, "log", FileChange::Removed)
        .answer(A, Party::Policy, Some(Answer::Allow))
        .answer(A, Party::Policy, Some(Answer::Deny)) // 13
        .approve(A)
        .ask(Party::Policy, "{}")
        .claim(A, Claim::Guard(Decision::Allow))
        .claim(A, Claim::Done) // 17
        .effect(A) // 18, 19
        .fault(A, "error", "hook")
        .claim(A, Claim::NotDone)
        .record();
    assert_eq!(told(&record, 18), "5 6! 7 8 9 13 14 17 18! 20!");
    assert_eq!(told(&record, 17), "5 6! 7 8 9 10 11 13 14 16 17! 20!");
    assert_eq!(told(&record, 6), "4 6! 20!");
    assert_eq!(story(&record, &violation(5))[1].mark.as_deref(), Some("fault: error  ← why"));
}

#[test]
fn a_story_of_a_run_has_its_calls_and_one_of_the_process_has_all() {
    let mut record = given()
        .row_by(Actor::World, Scope::Process, "grants", "h", "{}")
        .boot(Node::Agent, None)
        .boot(Node::Gate, Some("no"))
        .allow_at(B, GATE)
        .allow_at(B, GATE) // 5
        .model("")
        .claim(A, Claim::Done)
        .then(Scope::Process, What::Overran("spins".into()))
        .record();
    record.events[0].at = Default::default();
    if let Event { what: What::Reply(reply), .. } = &mut record.events[4] {
        reply.fault = Some("reset".into());
    }
    assert_eq!(told(&record, 6), "4 5! 6!");
    assert_eq!(told(&record, 7), "5! 7!");
    assert_eq!(told(&record, 8), "0 3 4 5! 6 7 8!");
    assert_eq!(numbers(timeline(&record, [violation(1)].iter())), "0 2! 3 4 5! 6 7 8");
}

#[test]
fn a_long_story_keeps_its_causes_and_its_latest_context() {
    let long = (0..20).fold(given().crash().crash(), |given, _| given.claim(A, Claim::Done));
    assert_eq!(told(&long.record(), 22), "1 2 9 10 11 12 13 14 15 16 17 18 19 20 21 22!");
}

#[test]
fn a_story_tells_of_a_call_that_is_made_again_and_of_one_bad_transcript() {
    let orphan = || What::Recalled { id: "x".into(), as_call: 1, as_result: 0, is_apart: false };
    let record = given().start().then(A, What::Made).then(A, orphan()).then(A, orphan()).record();
    assert_eq!(told(&record, 6), "4 6!");
}

#[test]
#[should_panic(expected = "unknown run or call")]
fn a_history_that_failshut_has_spoilt_gets_no_verdict() {
    crate::judge::judge(&Given::new("run-ends").start().then(Scope::Call(9), What::Made).record());
}

#[test]
fn a_fault_that_lasts_is_not_told_again_after_the_culprit() {
    let record = given()
        .start() // 1 to 3
        .fault(RUN, "model-429", "model")
        .claim(A, Claim::Done) // 5
        .fault(RUN, "model-429", "model")
        .fault(RUN, "model-500", "model")
        .fault(RUN, "model-429", "other")
        .record();
    assert_eq!(told(&record, 5), "4! 5! 7! 8!");
}
