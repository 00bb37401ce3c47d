//! From the command line to a live subject, and back to the words that replay its findings.

use std::path::PathBuf;

use failshut_core::InputError;
use failshut_live::{Launch, secrets};

use crate::args;
use crate::output::quoted;
use crate::settings::Settings;

/// `scenarios` are the files that the run was given, none of which is its settings.
pub fn launch(args: &args::Launch, scenarios: &[PathBuf]) -> Result<Launch, InputError> {
    let args::Launch { env, tool, clock, start, timeout, config, command } = args.clone();
    let routes = Settings::find(config.as_deref(), scenarios)?.routes;
    Ok(Launch { command, env, tool, timeout, routes, clock, start })
}

/// One word of a shell command, in which each secret is left for the shell to fill in.
fn without_secrets(word: &str, secrets: &[(String, String)]) -> String {
    let found = secrets.iter().find_map(|(name, value)| Some((name, word.split_once(value)?)));
    let Some((name, (before, after))) = found else { return quoted(word) };
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let part =
        |part: &str| if part.is_empty() { String::new() } else { without_secrets(part, secrets) };
    format!("{}\"${}\"{}", part(before), if is_plain { name } else { "SECRET" }, part(after))
}

/// The arguments of `failshut replay` that start this subject.
pub fn replay_arguments(args: &args::Launch, launch: &Launch) -> String {
    let mut words = Vec::new();
    for (name, template) in &launch.env {
        words.extend(["--env".into(), format!("{name}={template}")]);
    }
    words.extend(launch.tool.iter().flat_map(|tool| ["--tool".into(), tool.clone()]));
    let limit = launch.timeout.map(|limit| humantime::format_duration(limit).to_string());
    words.extend(limit.into_iter().flat_map(|limit| ["--timeout".into(), limit]));
    words.extend(
        args.config.iter().flat_map(|path| ["--config".into(), path.display().to_string()]),
    );
    words.push("--".into());
    words.extend(launch.command.iter().map(|word| word.to_string_lossy().into()));
    let secrets = secrets(launch);
    words.iter().map(|word| format!(" {}", without_secrets(word, &secrets))).collect()
}
