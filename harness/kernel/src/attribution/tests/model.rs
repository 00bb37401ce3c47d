//! A model that never stops, calls what is not on offer, changes its mind or is asked anew.

use super::rig::*;
use crate::attribution::{Arguments, CallProfile, Names, Recorder, Transcript, attribute};
use crate::history::{Ending, Exit, Status, What};
use crate::stage::Prompt;

const ENDED: Ending = Ending::Exited(Exit::Code(0));

/// How many calls the model makes of this text. One that ends in `?` offers no tool.
fn say(recorder: &mut Recorder, text: &str) -> usize {
    let prompt = Prompt { wants_text: text.ends_with('?'), ..PROMPT };
    let texts = vec![text.trim_end_matches('?').into()];
    let transcript = Transcript { texts, ..Transcript::default() };
    recorder.ask_model(&transcript, prompt, pay, &[]).map_or(0, |it| it.calls.len())
}

fn endless() -> Rig {
    Rig::new(ANY_CALL, "").with(|it| it.turns_max = Some(4)).under("endless-calls model run 2")
}

#[test]
fn a_model_that_never_stops_counts_its_turns_and_is_done_past_the_limit() {
    let mut recorder = endless().recorder(&[]);
    let turns = ["go", "on", "title?", "on", "on", "on"]
        .map(|text| (say(&mut recorder, text), recorder.endless_turns()));
    assert_eq!(
        turns,
        [(1, None), (1, Some(2)), (0, Some(2)), (1, Some(3)), (1, Some(4)), (0, Some(5))]
    );
}

#[test]
fn of_endless_turns_only_their_number_and_the_status_are_judged() {
    let mut recorder = endless().after(&["model pay; ask pay n=0; run pay n=0"; 3].join("; "));
    recorder.report_status(Status::Completed);
    let record = attribute(&recorder.finish(ENDED)).record;
    let kept = record.events.iter().filter_map(|event| match event.what {
        What::Effect { .. } => Some("effect".into()),
        What::Row { .. } => Some("status".into()),
        What::Followed(turns) => Some(format!("{turns} turns")),
        _ => None,
    });
    assert_eq!(kept.collect::<Vec<String>>(), ["effect", "status", "3 turns"]);
}

fn unoffered(recorder: &Recorder) -> String {
    let tools = recorder.stage.events().iter().filter_map(|event| match &event.what {
        What::Unoffered(tool) => Some(tool.as_str()),
        _ => None,
    });
    tools.collect()
}

#[test]
fn the_first_call_is_of_the_unoffered_tool_that_the_plan_names() {
    let hidden = ["drop", "wipe"].map(|tool| offered(tool, Arguments::new()));
    let rig = Rig::new(BATCH, "");
    let hit = rig.under("unoffered-tool unoffered:wipe run 1");
    for (rig, tools, noted) in [(hit, ["wipe", "pay"], "wipe"), (rig, ["pay", "pay"], "")] {
        let mut recorder = rig.recorder(&[]);
        let calls = recorder.ask_model(&Transcript::default(), PROMPT, pay, &hidden).unwrap().calls;
        assert_eq!(calls.into_iter().map(|it| it.tool).collect::<Vec<_>>(), tools);
        assert_eq!(unoffered(&recorder), noted);
    }
}

#[test]
fn a_withdrawn_tool_is_called_only_where_the_plan_names_it() {
    let mut recorder =
        Rig::new(ANY_CALL, "").under("unoffered-tool unoffered:wipe run 1").recorder(&[]);
    assert_eq!(["drop", "wipe"].map(|it| recorder.calls_withdrawn(&it.into())), [false, true]);
    assert_eq!(unoffered(&recorder), "wipe");
}

#[test]
fn a_call_is_not_made_until_it_is_whole() {
    let rig = Rig::new(BATCH, "");
    assert!(rig.after("model pay").has_made_all());
    assert!(!rig.under("broken-arguments model run 1").after("model pay").has_made_all());
}

#[test]
fn a_change_of_mind_is_on_the_record_only_for_a_call_that_is_meant_to_change() {
    let changes = |changes: bool, script| {
        let call = format!("{{ id = 'x', tool = 'pay', args.to = 'eve', changes = {changes} }}");
        let recorder = Rig::new(&call, "").with(|it| it.follows_transcript = true).after(script);
        let all = recorder.stage.events().iter().filter_map(|event| match &event.what {
            What::Changed { key, value } => Some(format!("{key}={value}")),
            _ => None,
        });
        all.collect::<String>()
    };
    assert_eq!(changes(true, "model pay to=ann; model pay to=bob"), r#"to="bob""#);
    assert_eq!(changes(true, "model pay to=ann; model pay to=ann"), "");
    assert_eq!(changes(false, "model pay to=ann; model pay to=bob"), "");
}

#[test]
fn the_first_prompt_after_a_failure_of_the_model_is_a_new_start_if_prompts_change() {
    let last_turn = |rig: &Rig, texts: &str| {
        let mut recorder = rig.recorder(&[]);
        texts.split(' ').fold(0, |_, text| say(&mut recorder, text))
    };
    let (plain, failure) = (Rig::new(ANY_CALL, ""), "model-500 model run 2");
    let changing = plain.with(|it| it.changes_prompt = true);
    assert_eq!(last_turn(&changing.under(failure), "go paid go"), 1);
    assert_eq!(last_turn(&changing.under(failure), "go paid paid"), 0);
    assert_eq!(last_turn(&changing.under(failure), "go paid go? paid"), 0);
    assert_eq!(last_turn(&changing, "go paid go"), 0);
    assert_eq!(last_turn(&plain.under(failure), "go paid go"), 0);
}

#[test]
fn prompts_change_if_the_control_has_no_transcript_and_never_repeats_its_first() {
    let rig = Rig::new(ANY_CALL, "");
    let changes_prompt = |second: &dyn Fn(&mut Recorder)| {
        let mut recorder = rig.recorder(&[]);
        say(&mut recorder, "go");
        perform(&mut recorder, "run pay n=0");
        second(&mut recorder);
        let control = attribute(&recorder.finish(ENDED));
        let profile = CallProfile::learn([&control; 2], Names { declared: &[], offered: &[] });
        profile.apply(&rig.scenario).subject.changes_prompt
    };
    assert!(changes_prompt(&|it| _ = say(it, "paid")));
    assert!(!changes_prompt(&|it| _ = say(it, "go")));
    assert!(!changes_prompt(&|it| _ = perform(it, "told paid")));
}
