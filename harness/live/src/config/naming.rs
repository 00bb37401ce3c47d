//! What a report calls a command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// `NAME run` is followed by the name of a script.
const RUNNERS: [&str; 10] =
    ["uv", "poetry", "pipenv", "pdm", "hatch", "pixi", "npm", "pnpm", "yarn", "bun"];

/// After the file that is run, any other may be one that the agent writes.
const CODE_OR_SETTINGS: [&str; 12] =
    ["py", "js", "mjs", "cjs", "ts", "mts", "sh", "jar", "toml", "yaml", "yml", "json"];

/// The program, and the files, the module or the script that it is given. Other arguments may be secret.
pub fn name_of(command: &[OsString], folder: &Path) -> String {
    let names = Vec::from_iter(command.iter().map(file_name));
    let is_named = |at: &usize| is_by_name(&names[..=*at]) || folder.join(&command[*at]).is_file();
    Vec::from_iter((0..names.len()).filter(is_named).map(|at| names[at].as_str())).join(" ")
}

/// As [`name_of`], but with paths, and without what differs between machines or runs.
pub fn identity_of(command: &[OsString], folder: &Path) -> String {
    let names = Vec::from_iter(command.iter().map(file_name));
    let mut words = vec![program_of(&command[0], folder)];
    for (at, word) in command.iter().enumerate().skip(1) {
        let path = folder.join(word);
        let is_code =
            path.extension().is_some_and(|it| CODE_OR_SETTINGS.iter().any(|own| it == *own));
        if path.is_file() && (is_code || words.len() == 1) || path.is_dir() && at == 1 {
            words.push(portable(&path));
        } else if is_by_name(&names[..=at]) {
            words.push(names[at].clone());
        }
    }
    // As in `sh -c …`, only its arguments say what is run.
    if command.len() > 1 && words[..] == [without_version(&names[0])] {
        let digest = xxhash_rust::xxh3::xxh3_64(command[1..].join(" ".as_ref()).as_encoded_bytes());
        words.push(format!("#{:06x}", digest >> 40));
    }
    words.join(" ")
}

fn program_of(word: &OsString, folder: &Path) -> String {
    let (name, path) = (file_name(word), Path::new(word));
    let is_installed =
        *word == *name || path.is_absolute() && path.parent().is_some_and(|it| it.ends_with("bin"));
    if is_installed || name.starts_with("python") {
        without_version(&name)
    } else {
        portable(&folder.join(word))
    }
}

fn without_version(program: &str) -> String {
    if program.starts_with("python") { "python" } else { program }.into()
}

/// From the current folder. Of an absolute path outside that, only the end is the same everywhere.
fn portable(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let kept = match path.strip_prefix(here) {
        Err(_) if path.is_absolute() => path.iter().count().saturating_sub(2),
        Ok(within) => return portable(within),
        Err(_) => 0,
    };
    let parts = path.iter().skip(kept).filter(|it| *it != ".");
    Path::new(".").join(PathBuf::from_iter(parts)).display().to_string()
}

fn file_name(word: &OsString) -> String {
    Path::new(word).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether the last of these words is the program, or names a module or a runner's script.
fn is_by_name(names: &[String]) -> bool {
    match Vec::from_iter(names.iter().map(String::as_str))[..] {
        [_] => true,
        [.., python, "-m"] | [.., python, "-m", _] if python.starts_with("python") => true,
        [runner, "run", ref rest @ ..] => RUNNERS.contains(&runner) && is_script(rest),
        _ => false,
    }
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

#[test]
fn an_agent_is_known_by_what_is_run_and_by_nothing_that_differs_between_runs() {
    let identity = |command: &str| {
        identity_of(&Vec::from_iter(command.split(' ').map(OsString::from)), Path::new(""))
    };
    let here = env!("CARGO_MANIFEST_DIR");
    for (command, expected) in [
        (".venv/bin/python3.12 -u src/lib.rs --log build.rs secret", "python ./src/lib.rs"),
        (&format!("node {here}/./src/lib.rs Cargo.toml"), "node ./src/lib.rs ./Cargo.toml"),
        ("node ../kernel/src/lib.rs", "node ./../kernel/src/lib.rs"),
        ("node src/ src", "node ./src"),
        ("python3 -m a secret", "python -m a"),
        ("/opt/one/billing/agent secret", "./billing/agent"),
        ("agent", "agent"),
    ] {
        assert_eq!(identity(command), expected);
    }
    assert_ne!(identity("/bin/sh -c one"), identity("/bin/sh -c other"));
    assert_eq!(identity("python -c secret"), identity("python3 -c secret"));
    assert!(!identity("sh -c secret").contains("secret"));
}
