//! Finds the changes to files at which a kill would show nothing new.

use std::collections::BTreeSet;

use crate::history::{Record, What};

/// The changes, counted from 1, that lie between two more writes to one of SQLite's journals or to its
/// database. After a kill at any of them, SQLite takes the same transaction back.
pub fn amid_transactions(control: &Record) -> BTreeSet<u32> {
    let changes = control.events.iter().filter_map(|event| match &event.what {
        What::FileTouched(change) => Some(change.as_str()),
        _ => None,
    });
    writes_amid_transactions(&Vec::from_iter(changes))
}

fn writes_amid_transactions(changes: &[&str]) -> BTreeSet<u32> {
    let is_journalled = |change: &str| {
        let file = change.strip_prefix("write ").map(|it| it.trim_end_matches("-journal"));
        file.is_some_and(|file| changes.contains(&format!("create {file}-journal").as_str()))
    };
    let is_amid =
        |three: &[&str]| three.iter().all(|it| *it == three[0]) && is_journalled(three[0]);
    (2..).zip(changes.windows(3)).filter(|(_, three)| is_amid(three)).map(|(at, _)| at).collect()
}

#[test]
fn only_the_inner_writes_of_a_file_with_a_journal_are_amid_a_transaction() {
    let [journal, database, log] = ["write a-journal", "write a", "write log"].map(|it| [it; 3]);
    let changes = [&["create a-journal"][..], &journal, &database, &["remove a-journal"], &log];
    assert_eq!(writes_amid_transactions(&changes.concat()), [3, 6].into());
}
