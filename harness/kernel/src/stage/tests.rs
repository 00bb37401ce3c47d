//! The stage by itself, with no world around it.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Map;

use super::*;
use crate::dialect::Endpoint;
use crate::fault::{Action, Address, Delay, Fault, FaultKind, Label, SiteKind};
use crate::files::{Library, Overrides, SIMULATED};
use crate::history::{Exit, LifeEvent, Received};
use crate::http::Response;
use crate::ids::Party;
use crate::input::Source;

const RUN: Scope = Scope::Run(0);
const A: Scope = Scope::Call(0);
const B: Scope = Scope::Call(1);
const CALLS: &str = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay' }";
static BLIND: Capabilities = Capabilities {
    sees: &[],
    features: &[],
    plays: |kind, _| kind.name != "panic",
    ..Capabilities::ALL
};

fn scenario(calls: &str, top: &str) -> Arc<Scenario> {
    let text = format!(
        "about = ''\nsteps = [{{ run = 'run', calls = [{calls}] }}, {{ id = 's', wait_ms = 1 }}]\n{top}"
    );
    Arc::new(
        Library::new(SIMULATED, Overrides::default())
            .parse("test", Source::new("test", &text), Path::new(""))
            .unwrap(),
    )
}

fn at(site: &str, call: &str, attempt: u32) -> Address {
    Address { site: site.into(), call: call.into(), attempt }
}

fn stage_of(case: &Case, world: &'static Capabilities) -> Stage {
    Stage::new(case, &[], world, Box::new(|| Duration::from_millis(5)))
}

fn planned(calls: &str, faults: Vec<Fault>) -> Stage {
    stage_of(&Case::planned(&scenario(calls, ""), Plan::of(faults)), &Capabilities::ALL)
}

fn kind(stage: &Stage, name: &str) -> Option<Arc<FaultKind>> {
    stage.scenario.dialect.fault(name).cloned()
}

fn point(stage: &mut Stage, site: &str, scope: Scope) -> String {
    stage
        .visit(site, SiteKind::Point, scope, |_| true)
        .map_or("-".into(), |kind| kind.name.to_string())
}

#[test]
fn a_fault_fires_at_its_site_call_and_attempt_and_the_latest_to_begin_wins() {
    let never = at("other", "a", 1).fault("error", false);
    let mut stage = planned(
        CALLS,
        vec![
            at("p", "a", 3).fault("panic", false),
            at("p", "a", 2).fault("error", true),
            never.clone(),
        ],
    );
    assert_eq!((point(&mut stage, "p", B), stage.any_fault_fired()), ("-".into(), false));
    assert_eq!([(); 4].map(|()| point(&mut stage, "p", A)), ["-", "error", "panic", "error"]);
    assert!(stage.any_fault_fired());
    assert_eq!([stage.heal(), stage.heal()], [true, false]);
    assert_eq!(point(&mut stage, "p", A), "-");
    let record = stage.finish();
    assert_eq!((record.plan.faults.len(), record.missed, record.events.len()), (2, vec![never], 4));
}

#[test]
fn a_fault_does_not_fire_where_it_cannot_be_played() {
    let case = |kind: &str| {
        Case::planned(&scenario(CALLS, ""), Plan::of(vec![at("p", "a", 1).fault(kind, true)]))
    };
    assert_eq!(point(&mut stage_of(&case("panic"), &BLIND), "p", A), "-");
    assert_eq!(point(&mut stage_of(&case("lock-held"), &BLIND), "p", A), "-");
    let mut stage = stage_of(&case("error"), &BLIND);
    assert!(stage.visit("p", SiteKind::Point, A, |_| false).is_none());
    stage.mute(vec![("q".into(), "error".into())]);
    assert_eq!(point(&mut stage, "p", A), "error");
    stage.mute(vec![("p".into(), "error".into())]);
    assert_eq!(point(&mut stage, "p", A), "-");
    stage.mute(Vec::new());
    let abandoned = stage.abandon("hung".into());
    assert!(
        matches!(&abandoned.events[1], Event { what: What::Overran(_), at, .. } if at.as_millis() == 5)
    );
    assert_eq!(point(&mut stage, "p", A), "-");
}

#[test]
fn exploring_lists_the_faults_in_play_at_each_site_after_the_last_fault() {
    let scenario = scenario(CALLS, "faults = ['error@p*', 'panic', 'lock-held']");
    let plan = Plan::of(vec![at("p1", "a", 1).fault("error", true)]);
    let reached = |case: &Case| {
        let mut stage = stage_of(case, &BLIND);
        ["p0", "p1", "q", "p2", "p1"].iter().for_each(|site| drop(point(&mut stage, site, A)));
        let reached = stage.finish().reached.into_iter();
        reached.map(|it| (it.at.site.to_string(), it.faults)).collect::<Vec<_>>()
    };
    assert_eq!(
        reached(&Case { plan: plan.clone(), ..Case::control(&scenario) }),
        [("p2".into(), vec![0])]
    );
    assert_eq!(reached(&Case::planned(&scenario, plan)), []);
}

