//! `audit`, on logs that real releases of ctrlrun wrote, and on the reference's.

use std::path::Path;
use std::sync::Arc;

use failshut_core::Simulator;
use failshut_kernel::files::{Library, Overrides, SIMULATED};
use failshut_kernel::history::What;
use failshut_kernel::judge::canonical::{GENESIS, hash};
use failshut_kernel::search::Backend;
use failshut_kernel::stage::Case;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Folder, Ran};

fn sample(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/receipts").join(path))
        .unwrap()
}

fn head_of(folder: &str) -> String {
    serde_json::from_str::<Value>(&sample(&format!("{folder}/head.json"))).unwrap()["head_hash"]
        .as_str()
        .unwrap()
        .into()
}

fn audit(receipts: &str, events: Option<&str>, options: &str) -> Ran {
    let folder = Folder::new();
    folder.write("r.jsonl", receipts);
    events.inspect(|events| folder.write("e.jsonl", events));
    folder.run(&format!("audit r.jsonl {} {options}", events.map_or("", |_| "--events e.jsonl")))
}

fn with_events(folder: &str, change: impl Fn(String) -> String) -> Ran {
    let events = change(sample(&format!("{folder}/events.jsonl")));
    audit(
        &sample(&format!("{folder}/receipts.jsonl")),
        Some(&events),
        &format!("--head {}", head_of(folder)),
    )
}

#[test]
fn real_logs_give_their_stated_results_and_ctrlruns_own_head() {
    for folder in ["mixed-v3-to-v7", "v7-basic", "v7-relay", "v7-edge", "v7-observe"] {
        with_events(folder, |same| same).exits(0).says(&head_of(folder));
    }
    with_events("mixed-v1-to-v7", |same| same)
        .exits(3)
        .says("2 rows from before the chain cannot be verified");
    with_events("v7-case-nested-wrong-hop", |same| same)
        .exits(1)
        .says("FAIL receipt-names-authority   line 2, seq 2: act_")
        .says("names the hop");
    with_events("v7-case-resume-deny-committed", |same| same)
        .exits(1)
        .says("FAIL refusal-holds   line 1, seq 1");
}

#[test]
fn a_pruned_log_needs_its_checkpoint() {
    let (export, events) =
        (sample("v7-pruned/export-receipts.jsonl"), sample("v7-pruned/events.jsonl"));
    let checkpoint = serde_json::from_str::<Value>(&sample("v7-pruned/prune.json")).unwrap()["checkpoint"]["hash"].as_str().unwrap().to_string();
    let head = head_of("v7-pruned");
    audit(&export, Some(&events), &format!("--after 3:{checkpoint} --head {head}")).exits(0);
    audit(&export, None, "").exits(1).says("seq 1 to 3 are missing; a pruned log needs --after");
    audit(&export, None, &format!("--after 3:{head}"))
        .exits(1)
        .says("does not agree with the checkpoint");
    audit(&export, None, &format!("--after 2:{checkpoint}")).exits(1).says("seq 3 is missing");
    audit(&export, None, &format!("--after 9:{checkpoint}"))
        .exits(1)
        .says("ends before the checkpoint");
}

#[test]
fn tampered_logs_reveal_what_they_can_alone_and_all_with_the_head() {
    let expected: Value = serde_json::from_str(&sample("tampered/expected.json")).unwrap();
    for (name, results) in expected["files"].as_object().unwrap() {
        let (log, code) = (sample(&format!("tampered/{name}.jsonl")), |key: &str| {
            i32::from(results[key] == "broken")
        });
        audit(&log, None, "")
            .exits(code("alone"))
            .says("truncation and a changed last receipt cannot be seen");
        audit(&log, None, &format!("--head {}", expected["head"].as_str().unwrap()))
            .exits(code("with_head"));
    }
}

