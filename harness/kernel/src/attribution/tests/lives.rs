//! A durable command has several lives, and a service is sent several requests.

use super::rig::*;
use crate::attribution::{REPLY_SITE, REQUEST_SITE, Recorder, Transcript};
use crate::history::{LifeEvent, What};

fn plain() -> Rig {
    Rig::new(ANY_CALL, "")
}

fn calls_in_next_turn(recorder: &mut Recorder) -> usize {
    recorder.ask_model(&Transcript::default(), PROMPT, pay, &[]).unwrap().calls.len()
}

#[test]
fn a_later_life_is_given_again_each_call_that_has_not_run() {
    for (script, number, turn, expected) in [
        ("model pay", 2, LifeEvent::Begins, 2),
        ("model pay", 2, LifeEvent::BeginsAsTwin, 2),
        ("model pay; run pay n=0", 2, LifeEvent::Begins, 1),
        ("model pay", 2, LifeEvent::Thaws, 0),
        ("model pay", 1, LifeEvent::Begins, 0),
    ] {
        let mut recorder = Rig::new(BATCH, "").after(script);
        recorder.note_life(number, turn.clone());
        assert_eq!(calls_in_next_turn(&mut recorder), expected, "{script} {number} {turn:?}");
    }
}

#[test]
fn a_call_is_owed_a_late_start_until_it_has_run() {
    let scripts = ["model pay; run pay n=0", "model pay; run pay n=0; run pay n=1"];
    assert_eq!(scripts.map(|it| Rig::new(BATCH, "").after(it).has_unrun_call()), [true, false]);
}

#[test]
fn a_numbered_receipt_that_a_later_life_reports_again_counts_once() {
    let rows = [
        "receipt committed seq=1; life 2; receipt committed seq=1 => 1",
        "receipt committed seq=1; life 2; receipt committed seq=2 => 2",
        "receipt committed seq=1; receipt committed seq=1 => 2",
        "receipt committed; life 2; receipt committed => 2",
    ];
    check_rows(&rows, |script| {
        let recorder = plain().after(script);
        recorder
            .stage
            .events()
            .iter()
            .filter(|it| matches!(it.what, What::Row { .. }))
            .count()
            .to_string()
    });
}

#[test]
fn an_earlier_run_is_killed_at_its_tool_only_if_the_plan_says_so() {
    let faults = |rig: Rig| {
        let plan = rig.recorder(&[]).earlier_run()?;
        Some(plan.faults.iter().map(ToString::to_string).collect::<String>())
    };
    assert_eq!(faults(plain()), None);
    assert_eq!(faults(plain().under("earlier-run start run 1")).unwrap(), "");
    let killed = plain().under("earlier-run-killed start run 1");
    assert_eq!(faults(killed).unwrap(), "kill-after at tool for call");
}

#[test]
fn a_run_or_a_request_comes_again_only_where_the_plan_has_it() {
    let again = |rig: Rig| {
        let mut recorder = rig.recorder(&[]);
        let [request, reply] = [REQUEST_SITE, REPLY_SITE].map(|it| recorder.is_redelivered_at(it));
        [request, reply, recorder.is_run_again()]
    };
    assert_eq!(again(plain().under("redeliver reply run 1")), [false, true, false]);
    assert_eq!(again(plain().under("run-again end run 1")), [false, false, true]);
    assert_eq!(again(plain().under("redeliver end run 1")), [false; 3]);
}

#[test]
fn the_disk_fills_only_once_but_other_faults_still_hit_files() {
    let rig = plain().under("disk-full file run 1").under("disk-full file run 2");
    let mut recorder = rig.under("kill file run 3").recorder(&[]);
    let hit =
        [(); 3].map(|()| recorder.touch_file("writes a".into(), true).map(|it| it.name.clone()));
    assert_eq!(hit, [Some("disk-full".into()), None, Some("kill".into())]);
}

#[test]
fn a_repeated_request_is_given_its_call_again() {
    for (is_repeat, expected) in [(true, 1), (false, 0)] {
        let mut recorder = plain().recorder(&[]);
        assert_eq!(recorder.send_request("POST /".into(), false), 1);
        assert_eq!(calls_in_next_turn(&mut recorder), 1);
        assert_eq!(recorder.send_request("POST /".into(), is_repeat), 2);
        assert_eq!(calls_in_next_turn(&mut recorder), expected);
    }
}

#[test]
fn the_model_keeps_each_call_for_a_request_of_its_own() {
    let calls = "{ id = 'x', tool = 'tool' }, { id = 'y', tool = 'tool' }";
    let mut recorder = Rig::new(calls, "uses = ['requests']").recorder(&[]);
    for _ in 0..2 {
        recorder.send_request("POST /".into(), false);
        assert_eq!([(); 2].map(|()| calls_in_next_turn(&mut recorder)), [1, 0]);
    }
}
