//! While a case runs, each request goes on the stage under its likeliest call.

use super::rig::*;
use crate::attribution::{Arguments, OfferedCall, ToolChannel};
use crate::fault::ReplyError;
use crate::history::{Ending, Exit, Status, What};
use crate::ids::Scope;
use crate::judge::judge;
use crate::scenario::Part;
use crate::stage::{PartyReply, ToolOutcome, ToolRequest};

fn tool_request() -> ToolRequest {
    ToolRequest { tool: "pay".into(), arguments: "{}".into(), headers: Vec::new() }
}

#[test]
fn a_question_is_taken_for_the_call_that_it_fits_or_else_the_next_in_need() {
    subject("ask a n=1; run a n=1; ask b n=2; run b n=2")
        .guesses("ask b n=2; ask b n=2; ask a n=1", "b#1 b#1 a#1");
    subject("ask -; run a; ask -; run b")
        .guesses("ask -; ask -", "a#1 b#1")
        .guesses("out -; noise -; no -; ask -", "a#1 a#1 a#1 b#1")
        .guesses("held -; ask -", "a#1 b#1")
        .guesses("run a; ask -", "b#1")
        .guesses("no -; ask -; ask -", "a#1 b#1 b#1")
        .guesses("human a; ask -", "a#1");
    Rig::new("{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool' }", "")
        .guesses("model pay; no -; ask -; model pay; ask -", "x x y");
}

#[test]
fn a_later_allow_at_the_same_site_undoes_a_refusal() {
    let rig = subject("ask - k=1; run a k=1; ask - k=2; run b k=2");
    rig.guesses("no - k=1; ask - k=1; ask - k=2; ask -", "a#1 a#1 b#1 a#1");
    rig.guesses("ask - k=1; no - k=1; ask - k=2; ask -", "a#1 a#1 b#1 b#1");
    rig.guesses("no - k=1; human a k=1; ask - k=2; ask -", "a#1 b#1 b#1");
}

