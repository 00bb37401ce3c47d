//! Builds `failshut` optimised and on madsim, whatever the caller's flags.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// Where tasks keep what they install.
pub fn folder(name: &str) -> PathBuf {
    env::var_os("CARGO_TARGET_DIR")
        .map_or(root().join("target"), |folder| root().join(folder))
        .join(name)
}

/// Cargo, with `--cfg madsim` added to the flags. A `RUSTFLAGS` variable would otherwise replace
/// those of `.cargo/config.toml`, and the build would quietly fall back to the other engine.
pub fn cargo() -> Command {
    let plain = env::var("RUSTFLAGS").unwrap_or_default();
    let encoded = env::var("CARGO_ENCODED_RUSTFLAGS");
    let mut flags: Vec<&str> = match &encoded {
        Ok(encoded) => encoded.split('\x1f').filter(|flag| !flag.is_empty()).collect(),
        Err(_) => plain.split_whitespace().collect(),
    };
    flags.extend(["--cfg", "madsim"]);
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(root()).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    cargo
}

/// Cargo with no flags, as a plain install or dependency has, in a build folder of its own.
pub fn on_tokio() -> Command {
    let mut cargo = cargo();
    cargo
        .env("CARGO_ENCODED_RUSTFLAGS", "")
        .env("CARGO_ENCODED_RUSTDOCFLAGS", "")
        .env("CARGO_TARGET_DIR", folder("tokio"));
    cargo
}

/// The variables that `cargo` was given, for a program that will start cargo itself.
pub fn variables(cargo: &Command) -> impl Iterator<Item = (&OsStr, &OsStr)> {
    cargo.get_envs().filter_map(|(name, value)| Some((name, value?)))
}

pub fn git_url() -> String {
    format!("file://{}", root().display())
}

/// A `PATH` on which cargo finds this version of a subcommand, which is installed if need be.
pub fn install(name: &str, version: &str) -> Result<OsString> {
    let own = folder("tools");
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([own.join("bin")].into_iter().chain(env::split_paths(&inherited)))?;
    let asked = cargo()
        .env("PATH", &path)
        .args([name.trim_start_matches("cargo-"), "--version"])
        .output()?;
    if !String::from_utf8_lossy(&asked.stdout).contains(version) {
        succeed(
            on_tokio()
                // These only drive cargo, so optimising them would cost more than it saves.
                .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0")
                .args(["install", "--locked", &format!("{name}@{version}"), "--root"])
                .arg(own),
        )?;
    }
    Ok(path)
}

/// The path of the built binary. `XTASK_FAILSHUT` names one to take instead, which saves a build.
pub fn failshut() -> Result<PathBuf> {
    match env::var_os("XTASK_FAILSHUT") {
        Some(given) => Ok(std::path::absolute(given)?),
        None => executable(&["--profile", "sim", "--package", "failshut"]),
    }
}

/// The path of the one program that `cargo build` makes with these arguments.
pub fn executable(arguments: &[&str]) -> Result<PathBuf> {
    let mut cargo = cargo();
    cargo.args(["build", "--message-format", "json-render-diagnostics"]).args(arguments);
    let output = cargo.stderr(Stdio::inherit()).output().context("cannot start cargo")?;
    ensure!(output.status.success(), "failshut does not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
    let binaries = messages
        .map_while(Result::ok)
        .filter_map(|message| message["executable"].as_str().map(PathBuf::from));
    binaries.last().context("cargo named no binary")
}

/// Runs `failshut` in this process's place, so that signals and the exit code are its own.
pub fn hand_over(arguments: &[OsString]) -> Result<ExitCode> {
    let mut command = Command::new(failshut()?);
    command.args(arguments).env("FAILSHUT_INVOKED_AS", "cargo xtask");
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    #[cfg(not(unix))]
    Ok(ExitCode::from(command.status()?.code().unwrap_or(4) as u8))
}

/// Runs a command that must succeed.
pub fn succeed(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {}", command.get_program().display()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command of failshut's that must exit with `exit`, and gives the report that it left in `out`.
pub fn report(command: &mut Command, out: &Path, exit: i32) -> Result<Value> {
    let Output { status, stdout, stderr } = command.output()?;
    let said = String::from_utf8_lossy(&stdout) + String::from_utf8_lossy(&stderr);
    ensure!(status.code() == Some(exit), "{command:?} ended with {status}:\n{said}");
    Ok(serde_json::from_slice(&std::fs::read(out.join("report.json"))?)?)
}
