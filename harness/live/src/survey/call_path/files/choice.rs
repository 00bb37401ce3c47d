//! Picks among the files and locks that the subject has used.

use std::fs;
use std::path::{Path, PathBuf};

use failshut_kernel::fault::Damage;

use crate::config::Config;
use crate::peers::breakage::damage::{Format, damaged};
use crate::subject::{FileUse, LockKind};
use crate::world::call_path::{DataFile, Lock, Named, Program};
use crate::world::{Observations, SeenUse};

const FILES_MAX: usize = 16;
const LOCKS_MAX: usize = 6;
const FILE_BYTES_MAX: u64 = 1 << 20;
const SYSTEM_FOLDERS: [&str; 14] = [
    "/bin",
    "/dev",
    "/lib",
    "/lib64",
    "/nix",
    "/proc",
    "/sbin",
    "/sys",
    "/usr/bin",
    "/usr/lib",
    "/usr/libexec",
    "/usr/local/lib",
    "/usr/sbin",
    "/usr/share",
];
/// A file with one of these in its path came with a package or a runtime.
const INSTALLED_PARTS: [&str; 12] = [
    "-packages/",
    "/node_modules/",
    "/lib/python",
    "/__pycache__/",
    "/.git/",
    "/.cache/",
    "/.pyenv/",
    "/.nvm/",
    "/libexec/",
    "/shims/",
    "/ssl/",
    "/zoneinfo/",
];
const CODE_ENDINGS: [&str; 21] = [
    "py", "pyc", "pth", "js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "map", "sh", "bash",
    "php", "rb", "pl", "pem", "crt", "cnf", "md",
];
/// These say how code is loaded, or are code with no ending.
const CODE_NAMES: [&str; 9] = [
    "package.json",
    "tsconfig.json",
    "pyvenv.cfg",
    "pyproject.toml",
    ".python-version",
    ".bashrc",
    ".profile",
    ".bash_profile",
    ".zshrc",
];

pub fn is_of_system(path: &Path) -> bool {
    let text = path.to_string_lossy();
    SYSTEM_FOLDERS.iter().any(|it| path.starts_with(it))
        || INSTALLED_PARTS.iter().any(|it| text.contains(it))
}

fn is_data(path: &Path) -> bool {
    let is_any = |part: Option<&std::ffi::OsStr>, all: &[&str]| {
        part.is_some_and(|part| all.iter().any(|it| part == *it))
    };
    // Most of what is read there is the system's own.
    let is_systems = path.starts_with("/etc") && Format::by_name(path).is_none();
    !is_of_system(path)
        && !is_systems
        && !is_any(path.extension(), &CODE_ENDINGS)
        && !is_any(path.file_name(), &CODE_NAMES)
}

/// The real files that were read on the call's way, and then those that were read before it.
/// `covered` has the text that the subject is shown in place of a file's own.
pub fn read(
    config: &Config,
    uses: &[SeenUse],
    programs: &[Program],
    covered: &[(PathBuf, String)],
) -> Vec<DataFile> {
    let reads = |is_wanted: fn(&SeenUse) -> bool| {
        uses.iter().filter(move |it| is_wanted(it)).filter_map(|it| match &it.what {
            FileUse::Reads(path) => Some(path.as_path()),
            _ => None,
        })
    };
    let mut paths: Vec<&Path> = Vec::new();
    for path in reads(|it| it.is_on_path).chain(reads(|it| it.is_before_call)) {
        if is_data(path) && !paths.contains(&path) && programs.iter().all(|it| it.file.path != path)
        {
            paths.push(path);
        }
    }
    // If there are too many, settings are likelier to hold a rule than a plain text is.
    paths.sort_by_key(|path| {
        (reads(|it| it.is_on_path).all(|it| it != *path), Format::by_name(path).is_none())
    });
    let describe = |path: &Path| {
        fs::metadata(path).ok().filter(|it| (1..=FILE_BYTES_MAX).contains(&it.len()))?;
        let cover = covered.iter().find(|(it, _)| it == path).map(|(_, text)| text.clone());
        let text = cover
            .or_else(|| fs::read_to_string(path).ok())
            .filter(|it| !it.starts_with("#!") && it != "{}")?;
        let under = |how| Some((how, damaged(path, &text, how)?));
        Some(DataFile {
            file: Named { path: path.into(), name: config.short_name(&path.to_string_lossy()) },
            is_read_before_call: reads(|it| it.is_before_call).any(|it| it == path),
            damaged: [Damage::Truncated, Damage::NotUtf8, Damage::WrongShape]
                .into_iter()
                .filter_map(under)
                .collect(),
        })
    };
    paths.into_iter().filter_map(describe).take(FILES_MAX).collect()
}

/// For a guard, only those that are taken on the call's way.
pub fn add_locks(config: &Config, seen: &Observations, is_guard: bool, all: &mut Vec<Lock>) {
    for used in seen.uses.iter().filter(|it| it.is_on_path || !is_guard) {
        let FileUse::Locks(path, kind) = &used.what else { continue };
        let template = seen.values.template_of(path);
        // SQLite sets this one up only under the lock of its database.
        let is_own = path.is_absolute() && !is_of_system(path) && !template.ends_with("-shm");
        match all.iter_mut().find(|it| it.path == template) {
            Some(known) if *kind == LockKind::System => known.kind = *kind,
            None if is_own => {
                all.push(Lock { name: config.short_name(&template), path: template, kind: *kind })
            }
            _ => {}
        }
    }
    all.truncate(LOCKS_MAX);
}