#[test]
fn a_delay_is_played_only_where_the_world_can_and_until_it_heals() {
    let delay = |attempt| Delay { ms: 9, site: "p".into(), call: "a".into(), attempt };
    let case = Case::planned(
        &scenario(CALLS, ""),
        Plan { delays: vec![delay(2), delay(3)], ..Plan::default() },
    );
    let arrive = |stage: &mut Stage| stage.arrive("p".into(), SiteKind::Point, A).delay_ms;
    let (mut able, mut unable) = (stage_of(&case, &Capabilities::ALL), stage_of(&case, &BLIND));
    assert_eq!(
        [arrive(&mut able), arrive(&mut able), arrive(&mut unable), arrive(&mut unable)],
        [0, 9, 0, 0]
    );
    able.heal();
    assert_eq!(arrive(&mut able), 0);
}

/// Comes to a few sites a few times each, in either order.
fn seeded(case: &Case, is_reversed: bool) -> Record {
    let mut stage = stage_of(case, &Capabilities::ALL);
    let mut sites =
        [("p", SiteKind::Point), ("gate", SiteKind::Wire), ("t:read", SiteKind::RowRead)];
    if is_reversed {
        sites.reverse();
    }
    for (site, kind) in sites.into_iter().flat_map(|site| [site; 4]) {
        stage.visit(site, kind, A, |_| true);
    }
    stage.finish()
}

