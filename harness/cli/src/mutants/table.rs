//! A table of mutants as it is written. `docs/mutants.md` describes each key.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use failshut_core::InputError;
use failshut_kernel::input::Source;
use regex_lite::Regex;
use serde::{Deserialize, Deserializer};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    #[serde(default = "one")]
    format: u32,
    /// The folder that is copied, relative to the table.
    #[serde(default)]
    pub root: PathBuf,
    #[serde(default)]
    pub build: Vec<String>,
    pub check: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// What `{by}` stands for in the baseline.
    #[serde(default)]
    pub baseline_by: String,
    #[serde(default = "one")]
    pub kill_exit: i32,
    #[serde(default = "by_alone")]
    killed_when: String,
    #[serde(default = "ten_minutes", deserialize_with = "duration")]
    pub timeout: Duration,
    pub mutants: Vec<Mutant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mutant {
    pub name: String,
    /// What must catch it, as the check prints it.
    pub by: String,
    pub edits: Vec<Edit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub file: PathBuf,
    pub find: String,
    pub replace: String,
}

fn one<T: From<u8>>() -> T {
    1.into()
}

fn by_alone() -> String {
    "{by}".into()
}

fn ten_minutes() -> Duration {
    Duration::from_secs(600)
}

fn duration<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Duration, D::Error> {
    crate::args::duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

impl Table {
    /// Checks every anchor, so that a stale table is refused before anything is built.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        Self::parse(&Source::read(path)?, path.parent().unwrap_or(Path::new("")))
    }

    pub fn parse(source: &Source, folder: &Path) -> Result<Self, InputError> {
        let mut table: Self = source.parse()?;
        source.require_format(table.format)?;
        table.root = Path::new(".").join(folder).join(&table.root);
        if table.check.is_empty() || table.mutants.is_empty() || table.kill_exit == 0 {
            return Err(source.error_at(
                "check",
                "a table needs a `check`, a mutant, and a `kill_exit` other than 0",
            ));
        }
        for (index, mutant) in table.mutants.iter().enumerate() {
            let wrong =
                |why: &str| source.error_at(&mutant.name, &format!("{}: {why}", mutant.name));
            if table.mutants[..index].iter().any(|other| other.name == mutant.name) {
                return Err(wrong("two mutants have this name"));
            } else if [&mutant.name, &mutant.by].iter().any(|text| text.trim().is_empty())
                || mutant.edits.is_empty()
            {
                return Err(wrong("it needs a `name`, a `by` and an edit"));
            }
            let why = |error: InputError| error.to_string().replacen("error: ", "", 1);
            table.pattern(mutant).map_err(|error| source.error_at("killed_when", &why(error)))?;
            mutant.edited(&table.root).map_err(|why| wrong(&why))?;
        }
        Ok(table)
    }

    pub fn pattern(&self, mutant: &Mutant) -> Result<Regex, InputError> {
        let pattern = self.killed_when.replace("{by}", &regex_lite::escape(&mutant.by));
        Regex::new(&pattern).map_err(|error| {
            InputError::new(format!("`killed_when` is no regular expression: {error}"))
        })
    }
}

impl Mutant {
    /// Each file under `root` that it changes, with its new text.
    pub fn edited(&self, root: &Path) -> Result<BTreeMap<&Path, String>, String> {
        let mut files = BTreeMap::new();
        for Edit { file, find, replace } in &self.edits {
            let name = file.display();
            // Through `..` or a link, an edit to the copy could land in the working tree.
            let file = file.strip_prefix(".").unwrap_or(file);
            let is_plain = file.components().all(|part| matches!(part, Component::Normal(_)));
            if !is_plain
                || file
                    .ancestors()
                    .any(|part| !part.as_os_str().is_empty() && root.join(part).is_symlink())
            {
                return Err(format!("{name} is not a plain path below the root"));
            }
            let read = || {
                std::fs::read_to_string(root.join(file))
                    .map_err(|error| format!("cannot read {name}: {error}"))
            };
            let text = files.remove(file).map_or_else(read, Ok)?;
            let as_in_file = |lines: &str| {
                if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines.into() }
            };
            let (find, replace) = (as_in_file(find), as_in_file(replace));
            match (text.find(&find), text.rfind(&find)) {
                _ if find == replace || find.is_empty() => {
                    return Err(format!("its edit of {name} finds nothing or changes nothing"));
                }
                (None, _) => return Err(format!("its anchor matches nowhere in {name}")),
                (first, last) if first != last => {
                    return Err(format!("its anchor matches more than once in {name}"));
                }
                _ => files.insert(file, text.replacen(&find, &replace, 1)),
            };
        }
        Ok(files)
    }
}
