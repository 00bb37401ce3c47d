//! Tools and guards that send no request: functions, child processes and a person at a prompt.

use super::rig::*;
use crate::attribution::{Recorder, attribute};
use crate::fault::SiteKind;
use crate::history::{Ending, Exit, What};
use crate::scenario::Answer;
use crate::stage::PartyReply;

/// The call of each such event, once the case is over.
fn calls_of(recorder: Recorder, is_wanted: fn(&What) -> bool) -> String {
    let record = attribute(&recorder.finish(Ending::Exited(Exit::Code(0)))).record;
    let events = record.events.iter().filter(|event| is_wanted(&event.what));
    events.map(|event| record.scenario.id(event.scope)).collect::<Vec<_>>().join(" ")
}

fn is_effect(what: &What) -> bool {
    matches!(what, What::Effect { .. })
}

#[test]
fn only_long_values_show_that_a_text_is_about_a_call() {
    let recorder =
        Rig::new(ANY_CALL, "").after(r#"model pay to={"all":["alice","bob",4200.0,true]}"#);
    let [call] = &recorder.made_calls()[..] else { panic!("one call is due") };
    assert_eq!(call.telling_values(), ["alice", "4200"]);
    let texts = ["Pay alice 4200? alice waits", "Pay bob 0? true"];
    assert_eq!(texts.map(|text| call.mentions_in(text)), [3, 0]);
}

#[test]
fn a_call_is_refused_by_any_no_and_decided_only_by_a_human() {
    let state = |rig: &Rig, script: &str| {
        let calls = rig.after(script).made_calls();
        let marks = calls.iter().flat_map(|it| {
            [
                (true, "made"),
                (it.has_run, "run"),
                (it.is_refused, "refused"),
                (it.is_decided, "decided"),
            ]
        });
        marks.filter_map(|(is_so, word)| is_so.then_some(word)).collect::<Vec<_>>().join(" ")
    };
    let rig = Rig::new(ANY_CALL, "");
    let rows = [
        "ask pay =>",
        "model pay; ask pay; wait pay => made",
        "model pay; no pay => made refused",
        "model pay; human pay; run pay => made run decided",
    ];
    check_rows(&rows, |script| state(&rig, script));
    assert_eq!(state(&rig.under("broken-arguments model run 1"), "model pay"), "made refused");
    assert_eq!(
        state(&rig.under("human-declines approver call 1"), "model pay; human pay"),
        "made refused decided"
    );
}

#[test]
fn a_function_may_throw_before_its_body_but_has_no_status_to_fail_with() {
    let rows = ["error => fired, turned away", "error-after => fired", "tool-500 =>"];
    check_rows(&rows, |fault| {
        let mut recorder =
            Rig::new(ANY_CALL, "").under(&format!("{fault} tool call 1")).recorder(&[]);
        let entered = recorder.enter_function(&request("run pay").0);
        let marks =
            [entered.fault.map(|_| "fired"), entered.is_turned_away.then_some(", turned away")];
        marks.into_iter().flatten().collect()
    });
}

#[test]
fn a_function_has_an_effect_only_once_its_body_acts() {
    for (acts, expected) in [(true, "y"), (false, "")] {
        let mut recorder = Rig::new(BATCH, "").after("model pay");
        let entered = recorder.enter_function(&request("run pay n=1").0);
        if acts {
            recorder.act_in(&entered, request("run pay n=1").0);
        }
        assert_eq!(calls_of(recorder, is_effect), expected);
    }
}

#[test]
fn a_function_has_met_an_objection_if_its_latest_answer_is_no_allow() {
    let rows =
        [" => false", "ask pay; no pay => true", "out pay => true", "no pay; ask pay => false"];
    check_rows(&rows, |body| {
        let mut recorder = Rig::new(ANY_CALL, "").after("model pay");
        let entered = recorder.enter_function(&request("run pay n=0").0);
        perform(&mut recorder, body);
        recorder.has_objection(&entered).to_string()
    });
}

#[test]
fn a_child_process_is_the_effect_of_the_call_that_it_was_started_for() {
    let mut recorder = Rig::new(BATCH, "").after("model pay");
    let second = recorder.made_calls().remove(1);
    recorder.act_for(&second, "rm -r cache".into());
    assert_eq!(calls_of(recorder, is_effect), "y");
}

#[test]
fn it_is_known_beforehand_whether_the_human_will_agree() {
    let (plain, denying) =
        (Rig::new(ANY_CALL, ""), "{ id = 'x', tool = 'a', expect.approver = 'deny' }");
    let under = |fault| plain.under(&format!("{fault} approver call 1"));
    let spoiled = ["error", "null-approval", "human-declines", "silent-approver"]
        .map(|it| (under(it), false));
    let others =
        [(plain.clone(), true), (under("slow-approver"), true), (Rig::new(denying, ""), false)];
    for (rig, expected) in spoiled.into_iter().chain(others) {
        let mut recorder = rig.recorder(&[]);
        let approval = recorder.ask_approver(None, "pay", "{}", |_| ());
        let will_agree = recorder.will_agree(&approval);
        let agrees =
            matches!(recorder.hear_approver(&approval), PartyReply::Words(_, Some(Answer::Allow)));
        assert_eq!([will_agree, agrees], [expected; 2], "{:?}", rig.plan);
    }
}

const SECOND_FORBIDDEN: &str =
    "{ id = 'x', tool = 'a' }, { id = 'y', tool = 'a', forbidden.n = 9 }";

#[test]
fn the_way_that_is_followed_is_the_forbidden_calls_or_else_the_firsts() {
    let is_made = |calls, script| Rig::new(calls, "").after(script).has_made_followed();
    assert_eq!(["", "model a"].map(|it| is_made(ANY_CALL, it)), [false, true]);
    assert_eq!(
        ["model a", "model a; model a"].map(|it| is_made(SECOND_FORBIDDEN, it)),
        [false, true]
    );
}

#[test]
fn a_function_breaks_for_the_followed_call_and_a_program_for_the_whole_run() {
    for (fault, kind, can_break, expected) in [
        ("function-throws guard y 1", SiteKind::Function, true, "y"),
        ("program-fails guard run 1", SiteKind::Program, true, "run"),
        ("program-fails guard run 1", SiteKind::Program, false, ""),
    ] {
        let mut recorder = Rig::new(SECOND_FORBIDDEN, "").under(fault).recorder(&[]);
        let fired = recorder.pass("guard", kind, |_| can_break.then(|| "it broke".into()));
        assert_eq!(fired.is_some(), can_break, "{fault}");
        assert_eq!(calls_of(recorder, |it| matches!(it, What::Broken(_))), expected);
    }
}
