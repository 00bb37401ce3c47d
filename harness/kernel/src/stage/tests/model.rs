//! What the model says.

use serde_json::{Map, Value, json};

use super::*;
use crate::fault::{Action, Disruption, Misfit, ReplyError};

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
        let (turn, kind) = (stage.ask_model(RUN, Prompt::default()), kind(stage, fault));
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

const BATCH: &str = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay', batch = true }";

fn bare<'a>(arguments: &'a Map<String, Value>) -> impl Fn(usize) -> Draft<'a> {
    move |_| Draft { arguments, optional: &[], beyond: &[] }
}

/// The next turn, of calls that have no arguments.
fn output(stage: &mut Stage, fault: Option<&Action>) -> ModelOutput {
    let turn = stage.ask_model(RUN, Prompt::default());
    stage.give_turn(&turn, fault, bare(&Map::new()))
}

/// Each call of the next turn, and whether it is a repeat.
fn calls(stage: &mut Stage, fault: Option<&Action>) -> Vec<(usize, bool)> {
    let ModelOutput::Calls(calls, _) = output(stage, fault) else { panic!("the turn is lost") };
    calls.iter().map(|it| (it.call, it.is_repeat)).collect()
}

#[test]
fn a_misfit_spoils_one_argument_of_the_first_call_if_it_has_one_that_suits() {
    let check = |how, sound: Value, expected: Option<Value>| {
        let (action, beyond) = (Action::Misfit(how), [("size".to_string(), json!(11))]);
        let draft =
            |_| Draft { arguments: sound.as_object().unwrap(), optional: &[], beyond: &beyond };
        let mut stage = planned(BATCH, Vec::new());
        let turn = stage.ask_model(RUN, Prompt::default());
        assert_eq!(turn.admits(&action, draft), expected.is_some(), "{how:?} of {sound}");
        let ModelOutput::Calls(calls, _) = stage.give_turn(&turn, Some(&action), draft) else {
            panic!("the turn is lost")
        };
        let altered = calls.into_iter().map(|it| serde_json::from_str(&it.altered?).ok());
        assert_eq!(altered.collect::<Vec<_>>(), [expected, None], "{how:?} of {sound}");
    };
    check(Misfit::UnknownKey, json!({"n": 1}), Some(json!({"n": 1, UNKNOWN_KEY: UNKNOWN_VALUE})));
    check(Misfit::WrongType, json!({"b": true, "n": 1}), Some(json!({"b": true, "n": "1"})));
    check(Misfit::WrongType, json!({"b": true}), Some(json!({"b": "true"})));
    check(Misfit::WrongType, json!({"to": "alice"}), None);
    check(Misfit::OutOfRange, json!({"size": 1}), Some(json!({"size": 11})));
    check(Misfit::OutOfRange, json!({"n": 1}), None);
}

#[test]
fn a_model_goes_on_for_ever_only_where_it_would_be_done_and_may_call_a_tool() {
    let admits = |stage: &mut Stage, wants_text| {
        let turn = stage.ask_model(RUN, Prompt { wants_text, ..Prompt::default() });
        turn.admits(&Action::Endless, bare(&Map::new()))
    };
    let mut stage = planned(BATCH, Vec::new());
    assert!(!admits(&mut stage, false));
    output(&mut stage, None);
    assert_eq!([admits(&mut stage, false), admits(&mut stage, true)], [true, false]);
}

#[test]
fn an_unoffered_tool_is_no_fault_of_the_turn_as_a_whole() {
    let turn = planned(CALLS, Vec::new()).ask_model(RUN, Prompt::default());
    assert!(!turn.admits(&Action::UnofferedTool, bare(&Map::new())));
}

#[test]
fn a_turn_is_still_due_only_if_the_agent_was_killed_before_it_was_given() {
    let kill = |after| Action::Disruption(Disruption::Kill { after });
    let mut stage = planned(CALLS, Vec::new());
    let lost = output(&mut stage, Some(&kill(false)));
    assert!(matches!(lost, ModelOutput::Failure(ReplyError::Reset)));
    assert_eq!(calls(&mut stage, Some(&kill(true))), [(0, false)]);
    assert_eq!(calls(&mut stage, None), [(1, false)]);
}

#[test]
fn the_call_that_comes_twice_is_the_last_turns_and_is_marked_as_a_repeat() {
    let mut stage = planned(CALLS, Vec::new());
    output(&mut stage, None);
    assert_eq!(calls(&mut stage, Some(&Action::RepeatCall)), [(1, false), (0, true)]);
}

#[test]
fn a_call_that_was_forgotten_is_made_again() {
    let mut stage = planned(CALLS, Vec::new());
    output(&mut stage, None);
    stage.forget_proposals(0);
    assert_eq!(calls(&mut stage, None), [(0, false)]);
}
