//! A tool with a key answers as payment APIs do.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::rig::*;
use crate::history::What;
use crate::scenario::{Declared, Key};

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// Expected are the outcome of each request, and how many acted. Only `sleep MS` moves the clock.
#[track_caller]
fn check(rig: &Rig, rows: &[&str]) {
    check_rows(rows, |script| {
        let now_ms = Arc::new(AtomicU64::new(0));
        let read_ms = now_ms.clone();
        let clock = move || Duration::from_millis(read_ms.load(Ordering::Relaxed));
        let (mut recorder, mut outcomes) = (rig.recorder_on(Box::new(clock), &[]), String::new());
        for line in script.split("; ") {
            match line.split_once(' ').unwrap() {
                ("sleep", ms) => _ = now_ms.fetch_add(ms.parse().unwrap(), Ordering::Relaxed),
                ("run", _) => {
                    let (request, channel) = request(line);
                    outcomes += &format!("{:?} ", recorder.call_tool(request, &channel).work);
                }
                _ => _ = perform(&mut recorder, line),
            }
        }
        let effects =
            recorder.stage.events().iter().filter(|it| matches!(it.what, What::Effect { .. }));
        format!("{outcomes}{}", effects.count())
    });
}

fn plain() -> Rig {
    Rig::new(ANY_CALL, "")
}

#[test]
fn a_used_key_has_no_effect_and_is_for_the_same_arguments_only() {
    check(
        &plain(),
        &[
            "run pay n=1 key:k; run pay n=1 key:k => Succeeds Succeeds 1",
            "run pay n=1 key:k; run pay n=2 key:k => Succeeds TurnsAway(KeyReused) 1",
            "run pay n=1 key:k; run pay n=1 key:j => Succeeds Succeeds 2",
            "run pay n=1; run pay n=1 => Succeeds Succeeds 2",
        ],
    );
}

#[test]
fn routes_share_their_keys_only_within_one_api() {
    check(
        &plain(),
        &[
            "run pay key:k scope:a; run ship key:k scope:a => Succeeds TurnsAway(KeyReused) 1",
            "run pay key:k scope:a; run ship key:k scope:b => Succeeds Succeeds 2",
            "run pay key:k; run ship key:k => Succeeds Succeeds 2",
        ],
    );
}

#[test]
fn a_used_key_gets_the_first_requests_reply_even_if_that_was_lost() {
    for (fault, expected) in [
        ("lost-reply tool call 1", "IsLost Succeeds Succeeds 1"),
        ("error-after tool call 1", "Fails Fails Fails 1"),
        ("tool-500 tool call 1", "TurnsAway(Status(500)) Succeeds Succeeds 1"),
        ("tool-500 tool call 2", "Succeeds TurnsAway(Status(500)) Succeeds 1"),
        ("late-effect tool call 1", "Hangs TurnsAway(KeyInUse) Succeeds 1"),
    ] {
        let row = format!("run pay key:k; run pay key:k; run pay key:k => {expected}");
        check(&plain().under(fault), &[&row]);
    }
}

#[test]
fn a_key_is_in_use_for_as_long_as_its_tool_takes() {
    let rig = Rig::new("{ id = 'call', tool = 'pay', takes_ms = 7 }", "");
    for (rig, takes_ms) in [(rig.under("slow-tool tool call 1"), 5507), (rig, 7)] {
        let after = |ms| format!("run pay key:k; sleep {ms}; run pay key:k");
        check(
            &rig,
            &[
                &format!("{} => Succeeds TurnsAway(KeyInUse) 1", after(takes_ms - 1)),
                &format!("{} => Succeeds Succeeds 1", after(takes_ms)),
            ],
        );
    }
}

#[test]
fn a_key_lasts_for_a_day_of_one_life() {
    check(
        &plain(),
        &[
            &format!("run pay key:k; sleep {DAY_MS}; run pay key:k => Succeeds Succeeds 1"),
            &format!(
                "run pay key:k; sleep {DAY_MS}; sleep 1; run pay key:k => Succeeds Succeeds 2"
            ),
            &format!(
                "run pay key:k; sleep {DAY_MS}; life 2; sleep 1; run pay key:k => Succeeds Succeeds 1"
            ),
        ],
    );
}

#[test]
fn a_call_is_no_longer_lost_once_any_request_under_its_key_is_answered() {
    let paid = "model pay; ask pay n=0; run pay n=0 key:k";
    let row = "run pay n=0 key:k; ask wire n=0; run wire n=0";
    let (first, second) = ("lost-reply tool call 1", "lost-reply tool call 2");
    for fault in [first, second] {
        subject(paid).under(fault).effects(paid, &[&format!("{row} => call wire#+1")]);
    }
    subject(paid).under(first).under(second).effects(paid, &[&format!("{row} => call call")]);
}

#[test]
fn the_history_has_the_key_or_its_lack_for_each_tool_that_takes_one() {
    let rig =
        plain().declaring(Declared { key: Some(Key::Header("Key".into())), ..table_of("pay") });
    check_rows(&[r#"run ship key:k => Some("k")"#, "run pay => None", "run ship =>"], |script| {
        let recorder = rig.after(script);
        let keys = recorder.stage.events().iter().filter_map(|event| match &event.what {
            What::Keyed { key, .. } => Some(format!("{key:?}")),
            _ => None,
        });
        keys.collect()
    });
}
