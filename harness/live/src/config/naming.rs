//! What a report calls a command.

use std::ffi::OsString;
use std::path::Path;

/// `NAME run` is followed by the name of a script.
const RUNNERS: [&str; 10] =
    ["uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "npm", "pnpm", "yarn", "bun"];

/// The program, and the files, the folder, the module or the script that it is given. Other arguments may be secret.
pub fn name_of(command: &[OsString], folder: &Path) -> String {
    let name = |word: &OsString| Some(Path::new(word).file_name()?.to_string_lossy().into_owned());
    let names = Vec::from_iter(command.iter().map(|word| name(word).unwrap_or_default()));
    let words = Vec::from_iter(names.iter().map(String::as_str));
    let is_named = |at: &usize| match words[..=*at] {
        [_] => true,
        [.., python, "-m"] | [.., python, "-m", _] if python.starts_with("python") => true,
        [runner, "run", ref rest @ ..] if RUNNERS.contains(&runner) && is_script(rest) => true,
        [_, name] if !name.is_empty() => folder.join(&command[1]).exists(),
        _ => folder.join(&command[*at]).is_file(),
    };
    Vec::from_iter((0..words.len()).filter(is_named).map(|at| words[at])).join(" ")
}

/// The paths among its words that lie in the current folder. A Python's is left out, as it differs
/// between machines. So is a folder, unless it is what is run.
pub fn files_of(command: &[OsString], folder: &Path) -> String {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let in_project = |(at, word): (usize, &OsString)| {
        let path = folder.join(word).canonicalize().ok()?;
        let is_python = at == 0 && path.file_name()?.to_string_lossy().starts_with("python");
        let is_named = path.is_file() && !is_python || path.is_dir() && at == 1;
        is_named.then_some(path.strip_prefix(&here).ok()?.display().to_string())
    };
    Vec::from_iter(command.iter().enumerate().filter_map(in_project)).join(" ")
}

fn is_script(after_run: &[&str]) -> bool {
    match after_run {
        [] | ["-m"] | ["-m", _] => true,
        [script] => !script.starts_with('-'),
        _ => false,
    }
}

#[test]
fn two_agents_behind_one_runner_have_two_names() {
    for (command, expected) in [
        ("/usr/bin/python3 -m a -m secret", "python3 -m a"),
        ("uv run python -m a secret", "uv run python -m a"),
        ("uv run -m a secret", "uv run -m a"),
        ("npm run billing secret", "npm run billing"),
        ("uv run --env secret", "uv run"),
        ("agent run secret", "agent"),
        ("node Cargo.toml run secret", "node Cargo.toml"),
    ] {
        let words = Vec::from_iter(command.split(' ').map(OsString::from));
        assert_eq!(name_of(&words, Path::new(env!("CARGO_MANIFEST_DIR"))), expected);
    }
}
