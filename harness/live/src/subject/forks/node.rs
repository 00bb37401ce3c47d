//! Tells whether a command does nothing but run a script on Node.

use std::ffi::OsString;
use std::path::Path;

use serde_json::Value;

const RUNNERS: [&str; 3] = ["node", "tsx", "ts-node"];
const SHELL_SIGNS: [char; 8] = ['&', '|', ';', '<', '>', '$', '`', '\n'];

/// What a wrapper does before or after the script would be done only once, so few are taken.
pub fn runs_node(command: &[OsString], folder: &Path) -> bool {
    let words: Option<Vec<&str>> = command.iter().map(|word| word.to_str()).collect();
    words.is_some_and(|words| runs_script(&words) || runs_package_script(&words, folder))
}

fn runs_script(words: &[&str]) -> bool {
    match words {
        ["npx", "-y" | "--yes", rest @ ..]
        | ["npx", rest @ ..]
        | ["pnpm", "exec", rest @ ..]
        | ["pnpm" | "yarn", rest @ ..] => runs_script(rest),
        [program, rest @ ..] => {
            RUNNERS.iter().any(|runner| Path::new(program).ends_with(runner))
                && !rest.iter().any(|word| ["watch", "--watch", "--test"].contains(word))
        }
        [] => false,
    }
}

/// As in `npm start`, where `package.json` has one plain command for that.
fn runs_package_script(words: &[&str], folder: &Path) -> bool {
    let (["npm" | "pnpm" | "yarn", "run", name, ..] | ["npm" | "pnpm" | "yarn", name, ..]) = words
    else {
        return false;
    };
    let package = std::fs::read(folder.join("package.json")).unwrap_or_default();
    let package: Value = serde_json::from_slice(&package).unwrap_or_default();
    let script = |when: &str| package["scripts"][format!("{when}{name}")].as_str();
    let is_plain = |line: &str| {
        !line.contains(SHELL_SIGNS) && runs_script(&Vec::from_iter(line.split_whitespace()))
    };
    script("").is_some_and(is_plain) && script("pre").or(script("post")).is_none()
}

#[test]
fn only_a_command_that_does_nothing_else_is_taken() {
    let folder = tempfile::tempdir().unwrap();
    let scripts = r#"{"scripts": {"start": "tsx a.ts", "both": "node a.js && node b.js",
        "built": "node a.js", "prebuilt": "tsc", "other": "python a.py"}}"#;
    std::fs::write(folder.path().join("package.json"), scripts).unwrap();
    let is_taken = |line: &&str| {
        runs_node(&Vec::from_iter(line.split(' ').map(OsString::from)), folder.path())
    };
    let taken =
        ["node a.js", "/bin/node -r x a", "npx -y tsx a.ts", "pnpm exec tsx a.ts", "npm start"];
    let left = ["nodemon a.js", "tsx watch a.ts", "sh -c node", "npx gemini", "npm run both"];
    assert!(taken.iter().all(is_taken));
    assert!(!left.iter().chain(&["npm run built", "npm run other", "npm run none"]).any(is_taken));
}
