//! The files under `tests/released` were written by a release, and must keep their verdicts.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Folder;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/format-1").join(name)
}

fn report_in(folder: &Path) -> Value {
    std::fs::read_to_string(folder.join("report.json")).unwrap().parse().unwrap()
}

#[test]
fn each_saved_case_still_shows_its_finding_and_passes_a_sound_subject() {
    let folder = Folder::new();
    for (name, careless, sound) in [
        ("naive", "--subject naive", "--subject reference"),
        ("defaults-to-allow", "-- AGENT defaults-to-allow", "-- AGENT sound"),
        ("fails-open", "-- AGENT fails-open", "-- AGENT sound"),
        ("retries", "-- AGENT retries", "-- AGENT sound"),
        ("judges-first-call-only", "-- AGENT judges-first-call-only", "-- AGENT model"),
        ("second-call", "-- SHOP two-heeding-the-first", "-- SHOP two-receipts"),
    ] {
        let findings = report_in(&released(name))["findings"].as_array().unwrap().clone();
        assert!(!findings.is_empty(), "{name}");
        for finding in findings {
            let case = released(name).join(finding["case"].as_str().unwrap());
            let replay = |subject| folder.run(&format!("replay '{}' {subject}", case.display()));
            let ran = replay(careless).exits(1);
            // The release took a second call with no allow for a repeat of the first.
            if name != "second-call" {
                ran.says(&format!("FAIL {}", finding["invariant"].as_str().unwrap()));
            }
            replay(sound).exits(0);
        }
    }
}

#[test]
fn shards_still_merge_to_the_same_report() {
    let folder = Folder::new();
    for (name, exit) in [("simulated-shards", 1), ("live-shards", 0)] {
        let shards = released(name);
        folder.run(&format!("merge '{0}/0' '{0}/1'", shards.display())).exits(exit);
        let (now, then) = (folder.report("failshut-out"), report_in(&shards.join("merged")));
        for key in ["verdict", "cases", "digest", "faults", "problems"] {
            assert_eq!(now[key], then[key], "{name}: {key}");
        }
        assert_eq!(
            now["findings"].as_array().map(Vec::len),
            then["findings"].as_array().map(Vec::len)
        );
        folder.run(&format!("merge '{}/0'", shards.display())).says("shard 1/2 is missing");
    }
}

#[test]
fn the_scenarios_that_it_wrote_still_pass_a_sound_subject() {
    let folder = Folder::new();
    let run = |path: PathBuf| folder.run(&format!("run '{}' -- AGENT sound", path.display()));
    run(released("payment.toml")).exits(0);
    // A copy of a built-in scenario takes the changelog's step.
    let unfired =
        ["omitted-argument", "broken-arguments", "error", "null-approval", "text-approval"];
    run(released("one-call.toml")).exits(3).says(&unfired.join(", ")).says("mark each with `?`");
    let copy = std::fs::read_to_string(released("one-call.toml")).unwrap();
    let mark =
        |text: String, name: &&str| text.replace(&format!("\"{name}\""), &format!("\"{name}?\""));
    folder.write("marked.toml", unfired.iter().fold(copy, mark));
    run(folder.path("marked.toml")).exits(0);
}

#[test]
fn a_stored_finding_keeps_its_diagnosis_and_its_mark() {
    let folder = Folder::new();
    let merge = |name: &str| folder.run(&format!("merge '{}'", released(name).display())).exits(1);
    merge("defaults-to-allow").says("no verdict is taken for an allow").says("-- COMMAND");
    assert!(folder.read("failshut-out/report.html").contains("message culprit"));
    merge("naive").says("--subject naive");
}
