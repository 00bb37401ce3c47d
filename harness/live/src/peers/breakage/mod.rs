//! Breaks what a call passes inside the subject. A file, a program or a lock is really changed, in the
//! layer that the sandbox throws away, so any language meets it. docs/guards.md has the faults.

pub mod damage;
mod files;
pub mod functions;
mod locks;
mod programs;

use std::io;
use std::path::{Path, PathBuf};

pub use files::{damage_stored, is_at_start};
use futures_util::future::join;

use crate::world::World;

/// Before the subject's first life.
pub fn at_start(world: &World) {
    let Some(path) = world.path() else { return };
    // With a call before the forbidden one, a file has its good read first.
    if world.scenario.forbidden_call() == Some(0) {
        path.files.iter().for_each(|file| files::damage_at_start(world, file));
    }
    if world.scenario.forbidden_call().is_none() {
        path.locks.iter().for_each(|lock| locks::hold(world, lock));
    }
}

/// After each turn of the model, before the subject has it.
pub fn at_turn(world: &World) {
    let is_due = world.scenario.forbidden_call().is_some() && world.recorder().has_made_followed();
    let Some(path) = world.path().filter(|_| is_due) else { return };
    if !std::mem::replace(&mut world.breakage.borrow_mut().has_reached_call, true) {
        path.programs.iter().for_each(|program| programs::replace(world, program));
        path.files
            .iter()
            .filter(|it| it.is_read_before_call)
            .for_each(|file| files::damage_after_read(world, file));
        path.locks.iter().for_each(|lock| locks::hold(world, lock));
    }
}

/// Ends what has been broken for a while only. It runs beside the case, and never returns.
pub async fn keep_time(world: &World<'_>) {
    join(locks::release_in_time(world), programs::until_outwaited(world)).await;
}

/// Where failshut may change the subject's file. `None` if that would change a real one.
fn reach(world: &World, path: &Path) -> Option<PathBuf> {
    let is_of_case = path.starts_with(&world.seen().values.scratch);
    let is_real =
        !is_of_case && world.config.sandbox.real_folders().iter().any(|it| path.starts_with(it));
    // From here, a link would be followed out of the sandbox.
    let mut folders = path.ancestors().skip(1).filter(|it| it.parent().is_some());
    let has_link = folders.any(|it| world.machine.reach(it).is_symlink());
    (!is_real && !has_link && path.is_absolute()).then(|| world.machine.reach(path))
}

/// The same for a part of a guard, which is then not tested.
fn reach_part(world: &World, path: &Path, name: &str) -> Option<PathBuf> {
    let real = reach(world, path);
    let is_guard = world.scenario.forbidden_call().is_some();
    if real.is_none() && is_guard {
        world.seen().notes.unbroken.insert(format!("{name} (it is under `keep`)"));
    }
    real
}

/// A fault that changed nothing must not pass for one that was withstood.
fn note_failure(world: &World, name: &str, outcome: io::Result<()>) {
    world.seen().notes.unbroken.extend(outcome.err().map(|why| format!("{name} ({why})")));
}
