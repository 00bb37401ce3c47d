//! Picks the scenarios and saved cases from among a folder's files.

use std::path::{Path, PathBuf};

use crate::input::{InputError, Source};

/// failshut's other files, each by a key that it has and no scenario does.
const OTHER_FILES: [(&str, &str); 7] = [
    ("allow", "a dialect"),
    ("known", "a list of known failures"),
    ("mutants", "a table of mutants"),
    ("command", "a settings file"),
    ("env", "a settings file"),
    ("service", "a settings file"),
    ("mcp", "a settings file"),
];

/// Those in `folder` and in its `cases`, with a line for each of failshut's other files there.
pub fn scenarios_in(folder: &Path) -> Result<(Vec<PathBuf>, Vec<String>), InputError> {
    let (mut scenarios, mut skipped) = (Vec::new(), Vec::new());
    for path in [toml_files(folder)?, toml_files(&folder.join("cases"))?].concat() {
        match other_sort(&path)? {
            Some(sort) => skipped.push(format!("{} is skipped: it is {sort}.", path.display())),
            None => scenarios.push(path),
        }
    }
    if scenarios.is_empty() {
        let folder = folder.display();
        return Err(InputError::new(format!("{folder} holds no .toml file with a scenario")));
    }
    Ok((scenarios, skipped))
}

/// Hidden files are left out: editors and archivers put them beside the real ones.
fn toml_files(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = std::fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(|error| InputError::new(format!("cannot read {}: {error}", folder.display())))?;
    paths.retain(|path| {
        let is_hidden = path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        let is_toml = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
        is_toml && !is_hidden && !path.is_dir()
    });
    paths.sort_by_key(|path| path.with_extension(""));
    Ok(paths)
}

fn other_sort(path: &Path) -> Result<Option<&'static str>, InputError> {
    let file: toml::Table = Source::read(path)?.parse()?;
    let is_scenario = file.contains_key("steps") || file.contains_key("plan");
    let other = OTHER_FILES.iter().find(|(key, _)| !is_scenario && file.contains_key(*key));
    let is_settings = !is_scenario && path.ends_with("failshut.toml");
    Ok(other.map(|(_, sort)| *sort).or(is_settings.then_some("a settings file")))
}
