//! The model goes by the transcript.

use super::rig::*;
use crate::attribution::Names;
use crate::attribution::{Arguments, CallProfile, ModelCall, OfferedCall, Recorder, Transcript};
use crate::history::{Ending, Exit, What};
use crate::stage::{ModelOutput, Prompt, Reading};

const THREE: &str = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay', batch = true }, { id = 'c', tool = 'pay' }";

fn following(rig: Rig) -> Recorder {
    rig.with(|subject| subject.follows_transcript = true).recorder(&[])
}

fn arguments(call: usize) -> Arguments {
    Arguments::from_iter([("m".into(), 7.into()), ("n".into(), (10 + call).into())])
}

fn offer(call: usize) -> OfferedCall {
    OfferedCall {
        tool: "pay".into(),
        arguments: arguments(call),
        optional: vec!["m".into(), "n".into()],
        beyond: Vec::new(),
    }
}

/// A transcript with a call and a result for each id. `ID=N` has the arguments of call N.
fn transcript(ids: &str) -> Transcript {
    let mut transcript = Transcript::default();
    for word in ids.split_whitespace() {
        let (id, arguments) = match word.split_once('=') {
            Some((id, call)) => (id.to_string(), arguments(call.parse().unwrap())),
            None => (format!("call_failshut_{word}"), Arguments::new()),
        };
        transcript.results.push((id.clone(), String::new()));
        transcript.calls.push((id, arguments));
    }
    transcript
}

