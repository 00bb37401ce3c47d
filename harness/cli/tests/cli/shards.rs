//! `--jobs`, `--shard` and `merge`.

use crate::Folder;

const SEARCH: &str = "conformance relay outage-split unsigned --seeds 500";

fn sharded(search: &str) -> Folder {
    let folder = Folder::new();
    for shard in 0..3 {
        assert!(
            folder
                .run(&format!("{search} --shard {shard}/3 --out {shard}"))
                .says("merge them all")
                .code
                <= 1
        );
    }
    folder
}

#[test]
fn the_digest_is_the_same_for_any_jobs_and_for_shards_merged() {
    let folder = sharded(SEARCH);
    folder.run(&format!("{SEARCH} --jobs 1 --out one")).exits(0);
    folder.run(&format!("{SEARCH} --jobs 2 --out two")).exits(0);
    folder.run("merge 2 0 1 --out merged").exits(0);
    for key in ["digest", "cases", "invariants", "faults", "scenarios", "stages"] {
        assert_eq!(folder.report("one")[key], folder.report("two")[key], "{key}");
        assert_eq!(folder.report("one")[key], folder.report("merged")[key], "{key}");
    }
    assert_eq!(folder.read("one/report.json"), folder.read("two/report.json"));
    assert_ne!(folder.report("0")["digest"], folder.report("one")["digest"]);
    folder.run(&format!("{SEARCH} --seed 1 --out other")).exits(0);
    assert_ne!(folder.report("other")["digest"], folder.report("one")["digest"]);
}

#[test]
fn a_missing_repeated_or_mismatched_shard_is_never_a_pass() {
    let folder = sharded("conformance signed --seeds 30");
    folder.run("conformance signed --seeds 31 --shard 2/3 --out other").exits(0);
    folder.run("merge 0 1").exits(3).says("shard 2/3 is missing");
    folder.run("merge 0 1 2 1").exits(3).says("repeats shard 1/3");
    folder.run("merge 0 1 other").exits(3).says("not of the same run");
    folder.run("merge 0 1 nowhere").exits(2).says("cannot read nowhere/report.json");
    folder.run("merge 0 1 2 other --out doubted").exits(3);
    folder.run("merge doubted").exits(3);
    folder.run("conformance --shard 3/3").exits(2).says("K from 0 to N - 1");
}

#[test]
fn what_needs_the_whole_run_is_judged_at_the_merge() {
    let known = Folder::new();
    known.write("known.toml", "[[known]]\ninvariant = 'run-ends'\nreason = 'fixed long ago'");
    let folder = sharded(&format!(
        "conformance signed --seeds 0 --known {}",
        known.path("known.toml").display()
    ));
    assert_eq!(folder.report("0")["verdict"], "pass");
    folder.run("merge 0 1 2").exits(1).says("no longer occurs");
}

#[test]
fn merged_findings_can_be_replayed() {
    let folder = sharded("conformance throws --subject naive --seeds 30");
    let merged = folder.run("merge 0 1 2").exits(1);
    let [(_, replay)] = merged.findings()[..] else {
        panic!("one bug is one finding:\n{}", merged.text)
    };
    folder.run(replay).exits(1).says("FAIL at-most-once");
}
