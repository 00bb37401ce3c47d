//! From the command line to a live subject, and back to the words that replay its findings.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use failshut_core::InputError;
use failshut_kernel::dialect::Dialect;
use failshut_kernel::library::Overrides;
use failshut_kernel::report::Sandboxing;
use failshut_kernel::secrets::{hidden, hide_from_now};
use failshut_live::{Launch, Secret, Supervisor, secrets, secrets_in_command};

use crate::args;
use crate::output::quoted;
use crate::settings::Settings;

/// The settings, with the flags laid over them.
pub struct Setup {
    pub launch: Launch,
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
        let args::Launch { env, tool, clock, start, timeout, command, durable, sandbox, config: _ } =
            args.clone();
        let Settings { mut launch, dialect, posture, mcp } = settings;
        let mcp = (mcp, launch.folder.clone());
        launch.is_durable |= durable;
        launch.has_templates = launch.is_durable || launch.service.is_some() || command.is_empty();
        if !command.is_empty() {
            (launch.command, launch.folder) = (command, PathBuf::new());
        }
        launch.env.retain(|(name, _)| env.iter().all(|(given, _)| given != name));
        launch.env.extend(env);
        hide_secrets_of(&launch);
        hide_from_now(secrets_in_command(&mcp.0).iter().map(|secret| secret.value.as_str()));
        launch.tool = tool;
        launch.sandbox.is_off = sandbox.map_or(launch.sandbox.is_off, |it| it == Sandboxing::Off);
        launch.clock = clock.or(launch.clock);
        launch.start = start.or(launch.start);
        launch.timeout = timeout.or(launch.timeout);
        let declared = launch.tools.iter().map(|tool| tool.declared.clone()).collect();
        Self {
            launch,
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

    pub fn supervisor(&self, jobs: usize, stop: Arc<AtomicBool>) -> Result<Supervisor, InputError> {
        let supervisor = Supervisor::new(self.launch.clone(), jobs, stop)?;
        if let (server @ [_, ..], folder) = (&self.mcp.0[..], &self.mcp.1) {
            supervisor.list_tools_of(server, folder)?;
        }
        Ok(supervisor)
    }
}

pub fn hide_secrets_of(launch: &Launch) {
    hide_from_now(secrets(launch).iter().map(|secret| secret.value.as_str()));
}

/// One word of a shell command, in which each secret is left for the shell to fill in.
fn without_secrets(word: &str, secrets: &[Secret]) -> String {
    let found = secrets.iter().find_map(|secret| Some((&secret.name, secret.around(word)?)));
    let Some((name, (before, after))) = found else { return quoted(hidden(word)) };
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let part =
        |part: &str| if part.is_empty() { String::new() } else { without_secrets(part, secrets) };
    format!("{}\"${}\"{}", part(before), if is_plain { name } else { "SECRET" }, part(after))
}

/// The arguments of `failshut replay` that start this subject. It finds the settings by itself.
pub fn replay_arguments(args: &args::Launch, launch: &Launch) -> String {
    let mut words = Vec::new();
    for (name, template) in &args.env {
        words.extend(["--env".into(), format!("{name}={template}")]);
    }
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
    let secrets = secrets(launch);
    words.iter().map(|word| format!(" {}", without_secrets(word, &secrets))).collect()
}
