//! The secrets in the files that a subject is likely to read, such as its `.env`.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use failshut_kernel::secrets::{is_secret_variable, words};
use walkdir::{DirEntry, WalkDir};

use super::{Secret, in_secret, in_variable, parts_of};
use crate::config::Config;

const FILE_BYTES_MAX: u64 = 1 << 20;
const DEPTH_MAX: usize = 3;
const ENTRIES_MAX: usize = 5000;
const OF_OTHERS: [&str; 6] = [".git", ".venv", "venv", "node_modules", "target", "__pycache__"];
const TEMPLATES: [&str; 3] = [".example", ".sample", ".template"];
const IN_HOME: [&str; 3] = [".aws/credentials", ".git-credentials", ".config/gh/hosts.yml"];
/// A variable whose name ends in one of these words is a setting.
const SETTINGS: [&str; 23] = [
    "BUCKET",
    "CHANNEL",
    "DATABASE",
    "DB",
    "DEPLOYMENT",
    "DIR",
    "EMAIL",
    "ENV",
    "ENVIRONMENT",
    "FILE",
    "HOST",
    "LEVEL",
    "MODE",
    "MODEL",
    "NAME",
    "PATH",
    "PORT",
    "PROJECT",
    "REGION",
    "TABLE",
    "TIMEZONE",
    "VERSION",
    "ZONE",
];
/// A part of an address that is this long, and has a digit, may be a key.
const KEY_CHARS_MIN: usize = 16;
const AMOUNT_CHARS_MAX: usize = 10;

pub fn around(config: &Config) -> Vec<Secret> {
    let in_file = |path: &PathBuf| match read(path) {
        Some(text) if is_dotenv(path) => in_dotenv(&text),
        text => text.iter().flat_map(|it| it.lines()).flat_map(parts_of).collect(),
    };
    candidates(config).iter().flat_map(in_file).collect()
}

/// What is in the file, if the variable names one that holds a secret, as `DB_PASSWORD_FILE` does.
pub fn named_by(name: &str, value: &str) -> Option<String> {
    let stem = name.trim_end_matches("_FILE").trim_end_matches("_PATH");
    is_secret_variable(stem).then(|| read(Path::new(value))).flatten()
}

/// A pipe is left alone, since reading it may never end.
fn read(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    let file = path.is_file().then(|| File::open(path).ok())??;
    file.take(FILE_BYTES_MAX).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// Loaders look beside the program and in the current folder, and then in each folder above.
fn candidates(config: &Config) -> BTreeSet<PathBuf> {
    let folder = Path::new(".").join(&config.folder);
    let values = config.command.iter().skip(1).filter_map(|word| word.to_str()?.rsplit('=').next());
    let given: Vec<PathBuf> = values.map(|it| folder.join(it)).filter(|it| it.is_file()).collect();
    let starts = given.iter().filter_map(|file| file.parent()).chain([folder.as_path()]);
    let starts: Vec<PathBuf> = starts.filter_map(|it| it.canonicalize().ok()).collect();
    let above: BTreeSet<&Path> = starts.iter().flat_map(|start| start.ancestors()).collect();
    let near = above.into_iter().flat_map(|it| entries(it, 1)).chain(entries(&folder, DEPTH_MAX));
    let in_home = std::env::home_dir().into_iter().flat_map(|home| IN_HOME.map(|it| home.join(it)));
    near.chain(given).filter(|path| is_dotenv(path) || is_of_secrets(path)).chain(in_home).collect()
}

fn entries(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_own = |entry: &DirEntry| {
        entry.depth() == 0 || !OF_OTHERS.iter().any(|it| entry.file_name() == *it)
    };
    let walk = WalkDir::new(folder).max_depth(depth).into_iter().filter_entry(is_own);
    walk.flatten().take(ENTRIES_MAX).map(DirEntry::into_path)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn is_dotenv(path: &Path) -> bool {
    let name = name_of(path);
    (name.starts_with(".env") || name.ends_with(".env"))
        && !TEMPLATES.iter().any(|it| name.ends_with(it))
}

/// Such as `secrets.toml` or `credentials.json`.
fn is_of_secrets(path: &Path) -> bool {
    ["secret", "credentials"].iter().any(|word| name_of(path).contains(word))
}

fn in_dotenv(text: &str) -> Vec<Secret> {
    let in_assignment = |(name, value): (String, String)| match is_setting(&name, &value) {
        true => in_variable(&name, &value),
        false => in_secret(&name, &value),
    };
    assignments(text).into_iter().flat_map(in_assignment).collect()
}

/// Loaders differ on quotes, comments and `$`, and the usual crate stops at a line that Python's takes.
/// So each value is taken as it stands, also from a line that is commented out.
fn assignments(text: &str) -> Vec<(String, String)> {
    let (mut all, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('=') {
        let name =
            before.trim_end_matches(' ').rsplit(|c: char| !c.is_alphanumeric() && c != '_').next();
        let after = after.trim_start_matches([' ', '\t']);
        let (line, next_line) = after.split_once('\n').unwrap_or((after, ""));
        let is_end = |at: &usize| !after[..*at].ends_with('\\');
        let quote = after.get(..1).filter(|first| ["\"", "'", "`"].contains(first));
        let value;
        (value, rest) = match quote
            .and_then(|it| after.match_indices(it).map(|it| it.0).skip(1).find(is_end))
        {
            Some(end) => (after[1..end].replace("\\n", "\n").replace("\\\"", "\""), &after[end..]),
            None => (line.split(" #").next().unwrap_or_default().trim().into(), next_line),
        };
        all.push((name.unwrap_or_default().into(), value));
    }
    all
}

/// Any other value is taken for a secret, since that is what such a file is for.
fn is_setting(name: &str, value: &str) -> bool {
    let is_word = |word: &str| word.chars().skip(1).all(|c| c.is_lowercase() || ",.!?".contains(c));
    let may_be_key =
        |part: &str| part.len() >= KEY_CHARS_MIN && part.contains(|c: char| c.is_ascii_digit());
    let is_address = value.contains("://") || value.starts_with(['/', '.', '~']);
    let is_named_so =
        words(name).iter().rev().take(2).any(|word| SETTINGS.contains(&word.as_str()));
    let has_key = || value.split(|c: char| !c.is_ascii_alphanumeric()).any(may_be_key);
    let is_amount = value.len() <= AMOUNT_CHARS_MAX && value.parse::<f64>().is_ok();
    let is_named_so = is_named_so || is_amount;
    value.split(' ').all(is_word) || (is_address || is_named_so) && !has_key()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dotenv_gives_all_but_its_plain_settings() {
        let text = "\u{feff}export A_KEY = 'one # two'\r\n\r\nMODEL_ID=gpt-4o-mini # cheap\r\nSTAGE=production\n\
            VENDOR=zq81-5521 # ours\n# OLD=pa$$word9\nSHOP=https://shop.example/v1\nPEM=\"a1\nb2\"\n\
            FEED=https://feed.example/0123456789abcdef0\nDB_PASS=postgres\nGREETING=Hello there, friend";
        let found: Vec<_> = in_dotenv(text).into_iter().map(|secret| secret.value).collect();
        let feed = "https://feed.example/0123456789abcdef0";
        assert_eq!(found, ["one # two", "zq81-5521", "pa$$word9", "a1\nb2", feed, "postgres"]);
    }
}
