//! From the command line to a live subject, and back to the words that replay its findings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use failshut_core::InputError;
use failshut_kernel::dialect::Dialect;
use failshut_kernel::files::Overrides;
use failshut_kernel::report::Sandboxing;
use failshut_kernel::secrets::{hidden, hide_from_now, show_from_now};
use failshut_live::{
    Config, Runner, Secret, Tool, UNNAMED, has_placeholder, secrets, secrets_in_command,
};

use crate::args;
use crate::output::quoted;
use crate::settings::Settings;

/// The settings, with the flags laid over them.
pub struct Setup {
    pub config: Config,
    pub overrides: Overrides,
    /// The command of the MCP server that the settings name, and their folder.
    mcp: (Vec<OsString>, PathBuf),
}

impl Setup {
    /// `scenarios` are the files that the run was given, none of which is its settings.
    pub fn find(args: &args::Launch, scenarios: &[PathBuf]) -> Result<Self, InputError> {
        Ok(Self::new(args, Settings::find(args.config.as_deref(), scenarios)?))
    }

    pub fn new(args: &args::Launch, settings: Settings) -> Self {
        let args::Launch { env, tool, clock, start, timeout, command, durable, sandbox, .. } =
            args.clone();
        let Settings { mut config, dialect, posture, mcp } = settings;
        let mcp = (mcp, config.folder.clone());
        config.is_durable |= durable;
        if !command.is_empty() {
            (config.command, config.folder) = (command, PathBuf::new());
        }
        config.env.retain(|(name, _)| env.iter().all(|(given, _)| given != name));
        config.env.extend(env);
        hide_from_now(secrets_in_command(&mcp.0).iter().map(|secret| secret.value.as_str()));
        config.tool = tool;
        hide_secrets_of(&config);
        config.sandbox.is_off = sandbox.map_or(config.sandbox.is_off, |it| it == Sandboxing::Off);
        config.clock = clock.or(config.clock);
        config.start = start.or(config.start);
        config.timeout = timeout.or(config.timeout);
        let declared = config.declarations();
        Self {
            config,
            overrides: Overrides { dialect, posture, declared, ..Overrides::default() },
            mcp,
        }
    }

    pub fn with_gate(mut self, gate: Option<&str>) -> Result<Self, InputError> {
        if let Some(name) = gate {
            self.overrides.dialect = Some(Dialect::find(name, Path::new(""))?.into());
        }
        Ok(self)
    }

    pub fn runner(&self, jobs: usize, stop: Arc<AtomicBool>) -> Result<Runner, InputError> {
        let runner = Runner::new(self.config.clone(), jobs, stop)?;
        if let (server @ [_, ..], folder) = (&self.mcp.0[..], &self.mcp.1) {
            runner.list_tools_of(server, folder)?;
        }
        Ok(runner)
    }
}

pub fn hide_secrets_of(config: &Config) {
    let is_file = |word: &&OsString| config.folder.join(word).is_file();
    let programs = config.command.iter().take(1).chain(config.command.iter().filter(is_file));
    programs.filter_map(|word| word.to_str()).for_each(show_from_now);
    config.tools.iter().map(Tool::name).chain(config.tool.as_deref()).for_each(show_from_now);
    hide_from_now(secrets(config).iter().map(|secret| secret.value.as_str()));
}

/// One word of a shell command, in which each secret is left for the shell to fill in.
fn without_secrets(word: &str, secrets: &[Secret]) -> String {
    let found = secrets.iter().find_map(|secret| Some((&secret.name, secret.around(word)?)));
    let Some((name, (before, after))) = found else { return quoted(hidden(word)) };
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let part =
        |part: &str| if part.is_empty() { String::new() } else { without_secrets(part, secrets) };
    format!("{}\"${}\"{}", part(before), if is_plain { name } else { UNNAMED }, part(after))
}

/// A value whose secret has no name of its own is left to the shell as a whole.
fn variable(name: &str, value: &str, secrets: &[Secret]) -> String {
    let word = format!("{name}={value}");
    let is_unnamed = secrets
        .iter()
        .find(|it| it.around(&word).is_some())
        .map_or(hidden(&word) != word, |it| it.name == UNNAMED);
    let whole = [Secret { name: name.into(), value: value.into() }];
    without_secrets(&word, if is_unnamed && !has_placeholder(value) { &whole } else { secrets })
}

/// The arguments of `failshut replay` that start this subject. It finds the settings by itself.
pub fn replay_arguments(args: &args::Launch, config: &Config) -> String {
    let mut words = Vec::new();
    words.extend(args.tool.iter().flat_map(|tool| ["--tool".into(), tool.clone()]));
    words.extend(args.durable.then(|| "--durable".into()));
    let sandbox = args.sandbox.map(|it| if it == Sandboxing::On { "on" } else { "off" });
    words.extend(sandbox.into_iter().flat_map(|it| ["--sandbox".into(), it.into()]));
    let limit = args.timeout.map(|limit| humantime::format_duration(limit).to_string());
    words.extend(limit.into_iter().flat_map(|limit| ["--timeout".into(), limit]));
    words.extend(
        args.config.iter().flat_map(|path| ["--config".into(), path.display().to_string()]),
    );
    words.extend((!args.command.is_empty()).then(|| "--".into()));
    words.extend(args.command.iter().map(|word| word.to_string_lossy().into()));
    let secrets = secrets(config);
    let variables =
        args.env.iter().map(|(name, value)| format!(" --env {}", variable(name, value, &secrets)));
    variables
        .chain(words.iter().map(|word| format!(" {}", without_secrets(word, &secrets))))
        .collect()
}
