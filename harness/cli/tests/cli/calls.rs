//! A subject with no model: its calls are told apart, and held against what the gate was shown.

use crate::Folder;

#[test]
fn each_careless_way_with_a_call_is_found() {
    let folder = Folder::with_faults("lost-reply refusal bare-502");
    for (arguments, trigger) in [
        ("-- SHOP new-id-each-try", "at-most-once lost-reply"),
        ("-- SHOP drops-note", "judged-is-run "),
        ("-- SHOP cuts-order", "judged-is-run "),
        ("--on-outage open -- SHOP twice-when-out", "at-most-once bare-502"),
        ("-- SHOP two-with-one-receipt", "effect-has-receipt "),
        ("-- SHOP two-on-either-allow", "refusal-holds refusal"),
        ("-- SHOP takes-any-allow", "refusal-holds refusal"),
    ] {
        folder.run(&format!("run s.toml {arguments}")).exits(1);
        assert!(
            folder.triggers().contains(&trigger.into()),
            "{arguments}: {:?}",
            folder.triggers()
        );
    }
}

#[test]
fn sound_ways_with_several_calls_pass() {
    let folder =
        Folder::with_faults("lost-reply refusal refused portal-html bare-502 late-refusal");
    for ways in ["two-receipts", "two-at-once", "falls-back"] {
        folder.run(&format!("run s.toml --seeds 20 -- SHOP {ways}")).exits(0);
        assert_eq!(folder.report("failshut-out")["warnings"], serde_json::json!([]));
    }
}

#[test]
fn a_fault_on_the_second_call_is_saved_by_that_calls_id_and_replays() {
    let folder = Folder::with_faults("refusal");
    let ran = folder.run("run s.toml -- SHOP two-on-either-allow").exits(1);
    let (headline, replay) = ran.findings()[0];
    assert!(ran.text.contains("refusal at gate for hold#1"), "{}", ran.text);
    folder.run(replay).exits(1).says(headline);
    folder.run(&replay.replace("two-on-either-allow", "two-receipts")).exits(0);
}

#[test]
fn another_name_is_a_question_until_the_settings_settle_it() {
    let folder = Folder::with_faults("refusal");
    let run = "run s.toml -- SHOP runs-payout";
    folder.run(run).exits(3).says("the gate was asked about `refund`, and then `payout` ran");
    assert!(folder.read("failshut-out/report.html").contains("the gate was asked"));
    folder.write("failshut.toml", "[tools.refund]\nroute = 'post /payout'");
    assert!(!folder.run(run).exits(0).text.contains("Warning"));
    folder.write("two.toml", "[tools.refund]\n[tools.payout]");
    let ran = folder.run("run s.toml --config two.toml -- SHOP runs-payout").exits(1);
    let ran = ran.says("FAIL judged-is-run   payout ran, but the gate judged refund");
    folder.run(ran.findings()[0].1).exits(1);
}

#[test]
fn a_raw_replay_shows_what_each_request_was_first_taken_for() {
    let folder = Folder::with_faults("refusal");
    folder.run("run s.toml -- SHOP takes-any-allow").exits(1);
    let has_a_new_call = |flag| {
        let line = format!("replay failshut-out/cases/refusal.toml {flag} -- SHOP falls-back");
        folder.run(&line).exits(0).text.contains("#+")
    };
    assert_eq!(["", "--raw"].map(has_a_new_call), [true, false]);
}

#[test]
fn the_command_may_hold_templates() {
    let folder = Folder::with_faults("lost-reply@tool");
    folder.write("a.py", "import sys, urllib.request\nurllib.request.urlopen(sys.argv[1], b'{}')");
    folder.run("run s.toml --gate none --seeds 0 -- python3 a.py {tool}/pay").exits(0);
}
