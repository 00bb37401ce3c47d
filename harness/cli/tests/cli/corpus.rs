//! The corpus of the fuzz targets for the command's readers. Each has inputs that get past the syntax.

use std::fs;

use failshut::fuzzing;

use crate::checkout;

fn inputs(target: &str) -> Vec<Vec<u8>> {
    let files = fs::read_dir(checkout().join("fuzz/corpus").join(target)).unwrap();
    files.map(|file| fs::read(file.unwrap().path()).unwrap()).collect()
}

fn texts(target: &str) -> impl Iterator<Item = String> {
    inputs(target).into_iter().filter_map(|bytes| String::from_utf8(bytes).ok())
}

#[test]
fn logs() {
    assert!(inputs("audit").iter().filter(|bytes| fuzzing::audit(bytes)).count() > 0);
}

#[test]
fn settings_and_tables() {
    let folder = checkout().join("fuzz");
    assert!(texts("settings").filter(|text| fuzzing::settings(text, &folder)).count() > 0);
    assert!(texts("table").filter(|text| fuzzing::table(text, &folder)).count() > 0);
}

#[test]
fn requests() {
    let statuses: Vec<u16> = texts("requests").flat_map(|text| fuzzing::requests(&text)).collect();
    assert!(statuses.contains(&200) && statuses.contains(&400), "{statuses:?}");
}

#[test]
fn replies_and_connections() {
    inputs("replies").iter().for_each(|bytes| fuzzing::replies(bytes));
    inputs("http").iter().for_each(|bytes| fuzzing::connection(bytes));
}
