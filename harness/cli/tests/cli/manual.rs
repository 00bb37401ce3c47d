//! The generated parts of the manual are fresh.

use crate::{Folder, checkout};

#[test]
fn the_reference_page_is_what_the_declarations_say() {
    let page = std::fs::read_to_string(checkout().join("docs/reference.md")).unwrap();
    let generated = Folder::new().run("list --markdown").exits(0).text;
    assert!(page == generated, "run: cargo xtask failshut list --markdown > docs/reference.md");
}

#[test]
fn list_and_explain_share_one_declaration() {
    let folder = Folder::new();
    let sentence = "One call has at most one effect.";
    folder.run("list").exits(0).says(sentence).says("portal-json").says("full-stack");
    folder.run("explain at-most-once").exits(0).says(sentence).says("Hint:");
    folder.run("explain portal-json").exits(0).says("captive");
    folder.run("explain evaluation-error").exits(0).says("In opa");
    folder.write("mine.toml", folder.run("explain signed").exits(0).text);
    folder.run("conformance mine.toml --seeds 0").exits(0);
}
