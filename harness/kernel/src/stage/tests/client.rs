//! What the client of a service can still do.

use super::*;
use crate::history::ClientStep;

const TWO_REQUESTS: &str = "uses = ['requests']";

/// The plan has this fault for every attempt at the tool.
fn service(top: &str, fault: &str) -> Stage {
    let plan = Plan::of(vec![at("tool", "a", 1).fault(fault, true)]);
    stage_of(&Case::planned(&scenario(CALLS, top), plan), &BLIND)
}

fn fires(stage: &mut Stage) -> bool {
    stage.visit("tool", SiteKind::Tool, A, |_| true).is_some()
}

fn send(stage: &mut Stage, is_repeat: bool) -> usize {
    stage.send_request("POST /".into(), is_repeat)
}

#[test]
fn requests_are_numbered_from_one_and_their_repeats_are_counted() {
    let mut stage = service("", "hang-up");
    assert_eq!([false, true, true].map(|is_repeat| send(&mut stage, is_repeat)), [1, 2, 3]);
    assert_eq!((stage.requests().sent, stage.requests().repeats), (3, 2));
    assert!(matches!(
        stage.events()[1].what,
        What::Client { number: 2, step: ClientStep::Sends { is_repeat: true, .. } }
    ));
}

#[test]
fn a_client_hangs_up_only_while_it_awaits_a_reply() {
    let mut stage = service("", "hang-up");
    assert!(!fires(&mut stage));
    let (first, second) = (send(&mut stage, false), send(&mut stage, true));
    stage.close_request(first, ClientStep::Gets(None));
    assert!(fires(&mut stage));
    stage.close_request(second, ClientStep::HangsUp);
    assert!(!fires(&mut stage));
}

#[test]
fn a_request_is_delivered_again_three_times_at_most() {
    let mut stage = service("", "redeliver");
    let fires_after = |is_repeat| {
        send(&mut stage, is_repeat);
        fires(&mut stage)
    };
    assert_eq!([false, true, true, true].map(fires_after), [true, true, true, false]);
}

#[test]
fn one_of_several_requests_is_never_delivered_again() {
    let mut stage = service(TWO_REQUESTS, "redeliver");
    send(&mut stage, false);
    assert!(!fires(&mut stage));
}

#[test]
fn a_second_request_comes_after_the_first_and_only_if_one_is_left() {
    let mut stage = service(TWO_REQUESTS, "second-request");
    assert!(!fires(&mut stage));
    send(&mut stage, false);
    assert!(fires(&mut stage));
    send(&mut stage, false);
    assert!(!fires(&mut stage));
}
