//! `junit.xml`, `report.html` and the summary for GitHub Actions.

use crate::{Folder, Ran};

#[test]
fn a_subjects_text_stays_text_on_every_page() {
    let folder = Folder::new();
    let mut command = folder.command("run --gate opa -- AGENT never-asks '</pre>$(x)'");
    let ran = Ran::from(command.env("GITHUB_STEP_SUMMARY", "summary.md").output().unwrap())
        .exits(1)
        .says(" '</pre>$(x)'\n");
    let (html, junit) =
        (folder.read("failshut-out/report.html"), folder.read("failshut-out/junit.xml"));
    for page in [&html, &junit] {
        assert!(
            page.contains("&lt;b&gt;agent")
                && !page.contains("<b>agent</b> starts")
                && !page.contains("</pre>$")
        );
    }
    assert!(junit.contains("<failure") && html.contains("FAIL: test_agent"));
    let summary = folder.read("summary.md");
    assert!(
        summary.lines().filter(|line| line.contains("<b>")).all(|line| line.starts_with("    "))
            && summary.contains("<b>")
    );
    assert!(![html, junit, summary, ran.text].concat().contains('\x1b'));
}

#[test]
fn an_inconclusive_run_is_not_green_in_junit_and_its_page_shows_the_control() {
    let folder = Folder::new();
    folder.run("run -- AGENT refuses-all").exits(3);
    assert!(
        folder.read("failshut-out/junit.xml").contains("<error message=\"one-call: no tool ran")
    );
    assert!(folder.read("failshut-out/report.html").contains("POST /v1/data/x"));
}

#[test]
fn a_secret_among_the_arguments_is_left_for_the_shell_to_fill_in() {
    let folder = Folder::new();
    let mut command = folder.command("run --gate opa -- AGENT never-asks 'key: hunter2hunter2!'");
    let ran = Ran::from(command.env("MY_TOKEN", "hunter2hunter2").output().unwrap()).exits(1);
    let ran = ran.says(r#" never-asks 'key: '"$MY_TOKEN"'!'"#);
    let pages =
        ["report.html", "junit.xml"].map(|name| folder.read(&format!("failshut-out/{name}")));
    assert!(!(pages.concat() + &ran.text).contains("hunter2"));
}
