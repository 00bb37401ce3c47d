//! The `--out` folder: nothing in it is lost, and no earlier pass outlives a run that has none.

use crate::{Folder, checkout};

const FAILS: &str = "conformance captive-portal --subject naive --seeds 0";
const PASSES: &str = "conformance captive-portal --seeds 0";
const CASE: &str = "failshut-out/cases/portal-html.toml";
const FILES: [&str; 4] = ["report.json", "junit.xml", "report.html", "report.sarif"];

fn audit() -> String {
    let log = checkout().join("harness/cli/tests/receipts/tampered/intact.jsonl");
    format!("audit '{}'", log.display())
}

fn has_any_report(folder: &Folder, out: &str) -> bool {
    FILES.iter().any(|name| folder.path(out).join(name).exists())
}

#[test]
fn a_file_of_the_users_is_never_replaced() {
    for (name, line) in
        FILES.map(|name| (name, PASSES.into())).into_iter().chain([(FILES[0], audit())])
    {
        let folder = Folder::new();
        let own = r#"{"format": 1, "verdict": "<title>failshut: mine | Mutant | To be caught by | Result |"}"#;
        folder.write(name, own);
        folder.run(&format!("{line} --out .")).exits(2).says("not written by failshut").says(name);
        assert_eq!(folder.read(name), own);
    }
}

#[test]
fn a_case_takes_another_name_than_a_file_that_is_there() {
    let folder = Folder::new();
    folder.write(CASE, "mine");
    let ran = folder.run(FAILS).exits(1);
    assert_eq!(folder.read(CASE), "mine");
    folder.run(ran.findings()[0].1).exits(1).says("fault: portal-html");
}

#[test]
fn a_saved_case_survives_each_later_command_and_is_saved_only_once() {
    let folder = Folder::new();
    let cases = || folder.path("failshut-out/cases").read_dir().unwrap().count();
    folder.run(FAILS).exits(1);
    let (annotated, count) = (format!("# seen in production\n{}", folder.read(CASE)), cases());
    folder.write(CASE, &annotated);
    for (line, exit) in [(FAILS, 1), (PASSES, 0), (FAILS, 1), (&audit(), 0)] {
        folder.run(line).exits(exit);
        assert_eq!((folder.read(CASE), cases()), (annotated.clone(), count), "{line}");
    }
}

#[test]
fn an_audit_keeps_the_findings_of_a_run_and_the_users_own_pages() {
    let folder = Folder::new();
    folder.run(FAILS).exits(1);
    folder.write("failshut-out/junit.xml", "mine");
    folder.run(&audit()).exits(0);
    assert!(folder.path(CASE).exists() && folder.path("failshut-out/report.html").exists());
    assert_eq!(folder.read("failshut-out/junit.xml"), "mine");
}

#[test]
fn a_run_that_exits_2_leaves_no_earlier_pass() {
    let folder = Folder::new();
    for line in [
        "run --out out -- no-such-program",
        "run --seeds many --out out -- AGENT",
        "conformance --out=out gone.toml",
        "replay gone.toml --out out",
        "audit gone.jsonl --out out",
        "merge gone --out out",
        "-v conformance --out out",
    ] {
        folder.run(&format!("{PASSES} --out out")).exits(0);
        folder.run(line).exits(2);
        assert!(!has_any_report(&folder, "out"), "{line}");
    }
}

#[test]
fn findings_and_a_merges_own_input_outlive_an_error_and_help_removes_nothing() {
    let folder = Folder::new();
    for (first, second, exit) in [
        (FAILS, "run -- no-such-program", 2),
        (PASSES, "merge failshut-out gone", 2),
        (PASSES, "merge -- failshut-out gone", 2),
        (PASSES, "run --help", 0),
    ] {
        folder.run(first);
        folder.run(second).exits(exit);
        assert!(has_any_report(&folder, "failshut-out"), "{second}");
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_killed_leaves_no_earlier_pass() {
    let folder = Folder::new();
    folder.run(PASSES).exits(0);
    folder.keep_writes();
    let mut run = folder.command("run --clock real -- sh -c 'touch began; sleep 10'");
    let mut child = run.spawn().unwrap();
    while !folder.path("began").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert!(!has_any_report(&folder, "failshut-out"));
}
