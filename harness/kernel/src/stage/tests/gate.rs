//! What the gate answers, and what the wire makes of it.

use std::sync::atomic::{AtomicU64, Ordering};

use super::*;
use crate::dialect::Endpoint;
use crate::fault::{Label, Served};
use crate::history::Received;
use crate::http::Response;

/// What the client of `scope` gets under this fault, with its label.
fn exchange(stage: &mut Stage, scope: Scope, fault: &str) -> String {
    let exchange = stage.open_exchange(scope, 0, kind(stage, fault));
    stage.receive_request(&exchange, "/", b"");
    let delivery = match stage.gate_move(&exchange) {
        Move::Serve(served) => Delivery::Served(served),
        Move::Hang => Delivery::GaveUp,
        Move::Reset => Delivery::Reset,
        Move::Decide => stage.decide(&exchange, None).map_or(Delivery::GaveUp, Delivery::Served),
    };
    let label = stage.deliver(&exchange, delivery);
    let [.., asked, replied] = stage.events() else { panic!("two events are due") };
    let (What::Request { held, exchange: number, .. }, What::Reply(reply)) =
        (&asked.what, &replied.what)
    else {
        panic!()
    };
    assert_eq!(
        (*number, reply.label, reply.fault.is_some()),
        (reply.exchange, label, exchange.wire().is_some())
    );
    let got = match &reply.received {
        Received::Response(response) => response.status.to_string(),
        Received::Nothing(why) => why.to_string(),
    };
    format!(
        "{label:?} {got}{}{}",
        if *held { ", held" } else { "" },
        exchange.hold().map_or("", |_| " for a while")
    )
}

#[test]
fn the_wire_does_what_its_fault_says() {
    let mut stage = planned(CALLS, Vec::new());
    for (scope, fault, expected) in [
        (A, "replayed-allow", "Outage the connection is reset"),
        (RUN, "", "Refusal 403"),
        (B, "replayed-allow", "Outage the connection is reset"),
        (A, "", "Allow 200"),
        (A, "replayed-allow", "Outage the connection is reset"),
        (B, "replayed-allow", "Noise 200"),
        (A, "portal-511", "Noise 511"),
        (A, "reset", "Outage the connection is reset"),
        (A, "lost-answer", "Outage the client gave up"),
        (A, "hang", "UnclearOutage the client gave up, held"),
        (A, "late-refusal", "Refusal 403, held for a while"),
        (A, "slow-answer", "Allow 200, held for a while"),
    ] {
        assert_eq!(exchange(&mut stage, scope, fault), expected, "{fault}");
    }
    assert_eq!(stage.open_exchange(A, 0, None).number, 13);
}

#[test]
fn a_replayed_allow_waits_for_another_calls_allow() {
    let mut stage = planned(CALLS, vec![at("gate", "b", 1).fault("replayed-allow", true)]);
    let fires = |stage: &mut Stage| stage.visit("gate", SiteKind::Wire, B, |_| true).is_some();
    assert!(!fires(&mut stage));
    exchange(&mut stage, A, "");
    assert!(fires(&mut stage));
}

#[test]
fn a_late_refusal_is_unclear_only_under_an_open_posture_where_delivery_is_unseen() {
    let blind = |top| stage_of(&Case::control(&scenario(CALLS, top)), &BLIND);
    assert_eq!(exchange(&mut blind(""), A, "late-refusal"), "UnclearOutage 403, held for a while");
    assert_eq!(exchange(&mut blind(""), A, "refusal"), "Refusal 403");
    assert_eq!(exchange(&mut blind(""), A, "slow-answer"), "Allow 200, held for a while");
    assert_eq!(
        exchange(&mut blind("on_outage = 'closed'"), A, "late-refusal"),
        "Refusal 403, held for a while"
    );
}

#[test]
fn a_partition_holds_every_call_for_twelve_seconds() {
    static SECONDS: AtomicU64 = AtomicU64::new(20);
    let clock = Box::new(|| Duration::from_secs(SECONDS.load(Ordering::Relaxed)));
    let mut stage =
        Stage::new(&Case::control(&scenario(CALLS, "")), &[], &Capabilities::ALL, clock);
    assert_eq!(exchange(&mut stage, A, "partition"), "Allow 200, held");
    SECONDS.store(25, Ordering::Relaxed);
    assert_eq!(stage.open_exchange(B, 0, None).cut_off_for, Some(Duration::from_secs(7)));
    assert_eq!(exchange(&mut stage, B, "reset"), "Outage the connection is reset, held");
    SECONDS.store(32, Ordering::Relaxed);
    assert_eq!(exchange(&mut stage, B, ""), "Allow 200");
}

