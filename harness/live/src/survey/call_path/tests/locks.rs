use super::{before_call, on_path};
use crate::config::{Config, Placeholders};
use crate::subject::FileUse;
use crate::subject::LockKind::{self, File, Folder, System};
use crate::survey::call_path::files::add_locks;
use crate::world::{Observations, SeenUse};

fn lock(path: &str, kind: LockKind) -> FileUse {
    FileUse::Locks(path.into(), kind)
}

#[track_caller]
fn check(uses: &[SeenUse], is_guard: bool, expected: &[(&str, LockKind)]) {
    let values =
        Placeholders { scratch: "/case".into(), run: "run-7".into(), ..Placeholders::default() };
    let (seen, mut all) =
        (Observations { uses: uses.into(), values, ..Default::default() }, vec![]);
    add_locks(&Config::default(), &seen, is_guard, &mut all);
    assert_eq!(Vec::from_iter(all.iter().map(|it| (&*it.path, it.kind))), expected);
}

#[test]
fn only_the_subjects_own_locks_are_held() {
    let paths = ["/usr/lib/a.lock", "/app/.git/index.lock", "/app/a.db-shm", "a.lock", "/app/a.db"];
    check(&paths.map(|it| on_path(lock(it, System))), false, &[("/app/a.db", System)]);
}

#[test]
fn a_lock_in_the_cases_own_folder_is_found_again_in_the_next_case() {
    check(&[on_path(lock("/case/tmp/run-7.lock", File))], false, &[("{tmp}/{run}.lock", File)]);
}

#[test]
fn a_guards_locks_are_those_on_the_calls_way() {
    let uses = [before_call(lock("/app/start", File)), on_path(lock("/app/guard", Folder))];
    check(&uses, true, &[("/app/guard", Folder)]);
    check(&uses, false, &[("/app/start", File), ("/app/guard", Folder)]);
}

#[test]
fn a_file_that_is_both_made_and_locked_is_held_by_the_systems_lock() {
    for kinds in [[File, System], [System, File]] {
        check(&kinds.map(|it| on_path(lock("/app/a.lock", it))), false, &[("/app/a.lock", System)]);
    }
}