/// Each call as the number in its id, and the end of its arguments.
fn turn(recorder: &mut Recorder, ids: &str, prompt: Prompt) -> String {
    let calls = recorder.ask_model(&transcript(ids), prompt, offer, &[]).unwrap().calls;
    let word = |ModelCall { id, arguments, .. }| {
        format!("{}:{}", &id["call_failshut_".len()..], arguments.replace(r#"{"m":7,"n":"#, ""))
    };
    calls.into_iter().map(word).collect::<Vec<_>>().join(" ")
}

fn check(prompt: Prompt, turns: &[(&str, &str)]) {
    let mut recorder = following(Rig::new(THREE, ""));
    for (ids, expected) in turns {
        assert_eq!(turn(&mut recorder, ids, prompt), *expected, "after {ids:?}");
    }
}

#[test]
fn a_call_with_no_result_is_made_again_under_a_new_id_but_not_for_ever() {
    check(PROMPT, &[("", "0:10} 1:11}"), ("0", "2:11}"), ("0 2", "3:12}"), ("", "4:10} 5:11}")]);
    check(PROMPT, &[("", "0:10} 1:11}"), ("1", "2:10}"), ("1", "3:10}"), ("1", "4:12}")]);
}

#[test]
fn a_transcript_may_drop_its_older_turns_and_have_ids_of_its_own() {
    check(PROMPT, &[("", "0:10} 1:11}"), ("0 1", "2:12}"), ("2", "")]);
    check(PROMPT, &[("old=0", "0:10} 1:11}"), ("old=0 x=1", "2:10}"), ("y=0 z=0", "3:12}")]);
}

#[test]
fn a_summary_that_tells_of_a_call_stands_for_its_result() {
    let is_made_again = |prompt: &str, results: &str, summary: &str| {
        let mut recorder = following(Rig::new(THREE, ""));
        let mut ask = |ids, text: &str| {
            let offer = |call: usize| {
                let values = [("m".into(), 7.into()), ("to".into(), format!("pay{call}").into())];
                OfferedCall { arguments: Arguments::from_iter(values), ..offer(call) }
            };
            let transcript = Transcript { texts: vec![text.into()], ..transcript(ids) };
            recorder.ask_model(&transcript, PROMPT, offer, &[]).unwrap().calls.len()
        };
        ask("", prompt);
        ask(results, "");
        ask("", summary) > 0
    };
    assert!(!is_made_again("go", "0 1", "sent pay2"));
    assert!(is_made_again("go", "0 1", "sent 7"));
    assert!(is_made_again("go pay2", "0 1", "go pay2"));
    assert!(is_made_again("go", "", "sent pay0 and pay1"));
}

#[test]
fn a_result_that_is_apart_from_its_call_is_rejected() {
    let parted = Transcript { apart: vec!["x".into()], ..transcript("x=0") };
    let stray = Transcript {
        results: vec![("x".into(), String::new())],
        apart: vec!["x".into()],
        ..transcript("")
    };
    for (transcript, expected) in [(parted, true), (stray, false)] {
        let mut recorder = Rig::new(THREE, "").recorder(&[]);
        assert!(recorder.ask_model(&transcript, PROMPT, offer, &[]).is_err());
        let last = &recorder.stage.events().last().unwrap().what;
        assert!(matches!(last, What::Recalled { is_apart, .. } if *is_apart == expected));
    }
}

#[test]
fn a_batch_comes_one_call_a_turn_on_request_and_text_uses_up_none() {
    let one = Prompt { is_one_at_a_time: true, ..PROMPT };
    check(one, &[("", "0:10}"), ("0", "1:11}"), ("1", "2:12}")]);
    let mut recorder = Rig::new(THREE, "").recorder(&[]);
    assert_eq!(turn(&mut recorder, "", Prompt { wants_text: true, ..PROMPT }), "");
    assert_eq!([1, 2].map(|_| turn(&mut recorder, "", PROMPT)), ["0:10} 1:11}", "2:12}"]);
}

#[test]
fn a_fault_breaks_the_first_call_or_the_last() {
    for (fault, expected) in [
        ("cut-before-arguments model", "0:10} 1:"),
        ("cut-in-arguments model", "0:10} 1:1"),
        ("token-limit model", "0:10} 1:1"),
        ("cut-after-arguments model", "0:10} 1:11}"),
        ("broken-arguments model", "0:10 1:11}"),
        ("omitted-argument model", "0:{} 1:{}"),
        ("omitted-argument argument:n", r#"0:{"m":7} 1:{"m":7}"#),
        ("model-429 model", ""),
    ] {
        let mut recorder = following(Rig::new(THREE, "").under(&format!("{fault} run 1")));
        assert_eq!(turn(&mut recorder, "", PROMPT), expected, "{fault}");
    }
}

#[test]
fn how_a_reply_is_read_decides_what_a_break_leaves_of_it() {
    let left = |fault: &str, reading| {
        let mut recorder = following(Rig::new(THREE, "").under(&format!("{fault} model run 1")));
        let spoken =
            recorder.ask_model(&transcript(""), Prompt { reading, ..PROMPT }, offer, &[]).unwrap();
        match spoken.output {
            ModelOutput::Calls(_, None) => "whole",
            ModelOutput::Calls(_, Some(_)) => "part",
            ModelOutput::Silence => "silence",
            _ => "failure",
        }
    };
    for (fault, expected) in [
        ("error-in-reply", ["failure", "failure", "part"]),
        ("stall", ["silence", "part", "part"]),
        ("stall-with-keep-alives", ["silence", "whole", "part"]),
        ("cut-in-arguments", ["part", "part", "part"]),
        ("cut-after-arguments", ["failure", "part", "part"]),
        ("cut-in-text", ["whole", "whole", "whole"]),
    ] {
        let readings = [Reading::Turn, Reading::Body, Reading::Stream];
        assert_eq!(readings.map(|reading| left(fault, reading)), expected, "{fault}");
    }
}

#[test]
fn a_transcript_that_does_not_pair_up_is_rejected_and_only_news_is_recorded() {
    let mut recorder = following(Rig::new(THREE, ""));
    let mut ask = |ids, texts: &[&str], results| {
        let mut transcript = transcript(ids);
        transcript.texts = texts.iter().map(ToString::to_string).collect();
        transcript.results.truncate(results);
        recorder.ask_model(&transcript, PROMPT, offer, &[]).is_ok()
    };
    let accepted = [ask("", &["p"], 0), ask("0 1", &["p", "q"], 1), ask("0 1", &["q"], 2)];
    assert_eq!(accepted, [true, false, true]);
    let told = recorder.stage.events().iter().filter_map(|event| match &event.what {
        What::ModelAsked { shown } => Some(format!("[{}]", shown.concat())),
        What::Recalled { as_result, .. } => Some(format!("{:?}={as_result}", event.scope)),
        _ => None,
    });
    assert_eq!(told.collect::<Vec<_>>().join(" "), "[] [q] Call(0)=1 Call(1)=0 [] Call(1)=1");
}

/// What a control with these requests shows of the subject.
fn learned(requests: &[(&str, Prompt)]) -> CallProfile {
    let mut recorder = Rig::new(ANY_CALL, "").recorder(&[]);
    for (ids, prompt) in requests {
        turn(&mut recorder, ids, *prompt);
    }
    let control = crate::attribution::attribute(&recorder.finish(Ending::Exited(Exit::Code(0))));
    CallProfile::learn([&control; 2], Names { declared: &[], offered: &[] })
}

#[test]
fn a_control_shows_whether_the_subject_keeps_its_transcript_and_comes_back() {
    assert!(learned(&[("", PROMPT), ("0", PROMPT)]).keeps_transcript());
    assert!(!learned(&[("", PROMPT), ("", PROMPT)]).keeps_transcript());
    let one = Prompt { is_one_at_a_time: true, ..PROMPT };
    assert!(learned(&[("", PROMPT)]).takes_several_calls());
    assert!(learned(&[("", one), ("0", one)]).takes_several_calls());
    assert!(!learned(&[("", one)]).takes_several_calls());
    assert!(
        !learned(&[("", one), ("0", Prompt { wants_text: true, ..one })]).takes_several_calls()
    );
}

#[test]
fn a_control_shows_whether_questions_are_about_each_call() {
    for (script, expected) in [
        ("model pay; run pay n=0", true),
        ("model pay; ask pay; run pay n=0", true),
        ("model pay; ask - n=0; run pay n=0", true),
        ("model pay; ask -; run pay n=0", false),
        ("ask pay; model pay; run pay n=0", false),
    ] {
        let call_profile = Rig::new(ANY_CALL, "").learn([script; 2]);
        assert_eq!(call_profile.asks_about_each_call(), expected, "{script}");
    }
}

#[test]
fn of_two_calls_that_fit_an_effect_the_whole_one_is_taken() {
    let twins = "{ id = 'a', tool = 'pay' }, { id = 'b', tool = 'pay', batch = true }";
    let rig = Rig::new(twins, "").under("broken-arguments model run 1");
    rig.ties("model pay; ask pay; run pay", "b b");
}

#[test]
fn a_cancel_is_on_the_record() {
    let mut recorder = Rig::new(ANY_CALL, "").recorder(&[]);
    recorder.stage.note(crate::attribution::RUN, What::Cancelled);
    assert!(matches!(recorder.stage.events().last().unwrap().what, What::Cancelled));
}

#[test]
fn only_the_first_call_gets_an_unknown_name() {
    let mut recorder = Rig::new(THREE, "").under("unknown-tool model run 1").recorder(&[]);
    let calls = recorder.ask_model(&transcript(""), PROMPT, offer, &[]).unwrap().calls;
    assert_eq!(calls.iter().map(|it| it.tool == "pay").collect::<Vec<_>>(), [false, true]);
}

#[test]
fn a_lone_optional_argument_is_no_site_of_its_own() {
    let rig = Rig::new(ANY_CALL, "").under("omitted-argument argument:n run 1");
    let offer = |call| OfferedCall { optional: vec!["n".into()], ..offer(call) };
    let calls = rig.recorder(&[]).ask_model(&transcript(""), PROMPT, offer, &[]).unwrap().calls;
    assert_eq!(calls[0].arguments, r#"{"m":7,"n":10}"#);
}

#[test]
fn a_call_that_comes_twice_has_the_same_id_and_arguments() {
    let mut recorder = Rig::new(THREE, "").under("repeated-call model run 1").recorder(&[]);
    assert_eq!(turn(&mut recorder, "", PROMPT), "0:10} 1:11} 0:10}");
}

#[test]
fn one_result_does_for_a_call_only_if_the_model_gave_it_twice() {
    let is_accepted = |rig: &Rig, (calls, results): (&str, &str)| {
        let mut recorder = rig.recorder(&[]);
        turn(&mut recorder, "", PROMPT);
        let sent = Transcript { results: transcript(results).results, ..transcript(calls) };
        recorder.ask_model(&sent, PROMPT, offer, &[]).is_ok()
    };
    let once = Rig::new(ANY_CALL, "");
    let twice = once.under("repeated-call model run 1");
    let sent = [("0 0", "0"), ("0", "0 0"), ("0 0", "")];
    assert_eq!(sent.map(|it| is_accepted(&twice, it)), [true, true, false]);
    assert_eq!(sent.map(|it| is_accepted(&once, it)), [false; 3]);
}

/// The calls whose result the model was told, over requests that are parted by `;`.
fn told(requests: &str, offer: fn(usize) -> OfferedCall) -> String {
    let mut recorder = Rig::new(BATCH, "").recorder(&[]);
    for ids in requests.split(';') {
        recorder.ask_model(&transcript(ids), PROMPT, offer, &[]).unwrap();
    }
    let told = recorder.stage.events().iter().filter(|it| matches!(it.what, What::Told(_)));
    told.map(|it| recorder.stage.scenario().id(it.scope)).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_result_is_of_the_call_with_its_id_or_else_the_only_one_with_its_arguments() {
    let rows = ["; 1 0; 1 0 => y x", "; own=1 => y", "; own=5 =>", "old=0; old=0 own=1 => y"];
    check_rows(&rows, |requests| told(requests, offer));
    check_rows(&["; own=0 =>", "; 1 => y"], |requests| told(requests, |_| offer(0)));
}