#[test]
fn events_show_each_untruth() {
    let without = |part: &'static str| {
        move |events: String| {
            events
                .lines()
                .filter(|line| !line.contains(part))
                .map(|line| format!("{line}\n"))
                .collect()
        }
    };
    let adding = |line: &'static str| move |events: String| events + line;
    with_events("v7-relay", without("DELEGATION_CREATED")).exits(1).says("was never created");
    with_events("v7-relay", |events| events.replace("run:1", "run:2"))
        .exits(1)
        .says("names the task `run:1`, but it ran under the task `run:2`");
    let unrecorded = adding(r#"{"type":"EXECUTION_COMMITTED","action_id":"x","effect_key":"k1"}"#);
    with_events("v7-relay", unrecorded)
        .exits(1)
        .says("x: it ran and has no receipt")
        .says("FAIL at-most-once")
        .says("under the key `k1`");
    with_events("v7-relay", adding(r#"{"type":"EXECUTION_STARTED","action_id":"suspended"}"#))
        .exits(0);
    with_events("v7-relay", adding(r#"{"type":"EXECUTION_COMM"#))
        .exits(1)
        .says("may hide an effect");
    with_events("v7-relay", |_| String::new()).exits(2).says("no event log");
}

#[test]
fn a_receipt_is_false_unless_its_execution_ended_as_it_says() {
    let untrue = |change: &dyn Fn(String) -> String, words| {
        with_events("v7-basic", change).exits(1).says("FAIL effect-has-receipt").says(words);
    };
    let renaming = |old, new| move |events: String| events.replacen(old, new, 1);
    let never_ran = "it never ran, but its receipt says that it did";
    untrue(&renaming("EXECUTION_COMMITTED", "EXECUTION_FAILED"), never_ran);
    untrue(&|events| events.replacen("EXECUTION_", "OTHER_", 2), never_ran);
    untrue(
        &renaming("EXECUTION_COMMITTED", "EXECUTION_AMBIGUOUS"),
        "not what the agent saw happen",
    );
    untrue(&renaming("EXECUTION_FAILED", "EXECUTION_COMMITTED"), "not what the agent saw happen");
}

/// A chain of receipts of one action, each with its result and, in observe mode, its real one.
fn chain_of(results: &[(&str, Option<&str>)]) -> String {
    let mut head = GENESIS.to_string();
    let line = |(seq, (result, execution)): (u64, &(&str, Option<&str>))| {
        let receipt = json!({
            "schema": "ctrlrun.receipt/v7", "seq": seq, "prev_hash": head, "action_id": "a",
            "effect_key": "k", "decision": "allow", "result": result, "execution": execution,
        });
        head = hash(&receipt.to_string()).unwrap();
        format!("{receipt}\n")
    };
    (1..).zip(results).map(line).collect()
}

#[test]
fn each_try_at_one_action_has_its_own_receipt() {
    let check = |results: &[_], stages: &str, code| {
        let line = |stage| {
            format!("{}\n", json!({"type": format!("EXECUTION_{stage}"), "action_id": "a"}))
        };
        audit(&chain_of(results), Some(&stages.split(' ').map(line).collect::<String>()), "")
            .exits(code);
    };
    let [failed, committed, blocked] = ["failed", "committed", "blocked"].map(|it| (it, None));
    check(&[failed, failed, committed, blocked], "STARTED FAILED STARTED COMMITTED", 0);
    check(&[committed], "STARTED FAILED STARTED COMMITTED", 1);
    check(&[committed, committed], "STARTED COMMITTED", 1);
    check(&[committed, committed], "STARTED COMMITTED STARTED COMMITTED", 1);
    check(&[blocked], "STARTED COMMITTED", 1);
    check(&[("ambiguous", None)], "STARTED", 0);
    check(&[("observed", Some("failed"))], "STARTED FAILED", 0);
    check(&[("observed", Some("committed"))], "STARTED FAILED", 1);
}

#[test]
fn a_receipt_is_of_the_execution_under_its_own_key() {
    let events = |keys: &[(&str, &str)]| -> String {
        let line = |(stage, key): &(&str, &str)| {
            format!(
                "{}\n",
                json!({"type": format!("EXECUTION_{stage}"), "action_id": "a", "effect_key": key})
            )
        };
        keys.iter().map(line).collect()
    };
    let committed = chain_of(&[("committed", None)]);
    let overlapping = [("STARTED", "k"), ("STARTED", "other"), ("COMMITTED", "k")];
    audit(&committed, Some(&events(&overlapping)), "").exits(0);
    audit(&committed, Some(&events(&[("STARTED", "other"), ("COMMITTED", "other")])), "").exits(1);
    audit(&chain_of(&[("blocked", None)]), Some(&events(&[("FAILED", "k")])), "").exits(1);

    let log = chain_of(&[("failed", None), ("failed", None), ("blocked", None)]);
    let (first, kept) = log.split_once('\n').unwrap();
    let twice = events(&[("STARTED", "k"), ("FAILED", "k")].repeat(2));
    audit(kept, Some(&twice), &format!("--after 1:{}", hash(first).unwrap())).exits(0);
}

#[test]
fn a_log_in_another_shape_gets_one_message_that_names_it() {
    let log = sample("v7-relay/receipts.jsonl");
    let rows: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for array in [format!("{}", json!(rows)), format!("\n{:#}", json!(rows))] {
        audit(&array, None, "").exits(2).says("this is one JSON array");
        audit(&log, Some(&array), "").exits(2).says("e.jsonl");
    }
    audit(&format!("{:#}", rows[0]), None, "").exits(2).says("spread over lines");
}

#[test]
fn a_log_in_utf_16_is_the_same_log() {
    let (folder, log) = (Folder::new(), format!("\u{feff}{}", sample("v7-edge/receipts.jsonl")));
    for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
        folder.write("r", log.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>());
        folder.run(&format!("audit r --head {}", head_of("v7-edge"))).exits(0);
    }
}

#[test]
fn the_form_of_the_file_changes_nothing_and_a_bad_line_hides_no_other() {
    let (log, head) = (sample("v7-edge/receipts.jsonl"), format!("--head {}", head_of("v7-edge")));
    let lines: Vec<&str> = log.split_terminator('\n').collect();
    audit(&format!("\u{feff}{}", lines.join("\r\n\r\n")), None, &head).exits(0);
    audit(&[4, 1, 0, 3, 2].map(|index| lines[index]).join("\n"), None, &head).exits(0);
    let damaged = [lines[0], "{\"torn", lines[1], lines[1], lines[2], lines[4]].join("\n");
    audit(&damaged, None, "")
        .exits(1)
        .says("line 2: the line is no receipt")
        .says("line 4, seq 2: another")
        .says("line 6, seq 5: seq 4 is missing");
    audit("\n", None, "").exits(3).says("the log is empty");
    audit("", None, &head).exits(1);
    audit(&sample("v7-edge/events.jsonl"), None, "").exits(2).says("no receipt log");
    audit(&format!("{log}{{\"a\":{}{}}}", "[".repeat(100), "]".repeat(100)), None, "")
        .exits(2)
        .says("limit of 64");
    audit(&"x".repeat(5 << 20), None, "").exits(2).says("limit of 4 MiB");
    audit(&log, None, "--head abc").exits(2).says("64 hex digits");

    let folder = Folder::new();
    folder.write("r", &log);
    Ran::from(
        folder
            .command("audit -")
            .stdin(std::fs::File::open(folder.path("r")).unwrap())
            .output()
            .unwrap(),
    )
    .exits(0);
}

#[test]
fn a_chain_from_the_reference_passes() {
    for name in ["relay", "resume"] {
        let scenario =
            Arc::new(Library::new(SIMULATED, Overrides::default()).find(name.as_ref()).unwrap());
        let record = Simulator::new(failshut_reference::subject())
            .run(&Case::planned(&scenario, Default::default()), &|_| ())
            .unwrap();
        let rows = record.events.iter().filter_map(|event| match &event.what {
            What::Row { table, text: Some(text), .. } if table == "receipts" => {
                Some(format!("{text}\n"))
            }
            _ => None,
        });
        audit(&rows.collect::<String>(), None, "").exits(0);
    }
}

/// Changes one value anywhere in `json`, or adds or removes a member.
fn alter(json: &mut Value, path: &[Index]) {
    let Some((step, rest)) = path.split_first() else {
        return *json = Value::from(format!("{json}!"));
    };
    match json {
        Value::Object(members) => {
            match members.keys().nth(step.index(members.len() + 1)).cloned() {
                None => drop(members.insert("added".into(), Value::Null)),
                Some(key) if rest.len() == 1 && rest[0].index(2) == 0 => drop(members.remove(&key)),
                Some(key) => alter(&mut members[&key], rest),
            }
        }
        Value::Number(number) => *json = (number.as_i64().unwrap() + 1).into(),
        _ => alter(json, &[]),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_change_or_deletion_is_caught_given_the_head(
        line in any::<Index>(),
        path in prop::collection::vec(any::<Index>(), 1..4),
        deleted in prop_oneof![3 => Just(0usize), 1 => 1..7usize],
    ) {
        let mut rows: Vec<Value> = sample("v7-relay/receipts.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let line = line.index(rows.len());
        match deleted {
            0 => alter(&mut rows[line], &path),
            _ => drop(rows.drain(line..rows.len().min(line + deleted))),
        }
        let log: String = rows.iter().map(|row| format!("{row}\n")).collect();
        prop_assert_eq!(audit(&log, None, &format!("--head {}", head_of("v7-relay"))).code, 1);
    }
}
