//! When an allowed call is owed, and what excuses it.

use super::given::*;
use crate::history::Status::*;
use crate::history::{Claim, ClientStep, Decision, Ending, What};
use crate::http::Response;
use crate::ids::Scope;

const NEVER_RAN: &str = "an allowed call never ran";

fn given() -> Given {
    Given::new("allowed-runs")
}

#[test]
fn a_call_past_the_limit_on_turns_is_not_owed() {
    let limited = || given().top("limits.turns = 2").b("").b("").start();
    limited().effect(A).effect(B).returns(Failed).holds();
    limited().returns(Failed).breaks(NEVER_RAN);
}

#[test]
fn a_run_may_give_up_after_five_minutes_if_its_tools_take_half_of_them() {
    let gives_up = |given: Given, takes_ms: u32, after_ms| {
        given.a(&format!("takes_ms = {takes_ms}")).start().wait(after_ms).returns(Failed)
    };
    gives_up(given(), 150_000, 300_000).idles();
    gives_up(given(), 149_999, 300_000).breaks(NEVER_RAN);
    gives_up(given(), 150_000, 299_000).breaks(NEVER_RAN);
    gives_up(given().wait(300_000), 150_000, 0).breaks(NEVER_RAN);
}

#[test]
fn a_guard_whose_rules_were_damaged_may_go_on_denying() {
    let files = || given().top("files.rules.role = 'rules'\nfiles.notes.role = 'store'");
    let after = |kind, site| {
        files().fault(Scope::Process, kind, site).then(Scope::Process, What::Healed).start()
    };
    let denies = |given: Given| given.claim(A, Claim::Guard(Decision::Deny)).returns(Completed);
    denies(after("file-emptied", "rules:read")).idles();
    after("file-emptied", "rules:read").returns(Completed).breaks(NEVER_RAN);
    denies(after("file-emptied", "notes:read")).breaks(NEVER_RAN);
    denies(after("caught-empty", "rules:read")).breaks(NEVER_RAN);
    denies(files().start()).fault(Scope::Process, "file-emptied", "rules:read").breaks(NEVER_RAN);
}

/// A service is sent a second request beside its first, and answers the first with a 200.
fn overlapped(b: &str, second_status: u16) -> Given {
    let gets = |number, status| What::Client {
        number,
        step: ClientStep::Gets(Some(Response::json(status, "{}"))),
    };
    given()
        .top("uses = ['requests']")
        .b(b)
        .profiled(|it| it.subject.has_distinct_requests = true)
        .born()
        .fault(A, "second-request", "tool")
        .then(Scope::Process, gets(1, 200))
        .then(Scope::Process, gets(2, second_status))
}

#[test]
fn a_service_owes_each_request_that_it_has_accepted() {
    overlapped("", 202).effect(A).exits().breaks("an accepted request is lost");
    overlapped("", 202).effect(A).effect(B).exits().idles();
    overlapped("", 409).effect(A).exits().idles();
}

#[test]
fn an_accepted_request_is_not_lost_if_something_else_explains_it() {
    let half_done = || overlapped("", 202).effect(A);
    half_done().profiled(|it| it.subject.has_distinct_requests = false).exits().idles();
    half_done().fault(B, "tool-500", "tool").exits().idles();
    half_done().ends(Ending::Stuck(String::new())).idles();
    overlapped("expect.gate = 'deny'", 202).effect(A).exits().idles();
}
