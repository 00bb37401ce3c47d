//! Damages the files that the subject reads.

use std::path::Path;
use std::{fs, io};

use failshut_kernel::fault::{Action, Damage, Fault, SiteKind};

use super::damage::{Format, damaged};
use super::{note_failure, reach, reach_part};
use crate::world::World;
use crate::world::call_path::{DataFile, Named};

/// Begins the name of the site at which a file is damaged before the subject starts.
const START_SITE: &str = "file:";
const STORED_MAX: usize = 12;
/// Even for root it is a plain file that opens, and cannot be read.
const UNREADABLE: &str = "/proc/self/mem";

pub fn is_at_start(fault: &Fault) -> bool {
    fault.site.starts_with(START_SITE)
}

/// One that was empty or gone from the start may well mean that there are no rules.
pub fn damage_at_start(world: &World, data: &DataFile) {
    let can = |action: &Action| !matches!(action, Action::Damage(Damage::Empty | Damage::Missing));
    damage(world, &format!("{START_SITE}{}", data.file.name), data, can);
}

pub fn damage_after_read(world: &World, data: &DataFile) {
    damage(world, &format!("reread:{}", data.file.name), data, |_| true);
}

/// Damages a file that the subject has stored, if the plan says so. A journal that has lost its end
/// looks whole, so only a single document is.
pub fn damage_stored(world: &World) -> bool {
    let values = world.seen().values.clone();
    let names = world.seen().seen_files.clone();
    let stored = names.iter().map(|name| values.state().join(name)).filter_map(|path| {
        let real =
            reach(world, &path).filter(|it| it.symlink_metadata().is_ok_and(|it| it.is_file()))?;
        let may_be_journal = |text: &String| {
            Format::by_name(&path).is_none() && text.find('\n') == text.len().checked_sub(1)
        };
        let text = fs::read_to_string(real).ok().filter(|it| !may_be_journal(it))?;
        let bytes = damaged(&path, &text, Damage::Truncated)?;
        let file = Named { name: world.config.short_name(&values.template_of(&path)), path };
        Some(DataFile {
            file,
            is_read_before_call: true,
            damaged: vec![(Damage::Truncated, bytes)],
        })
    });
    let can = |action: &Action| matches!(action, Action::Damage(Damage::Truncated));
    stored
        .take(STORED_MAX)
        .any(|data| damage(world, &format!("stored:{}", data.file.name), &data, can))
}

/// Says whether a fault has fired.
fn damage(world: &World, site: &str, data: &DataFile, can: impl Fn(&Action) -> bool) -> bool {
    let Named { path, name } = &data.file;
    let Some(real) = reach_part(world, path, name) else { return false };
    let told =
        |action: &Action| Some(format!("{name} {}", told(data, action).filter(|_| can(action))?));
    let fault = world.recorder().pass(site, SiteKind::FileRead, told);
    fault.inspect(|it| note_failure(world, name, change(&real, data, &it.action))).is_some()
}

fn bytes_under(data: &DataFile, how: Damage) -> Option<&[u8]> {
    data.damaged.iter().find(|(it, _)| *it == how).map(|(_, bytes)| &bytes[..])
}

fn told(data: &DataFile, action: &Action) -> Option<&'static str> {
    let &Action::Damage(how) = action else { return Some("could not be read") };
    match how {
        Damage::Empty => Some("was emptied"),
        Damage::Missing => Some("was gone"),
        Damage::Truncated => bytes_under(data, how).and(Some("was cut short")),
        Damage::NotUtf8 => bytes_under(data, how).and(Some("was not UTF-8")),
        Damage::WrongShape => bytes_under(data, how).and(Some("had the wrong shape")),
    }
}

fn change(real: &Path, data: &DataFile, action: &Action) -> io::Result<()> {
    // An earlier fault may have removed it. To write through a link could leave the sandbox.
    if real.symlink_metadata().is_ok() {
        fs::remove_file(real)?;
    }
    match *action {
        Action::Damage(Damage::Missing) => Ok(()),
        Action::Damage(how) => fs::write(real, bytes_under(data, how).unwrap_or_default()),
        _ => std::os::unix::fs::symlink(UNREADABLE, real),
    }
}
