//! Formatters, linters and type checkers, for each language in the project.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::build::{cargo, on_tokio, root, succeed};
use crate::environments::Installed;
use crate::subjects::Table;

const SCRIPTS: [&str; 2] = ["harness/clients", "scenarios/subjects"];

pub fn run() -> Result<ExitCode> {
    let clippy = ["--all-targets", "--", "--deny", "warnings"];
    succeed(cargo().args(["fmt", "--all", "--check"]))?;
    succeed(cargo().args(["clippy", "--workspace"]).args(clippy))?;
    succeed(on_tokio().args(["clippy", "--package", "failshut-core"]).args(clippy))?;
    succeed(cargo().args(["fmt", "--check", "--manifest-path", "fuzz/Cargo.toml"]))?;
    succeed(on_tokio().args(["clippy", "--manifest-path", "fuzz/Cargo.toml"]).args(clippy))?;

    let table = Table::read()?;
    let python = table.prepare("python")?;
    succeed(tool(&python, "ruff").arg("check").args(SCRIPTS))?;
    succeed(tool(&python, "ruff").args(["format", "--check"]).args(SCRIPTS))?;
    // The type checkers read the copies, which lie beside the packages that they import.
    succeed(
        tool(&python, "mypy")
            .current_dir(&python.folder)
            .arg("--strict")
            .args(copies(&python, "py")?),
    )?;
    let node = table.prepare("node")?;
    succeed(tool(&node, "biome").arg("ci").args(SCRIPTS))?;
    let strict = [
        "--noEmit",
        "--allowJs",
        "--checkJs",
        "--strict",
        "--skipLibCheck",
        "--module",
        "nodenext",
        "--types",
        "node",
    ];
    succeed(tool(&node, "tsc").current_dir(&node.folder).args(strict).args(copies(&node, "mjs")?))?;
    succeed(tool(&node, "actionlint").args(workflows()?))?;
    Ok(ExitCode::SUCCESS)
}

fn tool(environment: &Installed, name: &str) -> Command {
    let mut command = Command::new(name);
    command.current_dir(root()).env("PATH", &environment.path);
    command
}

fn copies(environment: &Installed, extension: &str) -> Result<Vec<PathBuf>> {
    files(environment.folder.clone(), extension)
}

fn workflows() -> Result<Vec<PathBuf>> {
    let mut all = files(root().join(".github/workflows"), "yml")?;
    all.push(root().join("examples/ci/github-shards.yml"));
    Ok(all)
}

fn files(folder: PathBuf, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    Ok(paths)
}
