//! Takes a command apart, if it runs a Python script or module.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

/// The interpreter's options that take no value, and mean the same for a zygote.
const PLAIN_OPTIONS: &str = "bBEIOPqRsSu";
/// With `run` after it, each starts a program in the project's environment.
const MANAGERS: [&str; 5] = ["uv", "poetry", "pdm", "pipenv", "hatch"];
/// Those of `uv run` that take a value, and leave the folder as it is.
const MANAGER_OPTIONS: [&str; 8] = [
    "--with",
    "--with-requirements",
    "--python",
    "-p",
    "--extra",
    "--group",
    "--package",
    "--env-file",
];
/// It begins a script's own list of packages, for which `uv` makes another environment.
const INLINE_PACKAGES: &str = "# /// script";
const FIRST_LINE_BYTES_MAX: u64 = 512;

pub struct Python {
    /// The interpreter and its options.
    pub interpreter: Vec<OsString>,
    /// The script or `-m` and the module, and the arguments.
    pub target: Vec<OsString>,
}

impl Python {
    pub fn of(command: &[OsString], folder: &Path) -> Option<Self> {
        Self::of_words(command, folder)
            .or_else(|| Self::behind_manager(command, folder))
            .or_else(|| Self::of_installed_script(command, folder))
    }

    /// As in `uv run python agent.py`, `uv run agent.py` or `poetry run uvicorn app:app`.
    fn behind_manager(command: &[OsString], folder: &Path) -> Option<Self> {
        let (manager, rest) = command.split_at_checked(manager_words(command)?)?;
        let (first, python) = (rest.first()?, [OsString::from("python")]);
        let installed = Path::new(".venv/bin").join(first);
        let own = Self::of_words(rest, folder).or_else(|| {
            let is_plain_script = Path::new(first).extension().is_some_and(|it| it == "py")
                && fs::read_to_string(folder.join(first))
                    .is_ok_and(|it| !it.contains(INLINE_PACKAGES));
            match first == "-m" || is_plain_script {
                true => Self::of_words(&[&python, rest].concat(), folder),
                false => {
                    let script = [&[installed.into_os_string()], &rest[1..]].concat();
                    let target = Self::of_installed_script(&script, folder)?.target;
                    Some(Self { interpreter: python.into(), target })
                }
            }
        })?;
        Some(Self { interpreter: [manager, &own.interpreter].concat(), ..own })
    }

    /// A program such as `uvicorn`, whose first line names its Python.
    fn of_installed_script(command: &[OsString], folder: &Path) -> Option<Self> {
        let folder = Path::new(".").join(folder);
        let script = which::which_in(command.first()?, std::env::var_os("PATH"), &folder).ok()?;
        let mut line = String::new();
        BufReader::new(File::open(&script).ok()?.take(FIRST_LINE_BYTES_MAX))
            .read_line(&mut line)
            .ok()?;
        let own =
            [line.strip_prefix("#!")?.trim().into(), std::path::absolute(script).ok()?.into()];
        Self::of_words(&[&own, &command[1..]].concat(), &folder)
    }

    fn of_words(command: &[OsString], folder: &Path) -> Option<Self> {
        let program = Path::new(command.first()?).file_name()?.to_str()?;
        let version = program.strip_prefix("python")?;
        if !version.chars().all(|c| c.is_ascii_digit() || c == '.') {
            return None;
        }
        let mut target = &command[1..];
        while let Some(words) = option_words(target.first()?.to_str()?) {
            target = target.get(words..)?;
        }
        let is_known = match target {
            [flag, _, ..] if flag == "-m" => true,
            [script, ..] => folder.join(script).is_file(),
            [] => false,
        };
        let interpreter = command[..command.len() - target.len()].to_vec();
        is_known.then(|| Self { interpreter, target: target.to_vec() })
    }
}

/// How many words come before the program that a project's manager is to run.
fn manager_words(command: &[OsString]) -> Option<usize> {
    let is_manager = MANAGERS
        .iter()
        .any(|it| command.first().is_some_and(|first| Path::new(first).ends_with(it)));
    let mut count = (is_manager && command.get(1)? == "run").then_some(2)?;
    loop {
        count += match command.get(count)?.to_str()? {
            option if MANAGER_OPTIONS.contains(&option) => 2,
            option if option.starts_with("--directory") || option == "--script" => return None,
            option if option.starts_with('-') && option != "-m" => 1,
            _ => return Some(count),
        };
    }
}

/// How many words the option that begins with this one has.
fn option_words(word: &str) -> Option<usize> {
    match word.strip_prefix('-')? {
        "W" | "X" => Some(2),
        option if option.starts_with(['W', 'X']) => Some(1),
        "" => None,
        letters => letters.chars().all(|c| PLAIN_OPTIONS.contains(c)).then_some(1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `own_words` is how many belong to the interpreter. `Cargo.toml` stands for a script.
    fn check(line: &str, own_words: Option<usize>) {
        let command: Vec<OsString> = line.split(' ').map(Into::into).collect();
        assert_eq!(
            Python::of(&command, Path::new("")).map(|it| it.interpreter.len()),
            own_words,
            "{line}"
        );
    }

    #[test]
    fn only_a_script_or_a_module_under_plain_options_is_taken() {
        check("python Cargo.toml -u", Some(1));
        check(".venv/bin/python3.12 -uB -W error -Xdev -m agent.main", Some(5));
        check("python -c pass", None);
        check("python -i Cargo.toml", None);
        check("python src", None);
        check("python -m", None);
        check("python -W", None);
        check("python -", None);
        check("python-lsp Cargo.toml", None);
    }

    #[test]
    fn a_projects_manager_stays_in_front_of_the_zygote() {
        const SCRIPT: &str = "watchers/sitecustomize.py";
        check("uv run python Cargo.toml", Some(3));
        check("/bin/poetry run python -u -m agent", Some(4));
        check(&format!("uv run --frozen --with httpx {SCRIPT} x"), Some(6));
        check("uv run -m agent", Some(3));
        check(&format!("uv run --frozen pytest {SCRIPT}"), None);
        check(&format!("uv run --directory=other {SCRIPT}"), None);
        check("uv sync python Cargo.toml", None);
        check("uv run --with", None);
    }
}
