//! What a new user does first: `init`, completions and the schemas.

use crate::{Folder, checkout};

#[test]
fn init_overwrites_nothing_and_says_what_comes_next() {
    let folder = Folder::new();
    folder.write("agent.py", "mine");
    folder
        .run("init")
        .exits(0)
        .says("kept   agent.py")
        .says("That agent is your own")
        .says("wrote  .github/workflows/failshut.yml")
        .says("Next: failshut run -- python3 agent.py");
    assert_eq!(folder.read("agent.py"), "mine");
    folder.run("run failshut-scenarios -- AGENT").exits(0);
    folder.run("run failshut-scenarios -- AGENT defaults-to-allow").exits(1).says("portal-json");
}

#[test]
fn a_second_init_changes_nothing() {
    let folder = Folder::new();
    folder.run("init").exits(0).says("wrote  agent.py");
    let example = std::fs::read_to_string(checkout().join("scenarios/subjects/basics/sound.py"));
    assert_eq!(folder.read("agent.py"), example.unwrap(), "the example is what is linted and run");
    let again = folder.run("init").exits(0).text;
    assert!(!again.contains("wrote") && !again.contains("your own"), "{again}");
}

#[test]
fn init_names_the_file_that_it_cannot_write() {
    let folder = Folder::new();
    folder.write(".github", "");
    folder.run("init").exits(2).says("cannot write .github/workflows/failshut.yml");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        Folder::new().run(&format!("completions {shell}")).exits(0).says("audit").says("on-outage");
    }
}

#[test]
fn the_command_prints_the_published_schemas() {
    for name in ["scenario", "settings", "report"] {
        let file = std::fs::read_to_string(checkout().join(format!("schemas/{name}.json")));
        let printed = Folder::new().run(&format!("schema {name}")).exits(0).text;
        assert!(
            printed == file.unwrap(),
            "run: cargo xtask failshut schema {name} > schemas/{name}.json"
        );
    }
}
