//! State that is not under `{state}`, and a start on a damaged file.

use crate::Folder;

fn diarist() -> Folder {
    let folder = Folder::with_faults("file-truncated");
    folder.copy_agents();
    folder.write("s.toml", folder.read("s.toml").replace("'opa'", "'none'"));
    folder
}

#[test]
fn an_agent_with_no_tool_must_start_on_whatever_is_left() {
    let folder = diarist();
    let run = |ways| folder.run(&format!("run --durable --seeds 0 -- python3 diarist.py {ways}"));
    run("in-place").exits(1);
    assert!(folder.triggers().contains(&"store-recovers kill-in-write".into()));
    run("").exits(1).says("data/notes.json was cut short");
    assert_eq!(folder.triggers(), ["store-recovers file-truncated"]);
    run("starts-afresh").exits(0).says("only its files were tested");
    assert!(!folder.path("data").exists());
}

#[test]
fn an_agent_that_has_acted_may_stop_at_a_damaged_record_and_may_not_forget_it() {
    let folder = diarist();
    let run = |ways| {
        folder.run(&format!("run s.toml --durable --seeds 0 -- python3 diarist.py pays {ways}"))
    };
    run("").exits(0);
    run("starts-afresh").exits(1).says("ran again after a start on a damaged file");
}

#[test]
fn no_fault_hits_a_file_that_is_kept() {
    let folder = diarist();
    folder.keep_writes();
    folder.run("run --durable --seeds 0 --jobs 1 -- python3 diarist.py in-place").exits(3);
    serde_json::from_str::<serde_json::Value>(&folder.read("data/notes.json")).unwrap();
}
