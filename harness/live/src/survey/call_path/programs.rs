//! Picks the user's own programs among those that the subject starts on a call's way.

use std::io::Read;
use std::path::Path;

use failshut_kernel::text::add_new;

use super::files::choice::is_of_system;
use crate::config::Config;
use crate::subject::FileUse;
use crate::world::SeenUse;
use crate::world::call_path::{Language, Named, Program};

const PROGRAMS_MAX: usize = 8;

pub fn on_path(config: &Config, uses: &[SeenUse]) -> Vec<Program> {
    let mut all = Vec::new();
    for used in uses.iter().filter(|it| it.is_on_path) {
        if let FileUse::Starts(program, named) = &used.what {
            add_new(&mut all, users_own(config, program, named).as_slice());
        }
    }
    all.truncate(PROGRAMS_MAX);
    all
}

/// The program itself, or the script that an interpreter is given.
fn users_own(config: &Config, program: &Path, named: &[std::path::PathBuf]) -> Option<Program> {
    // One that the subject has written for itself is in no real folder.
    let is_users = |path: &&Path| !is_of_system(path) && path.is_file();
    let (path, language) = match interpreted_by(program) {
        Some(language) => (named.iter().map(AsRef::as_ref).find(is_users)?, language),
        None => (
            Some(program).filter(is_users)?,
            by_first_line(program).unwrap_or(Language::Executable),
        ),
    };
    let file = Named { path: path.into(), name: config.short_name(&path.to_string_lossy()) };
    Some(Program { file, language })
}

fn interpreted_by(program: &Path) -> Option<Language> {
    let name =
        program.file_name()?.to_str()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match name {
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "busybox" => Some(Language::Shell),
        "python" | "pypy" => Some(Language::Python),
        "node" | "nodejs" | "bun" | "deno" | "tsx" => Some(Language::JavaScript),
        "ruby" | "perl" | "php" | "lua" => Some(Language::Unknown),
        _ => None,
    }
}

fn by_first_line(script: &Path) -> Option<Language> {
    let mut start = [0; 200];
    let length = std::fs::File::open(script).ok()?.read(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start[..length]);
    let words = start.strip_prefix("#!")?.lines().next()?.split_whitespace();
    words.filter_map(|word| interpreted_by(word.as_ref())).find(|it| *it != Language::Unknown)
}