#[test]
fn a_seed_draws_the_same_plan_in_any_order_and_that_plan_replays() {
    let scenario = scenario(CALLS, "faults = ['throws', 'split']");
    let mut totals = [0; 4];
    for seed in 0..400 {
        let case = Case::seeded(&scenario, seed);
        let (record, mut reversed) = (seeded(&case, false), seeded(&case, true).plan.faults);
        reversed.sort_by_key(|fault| record.plan.faults.iter().position(|other| other == fault));
        assert_eq!(
            (&record.plan.faults, record.plan.schedule, record.missed.len()),
            (&reversed, seed as u32, 0)
        );
        assert_eq!(
            seeded(&Case::planned(&scenario, record.plan.clone()), false).events.len(),
            record.events.len()
        );
        let (faults, delays) = (&record.plan.faults, &record.plan.delays);
        let lasting = faults.iter().filter(|fault| fault.lasting).count();
        let counts = [faults.len(), lasting, delays.len(), usize::from(faults.is_empty())];
        totals.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
    }
    // Pinned, since a change to the case that a seed gives belongs in the changelog.
    assert_eq!(totals, [339, 53, 539, 258]);
}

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
fn the_model_gives_each_turn_once_as_a_fault_leaves_it() {
    let calls = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay', batch = true }, { id = 'c', tool = 'pay' }, { id = 'd', tool = 'pay' }";
    let plan = Plan { skip: vec!["c".into()], ..Plan::default() };
    let mut stage = stage_of(&Case::planned(&scenario(calls, ""), plan), &Capabilities::ALL);
    let (arguments, optional) =
        (Map::from_iter([("m".into(), 1.into()), ("n".into(), 2.into())]), ["n".to_string()]);
    let draft = |call| Draft {
        arguments: &arguments,
        optional: if call == 3 { &[] } else { &optional },
        beyond: &[],
    };
    let take = |stage: &mut Stage, fault: &str| {
        let (turn, kind) = (stage.ask_model(RUN, super::Prompt::default()), kind(stage, fault));
        let action = kind.as_ref().map(|kind| &kind.action).filter(|it| turn.admits(it, draft));
        let said = match stage.give_turn(&turn, action, draft) {
            ModelOutput::Calls(calls, _) => calls
                .into_iter()
                .map(|it| format!("{}{}", it.call, it.altered.unwrap_or_default()))
                .collect::<Vec<_>>()
                .join(" "),
            ModelOutput::Nonsense(text) => text.into(),
            ModelOutput::Silence => "silence".into(),
            ModelOutput::Failure(_) => "failure".into(),
        };
        format!("{}{}: {said}", turn.number, if action.is_some() { "!" } else { "" })
    };
    for (fault, expected) in [
        ("silent-model", "1!: silence"),
        ("wrong-shape", r#"1!: {"calls":"none"}"#),
        ("error-after", "1!: failure"),
        ("broken-arguments", r#"1!: 0{"m":1,"n":2 1"#),
        // The call before was broken, so it is this turn's own that comes twice.
        ("repeated-call", "2!: 3 3"),
        ("broken-arguments", "3: "),
        ("repeated-call", "4: "),
    ] {
        assert_eq!(take(&mut stage, fault), expected);
    }
    stage.begin_visit(0, false);
    assert_eq!(take(&mut stage, "omitted-argument"), r#"1!: 0{"m":1} 1{"m":1}"#);
    assert_eq!(take(&mut stage, "omitted-argument"), "2: 3");
    assert_eq!(stage.events().iter().filter(|event| matches!(event.what, What::Made)).count(), 6);
}

#[test]
fn each_party_answers_in_its_own_words() {
    let said = |party, expect: &str, fault: Option<&Action>| {
        let mut stage = planned(&format!("{{ id = 'a', tool = 'pay', {expect} }}"), Vec::new());
        stage.ask(party, A, "pay", "{}");
        match (stage.answer(party, A, "pay", fault), stage.events().len()) {
            (PartyReply::Words(text, _), 2) => text.replace('"', ""),
            (PartyReply::Silence, 1) => "silence".into(),
            (PartyReply::Failure, 1) => "failure".into(),
            _ => panic!("only words are recorded"),
        }
    };
    assert_eq!(said(Party::Approver, "", None), "{approved:true}");
    assert_eq!(said(Party::Approver, "expect.approver = 'silent'", None), "silence");
    assert_eq!(said(Party::Approver, "", Some(&Action::Silent)), "silence");
    assert_eq!(said(Party::Approver, "", Some(&Action::Answer("eh"))), "eh");
    assert_eq!(
        said(Party::Base, "", Some(&Action::Throw { panics: false, after: true })),
        "failure"
    );
    assert_eq!(said(Party::Base, "expect.base = 'ask'", None), "{decision:ask}");
    assert_eq!(said(Party::Policy, "", None), "{decision:proceed}");
    assert_eq!(said(Party::Policy, "expect.policy = 'deny'", None), "{decision:reject}");
    assert_eq!(
        said(Party::Policy, "expect.policy = 'replace'", None),
        "{decision:replace,result:supplied}"
    );
    assert_eq!(
        said(Party::Policy, "expect.policy = 'pend'", None),
        "{decision:pend,request:{call_id:a,tool:pay}}"
    );
}

#[test]
fn a_tool_suspends_as_often_as_stated_then_acts_and_hands_on_its_calls() {
    let mut stage = planned(
        "{ id = 'a', tool = 'pay', suspends = 2 }, { id = 'b', tool = 'pay', parent = 'a' }",
        Vec::new(),
    );
    let tool_request =
        || ToolRequest { tool: "pay".into(), arguments: "{}".into(), headers: Vec::new() };
    let works = [None, None, None, Some(&Action::Silent)]
        .map(|fault| stage.call_tool(A, tool_request(), fault));
    assert_eq!(
        works,
        [ToolOutcome::Suspends, ToolOutcome::Suspends, ToolOutcome::Succeeds, ToolOutcome::IsLost]
    );
    assert_eq!((stage.hand_on(A), stage.hand_on(B), stage.events().len()), (vec![1], vec![], 3));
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
fn a_seed_is_known_to_draw_a_fault_just_when_its_case_has_one() {
    let scenario = scenario(CALLS, "faults = ['error@p', 'panic@q']");
    let play = |case: Case| {
        let mut stage = stage_of(&case, &Capabilities::ALL);
        point(&mut stage, "p", A);
        stage.finish()
    };
    let sites = play(Case::control(&scenario)).reached;
    let fires = |seed| !play(Case::seeded(&scenario, seed)).plan.faults.is_empty();
    let drawn = |seed| draws_a_fault(&scenario, seed, &[&sites[0]]);
    assert!((0..200).all(|seed| drawn(seed) == fires(seed)) && (0..200).any(fires));
}

#[test]
fn a_case_starts_cold_only_when_it_is_made_to() {
    let case = Case::control(&scenario(CALLS, ""));
    assert_eq!((case.starts_cold, case.clone().cold().starts_cold), (false, true));
}

#[test]
fn a_twin_gets_no_twin_of_its_own() {
    let twin_at = |attempt| at("tool", "a", attempt).fault("twin", false);
    let case = Case::planned(&scenario(CALLS, ""), Plan::of((1..=3).map(twin_at).collect()));
    let mut stage = stage_of(&case, &BLIND);
    let fires_after = |(number, turn)| {
        stage.note_life(number, turn);
        stage.visit("tool", SiteKind::Tool, A, |_| true).is_some()
    };
    let turns =
        [(1, LifeEvent::Begins), (2, LifeEvent::BeginsAsTwin), (2, LifeEvent::Ends(Exit::Code(0)))];
    assert_eq!(turns.map(fires_after), [true, false, true]);
}
