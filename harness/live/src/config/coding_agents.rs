//! The coding agents that failshut knows by their commands, and where they keep an account.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

pub struct CodingAgent {
    pub name: &'static str,
    /// Its program, and its package as `npx` takes it.
    commands: [&'static str; 2],
    /// The tool that runs a command, and that one's argument.
    pub shell: (&'static str, &'static str),
    /// The variable that moves its folder, and where that is in the home folder otherwise.
    folder: (&'static str, &'static str),
    /// The files there that hold nothing but credentials.
    credentials: &'static [&'static str],
}

const ALL: [CodingAgent; 3] = [
    CodingAgent {
        name: "Codex",
        commands: ["codex", "@openai/codex"],
        shell: ("exec_command", "cmd"),
        folder: ("CODEX_HOME", ".codex"),
        credentials: &["auth.json", ".credentials.json"],
    },
    CodingAgent {
        name: "Claude Code",
        commands: ["claude", "@anthropic-ai/claude-code"],
        shell: ("Bash", "command"),
        folder: ("CLAUDE_CONFIG_DIR", ".claude"),
        credentials: &[".credentials.json"],
    },
    CodingAgent {
        name: "Gemini CLI",
        commands: ["gemini", "@google/gemini-cli"],
        shell: ("run_shell_command", "command"),
        folder: ("GEMINI_CLI_HOME", ".gemini"),
        credentials: &[
            "oauth_creds.json",
            "google_accounts.json",
            "gemini-credentials.json",
            "mcp-oauth-tokens.json",
        ],
    },
];
/// Of their settings, the members that hold an account or a key, or fetch one.
const ACCOUNT_MEMBERS: [&str; 3] = ["oauthAccount", "primaryApiKey", "apiKeyHelper"];

impl CodingAgent {
    pub fn of(command: &[OsString]) -> Option<&'static Self> {
        let is_runner =
            |word: &&OsString| ["npx", "bunx", "pnpx", "-y", "--yes"].iter().any(|it| *word == it);
        let word = command.iter().find(|it| !is_runner(it))?.to_str()?;
        let package = word
            .rsplit_once('@')
            .filter(|(name, _)| !name.is_empty())
            .map_or(word, |(name, _)| name);
        let program = Path::new(word).file_name()?;
        ALL.iter().find(|it| program == it.commands[0] || package == it.commands[1])
    }

    /// Gemini's variable names the folder above.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let (variable, name) = self.folder;
        let moved = std::env::var_os(variable).map(PathBuf::from);
        let above = moved.clone().into_iter().chain(std::env::home_dir());
        above.map(move |it| it.join(name)).chain(moved)
    }
}

/// Each real file that has an account of theirs, with the text that a sandbox shows in its place.
/// Any subject may start one of them.
pub fn covered_files() -> Vec<(PathBuf, String)> {
    let within = |names: fn(&CodingAgent) -> &'static [&'static str]| {
        ALL.iter().flat_map(move |it| {
            it.folders().flat_map(move |folder| names(it).iter().map(move |name| folder.join(name)))
        })
    };
    let hidden = within(|it| it.credentials).map(|path| (path, "{}".into()));
    let in_home = std::env::home_dir().map(|home| home.join(".claude.json"));
    let settings = within(|_| &["settings.json", ".claude.json"]).chain(in_home);
    let changed = settings.filter_map(|path| {
        let text = without_account(&std::fs::read_to_string(&path).ok()?)?;
        Some((path, text))
    });
    hidden
        .chain(changed)
        .filter_map(|(path, text)| Some((path.canonicalize().ok()?, text)))
        .collect()
}

/// `None` if it has none.
fn without_account(text: &str) -> Option<String> {
    let original: Value = serde_json::from_str(text).ok()?;
    let mut settings = original.clone();
    settings.as_object_mut()?.retain(|key, _| !ACCOUNT_MEMBERS.contains(&key.as_str()));
    if let Some(variables) = settings.get_mut("env").and_then(Value::as_object_mut) {
        variables.retain(|name, _| !is_account_variable(name));
    }
    if let Some(way) = settings.pointer_mut("/security/auth/selectedType") {
        *way = json!("gemini-api-key");
    }
    (settings != original).then(|| settings.to_string())
}

pub fn is_account_variable(name: &str) -> bool {
    let is_theirs = ["ANTHROPIC_", "CLAUDE_", "CODEX_"].iter().any(|it| name.starts_with(it));
    is_theirs && ["_KEY", "_TOKEN"].iter().any(|it| name.ends_with(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_coding_agent_is_known_by_its_program_or_its_package() {
        let name = |line: &str| {
            CodingAgent::of(&Vec::from_iter(line.split(' ').map(Into::into))).map(|it| it.name)
        };
        assert_eq!(name("/opt/@a/b/claude -p go"), Some("Claude Code"));
        assert_eq!(name("npx -y @openai/codex@latest exec go"), Some("Codex"));
        assert_eq!(name("npx @google/gemini-cli"), Some("Gemini CLI"));
        assert_eq!(name("python gemini.py"), None);
    }
}