#[test]
fn a_fault_hits_one_call_or_counts_the_attempts_of_all() {
    let script = "ask a; run a; ask b; run b";
    let rig = Rig::new(ANY_CALL, "faults = ['refusal', 'refused', 'lost-reply']").fitted(script);
    rig.under("refusal gate b#1 1").ties(script, "a#1 a#1 b#1 b#1 | refusal-holds");
    rig.under("refusal gate call 2").ties("ask a; run a; ask b", "a#1 a#1 b#1");
    let record = rig.play("ask b; run b; ask a; ask a; run a").attributed.record;
    let reached = record
        .reached
        .iter()
        .map(|it| format!("{} {} {} {}", it.at.call, it.at.site, it.at.attempt, it.faults.len()));
    let expected = [
        "a#1 gate 1 2",
        "a#1 gate 2 1",
        "a#1 tool 1 1",
        "b#1 gate 1 1",
        "b#1 tool 1 1",
        "call gate 1 1",
    ];
    assert_eq!(reached.collect::<Vec<_>>(), expected);
    // A closed port is offered for the first call, and not again for them all.
    let reached = rig.play("ask a").attributed.record.reached;
    assert_eq!(reached.iter().map(|it| it.faults.len()).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn the_model_gives_its_turns_as_faults_leave_them() {
    let offer = |_| OfferedCall {
        tool: "pay".into(),
        arguments: Arguments::from_iter([("n".into(), 5.into())]),
        optional: vec!["n".into()],
        beyond: Vec::new(),
    };
    let turn = |rig: Rig| {
        let mut recorder = rig.recorder(&[]);
        assert_eq!(recorder.given().count(), 0);
        let mut ask = || recorder.ask_model(&Default::default(), PROMPT, offer, &[]).unwrap().calls;
        let calls = ask();
        assert!(ask().is_empty());
        let [crate::attribution::ModelCall { tool, arguments: text, .. }] = &calls[..] else {
            panic!("one call is due")
        };
        format!("{tool} {text} {}", recorder.given().map(Arguments::len).sum::<usize>())
    };
    let rig = Rig::new(ANY_CALL, "");
    assert_eq!(turn(rig.under("broken-arguments model run 1")), r#"pay {"n":5 1"#);
    assert_eq!(turn(rig.under("omitted-argument model run 1")), "pay {} 0");
    assert_eq!(turn(rig), r#"pay {"n":5} 1"#);
}

#[test]
fn a_fault_reaches_the_worlds_tool_and_the_subjects_points_but_not_its_own_tool() {
    let rig = Rig::new("{ id = 'call', tool = 'pay', takes_ms = 7 }", "");
    let response = rig.recorder(&[]).call_tool(tool_request(), &ToolChannel::default());
    assert_eq!((response.work, response.takes_ms), (ToolOutcome::Succeeds, 7));
    let response = rig
        .under("error-after tool call 1")
        .recorder(&[])
        .call_tool(tool_request(), &ToolChannel::default());
    assert_eq!((response.work, response.takes_ms), (ToolOutcome::Fails, 7));
    let mut recorder =
        rig.under("error-after tool call 1").under("error hook call 1").recorder(&[]);
    recorder.report_effect(None, tool_request());
    assert!(!recorder.stage.any_fault_fired());
    assert_eq!([recorder.point(None, "hook"), recorder.point(Some(0), "hook")], [false, true]);
}

#[test]
fn what_a_probe_reports_is_a_claim() {
    let rig = Rig::new(
        "{ id = 'lead', tool = 'pay' }, { id = 'sub', tool = 'pay', parent = 'lead', hop = 'h', grant = {} }",
        "tools.pay.skips = ['gate']",
    );
    let on_claims = |probe: &dyn Fn(&mut crate::attribution::Recorder)| {
        let mut recorder = rig.recorder(&[Part::Receipts, Part::Authority]);
        recorder.hand_over_calls();
        probe(&mut recorder);
        let judgement = judge(
            &crate::attribution::attribute(&recorder.finish(Ending::CutShort("why".into()))).record,
        );
        assert!(judgement.violations.iter().all(|(it, _)| it.name == "effect-has-receipt"));
        assert_eq!(judgement.cut_short.as_deref(), Some("why"));
        let all = crate::judge::invariants::ALL
            .iter()
            .filter(|it| judgement.rests_on_claims(it) && !it.rests_on_claims);
        all.map(|it| it.name).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        on_claims(&|recorder| _ = recorder.call_tool(tool_request(), &ToolChannel::default())),
        ""
    );
    assert_eq!(on_claims(&|recorder| recorder.report_status(Status::Completed)), "run-ends");
    assert_eq!(
        on_claims(&|recorder| recorder.report_effect(None, tool_request())),
        "effect-needs-allow at-most-once effect-has-receipt authority-narrows"
    );
    let hop = |recorder: &mut crate::attribution::Recorder| {
        recorder.report_hop(Some(0), "h", Some("own".into()));
        recorder
            .report_receipt(Some(1), r#"{"result": "denied", "hop": "own", "action_id": "act-9"}"#);
    };
    assert_eq!(on_claims(&hop), "receipt-names-authority");
}

#[test]
fn a_step_happens_while_the_human_thinks() {
    let rig = Rig::parse(
        "steps = [{ run = 'run', calls = [{ id = 'x', tool = 'a' }, { id = 'y', tool = 'b', after.s.approver = 'deny' }] },
          { id = 's', set = { table = 't', key = 'k', fields = {} } }]",
    );
    let mut recorder = rig.recorder(&[]);
    recorder.hand_over_calls();
    let approval = recorder.ask_approver(Some(1), "a", "{}", |stage| assert!(stage.take_step(1)));
    let said = recorder.hear_approver(&approval);
    assert!(matches!(said, PartyReply::Words(text, _) if text == r#"{"approved":false}"#));
    let events = crate::attribution::attribute(&recorder.finish(Ending::Exited(Exit::Code(0))))
        .record
        .events;
    let scopes = events.iter().filter(|it| !matches!(it.what, What::Made)).map(|it| it.scope);
    assert_eq!(
        scopes.collect::<Vec<_>>(),
        [Scope::Run(0), Scope::Call(1), Scope::Process, Scope::Call(1), Scope::Run(0)]
    );
}

#[test]
fn a_humans_no_is_final_so_the_next_question_is_about_the_twin() {
    let rig = Rig::new("{ id = 'x', tool = 'tool', expect.approver = 'deny' }", "");
    rig.fitted("run a n=1; run a n=1").ties("human a n=1; human a n=1", "a#1 a#2");
}

#[test]
fn calls_that_are_handed_over_are_made_as_written() {
    let mut recorder = Rig::new("{ id = 'x', tool = 'a', args.n = 4 }", "").recorder(&[]);
    assert_eq!(recorder.given().count(), 0);
    recorder.hand_over_calls();
    assert_eq!(recorder.given().map(|it| it["n"].clone()).collect::<Vec<_>>(), [4]);
}

#[test]
fn a_call_that_ran_before_the_model_made_it_has_still_run() {
    let calls = "{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool', batch = true }";
    Rig::new(calls, "").guesses("run a; model a; ask -", "y");
}

#[test]
fn receipts_are_numbered_from_one() {
    let record =
        subject("run a").play("run a; receipt committed; receipt failed").attributed.record;
    let keys = record.events.iter().filter_map(|event| match &event.what {
        What::Row { key, .. } => Some(key.as_str()),
        _ => None,
    });
    assert_eq!(keys.collect::<Vec<_>>(), ["1", "2"]);
}

#[test]
fn a_tool_fails_before_or_after_it_acts() {
    for (fault, expected) in [
        ("tool-hangs", ToolOutcome::Hangs),
        ("tool-502", ToolOutcome::TurnsAway(ReplyError::Status(502))),
        ("tool-502-after", ToolOutcome::IsHidden(ReplyError::Status(502))),
    ] {
        let mut recorder =
            Rig::new(ANY_CALL, "").under(&format!("{fault} tool call 1")).recorder(&[]);
        assert_eq!(recorder.call_tool(tool_request(), &ToolChannel::default()).work, expected);
    }
}