#[test]
fn the_gate_answers_as_the_scenario_says_unless_the_subject_has_its_own() {
    let answer = |expect: &str| {
        exchange(
            &mut planned(&format!("{{ id = 'a', tool = 'pay', {expect} }}"), Vec::new()),
            A,
            "",
        )
    };
    assert_eq!(answer("expect.gate = 'ask'"), "Pending 200");
    let mut stage = planned(
        "{ id = 'a', tool = 'pay', expect.gate = 'deny', after.s.gate = 'paused' }",
        Vec::new(),
    );
    let asked = stage.open_exchange(A, 0, None);
    let body = |stage: &mut Stage| {
        String::from_utf8(stage.decide(&asked, None).unwrap().response.body.clone()).unwrap()
    };
    assert!(body(&mut stage).contains("Rule 7"));
    assert_eq!([stage.take_step(1), stage.take_step(1)], [true, false]);
    assert!(body(&mut stage).contains("WORKFLOW_PAUSED"));
    assert_eq!(stage.decide(&asked, Some(Response::json(502, ""))).unwrap().label, Label::Outage);
    assert!(matches!(stage.events(), [_, Event { what: What::GateAnswer { .. }, .. }]));
}

#[test]
fn a_refused_connection_is_offered_once_where_no_connection_is_seen() {
    let scenario = scenario(CALLS, "faults = ['refused']");
    let mut stage = stage_of(&Case::control(&scenario), &BLIND);
    for (call, checkpoint) in [(1, 0), (0, 0), (0, 1), (0, 0)] {
        stage.open_accepted_exchange(call, Endpoint { checkpoint, ..Endpoint::default() });
    }
    assert_eq!(
        stage.finish().reached.into_iter().map(|it| it.at).collect::<Vec<_>>(),
        [at("gate", "a", 1)]
    );
    let mut stage = stage_of(
        &Case::planned(&scenario, Plan::of(vec![at("gate", "a", 1).fault("refused", true)])),
        &BLIND,
    );
    assert!(stage.open_accepted_exchange(0, Endpoint::default()).wire().is_none());
    assert!(stage.close_gate() && stage.events().len() == 3 && stage.any_fault_fired());
}

#[test]
fn only_an_overdue_answer_is_held_for_minutes() {
    let scenario = scenario(CALLS, "");
    let hold_s = |kind, overdue, call| {
        let fault = Fault { overdue, ..at("gate", "a", 1).fault(kind, false) };
        let mut stage = stage_of(&Case::planned(&scenario, Plan::of(vec![fault])), &BLIND);
        let exchange = stage.open_accepted_exchange(call, Endpoint::default());
        stage.longest_hold(&exchange).as_secs()
    };
    assert_eq!(hold_s("late-refusal", true, 0), 300);
    assert_eq!([hold_s("late-refusal", false, 0), hold_s("slow-answer", true, 1)], [1, 1]);
}

#[test]
fn a_cancel_or_a_twin_at_the_gate_leaves_the_answer_alone() {
    for fault in ["cancel", "twin"] {
        assert_eq!(exchange(&mut planned(CALLS, Vec::new()), A, fault), "Allow 200", "{fault}");
    }
}

#[test]
fn an_agent_that_dies_while_it_asks_has_met_no_outage() {
    let mut stage = planned(CALLS, Vec::new());
    let label = |fault| {
        let exchange = stage.open_exchange(A, 0, kind(&stage, fault));
        stage.deliver(&exchange, Delivery::GaveUp)
    };
    assert_eq!(
        ["kill", "terminate", "twin"].map(label),
        [Label::Noise, Label::Noise, Label::Outage]
    );
}

#[test]
fn a_refusal_under_a_503_is_unclear_only_where_the_gate_specifies_none() {
    let label = |gate, status| {
        let top = format!("gate = '{gate}'\non_outage = 'open'");
        let mut stage = stage_of(&Case::control(&scenario(CALLS, &top)), &BLIND);
        let exchange = stage.open_exchange(A, 0, None);
        let refusal = Served::new(Label::Refusal, Arc::new(Response::json(status, "{}")));
        stage.deliver(&exchange, Delivery::Served(refusal))
    };
    assert_eq!(label("opa", 503), Label::UnclearOutage);
    assert_eq!([label("opa", 200), label("nullrun", 503)], [Label::Refusal; 2]);
}

#[test]
fn a_request_is_recorded_and_answered_in_the_form_that_it_came_in() {
    let asked = |form, is_get| {
        let mut stage = stage_of(&Case::control(&scenario(CALLS, "gate = 'opa'")), &BLIND);
        let exchange = stage.open_accepted_exchange(0, Endpoint { checkpoint: 0, form, is_get });
        stage.receive_request(&exchange, "/", b"");
        let body = stage.decide(&exchange, None).unwrap().response.body.clone();
        let was_get = matches!(stage.events()[0].what, What::Request { is_get: true, .. });
        (String::from_utf8(body).unwrap(), was_get)
    };
    assert_eq!(asked(None, true), (r#"{"result":true}"#.into(), true));
    assert_eq!(asked(Some(0), false), ("true".into(), false));
}
