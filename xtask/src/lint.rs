//! Formatters, linters and type checkers, for each language in the project.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::build::{cargo, on_tokio, root, succeed};
use crate::subjects::Table;

const SCRIPTS: [&str; 3] = ["harness/clients", "scenarios/subjects", "xtask/scripts"];
const EXAMPLE: &str = "examples";
const ZYGOTE: &str = "harness/live/zygote/failshut_zygote";
const NODE_ZYGOTE: &str = "harness/live/zygote/node";
const WATCHERS: &str = "harness/live/watchers";
const PACKAGE: &str = "harness/clients/failshut";
const TEST_AGENTS: &str = "harness/cli/tests/agents";
const ON_VENDORS: [&str; 2] = ["apis.py", "providers.py"];
const ON_DBOS: &str = "dbos_agent.py";
/// Each is for the frameworks of several environments.
const ON_FRAMEWORKS: [&str; 3] = ["frameworks.py", "frameworks.mjs", "callbacks.py"];
const C_FOLDERS: [&str; 2] = ["harness/live/preload", TEST_AGENTS];
pub const TSC: [&str; 8] = [
    "--allowJs",
    "--checkJs",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--types",
    "node",
];

pub fn run() -> Result<ExitCode> {
    crate::layout::check()?;
    let clippy = ["--all-targets", "--", "--deny", "warnings"];
    succeed(cargo().args(["fmt", "--all", "--check"]))?;
    succeed(cargo().args(["clippy", "--workspace"]).args(clippy))?;
    succeed(on_tokio().args(["clippy", "--package", "failshut-core"]).args(clippy))?;
    succeed(cargo().args(["fmt", "--check", "--manifest-path", "fuzz/Cargo.toml"]))?;
    let mut fuzz = on_tokio();
    // Nothing is linked, so libFuzzer need not be built. With the workspace's profile, checks are shared.
    fuzz.env("CUSTOM_LIBFUZZER_PATH", "unused/libfuzzer.a")
        .env("CARGO_PROFILE_DEV_OPT_LEVEL", "1")
        .env("CARGO_PROFILE_DEV_DEBUG", "false");
    succeed(fuzz.args(["clippy", "--manifest-path", "fuzz/Cargo.toml"]).args(clippy))?;

    lint_c()?;

    let table = Table::read()?;
    let python = table.prepare("python")?;
    for task in [&["check"][..], &["format", "--check"]] {
        let mut ruff = python.command("ruff");
        succeed(ruff.current_dir(root()).args(task).args(SCRIPTS).args([
            ZYGOTE,
            WATCHERS,
            EXAMPLE,
            TEST_AGENTS,
        ]))?;
    }
    succeed(
        python
            .command("mypy")
            .arg("--strict")
            .args([ZYGOTE, WATCHERS, EXAMPLE].map(|it| root().join(it))),
    )?;
    succeed(python.command("mypy").current_dir(root()).args(["--strict", PACKAGE]))?;
    // The type checkers read the copies, which lie beside the packages that they import.
    let mut programs = files(&python.folder, "py")?;
    let apart = [&ON_VENDORS[..], &ON_FRAMEWORKS, &[ON_DBOS]].concat();
    programs.retain(|path| !apart.iter().any(|name| path.ends_with(name)));
    succeed(python.command("mypy").arg("--strict").args(programs))?;
    succeed(table.prepare("dbos")?.command("mypy").args(["--strict", ON_DBOS]))?;
    // Some of these packages have no types.
    let leniently = ["--strict", "--ignore-missing-imports", "--allow-untyped-calls"];
    succeed(table.prepare("vendors")?.command("mypy").args(leniently).args(ON_VENDORS))?;
    succeed(
        python
            .command("mypy")
            .args(leniently)
            .args(ON_FRAMEWORKS.iter().filter(|it| it.ends_with(".py"))),
    )?;
    let node = table.prepare("node")?;
    succeed(node.command("biome").current_dir(root()).arg("ci").args(SCRIPTS).args([
        WATCHERS,
        NODE_ZYGOTE,
        TEST_AGENTS,
    ]))?;
    let mut programs = files(&node.folder, "mjs")?;
    programs.retain(|path| !path.ends_with(ON_FRAMEWORKS[1]));
    programs.push(node.folder.join("testing.cjs"));
    programs.push(root().join(WATCHERS).join("watcher.cjs"));
    programs.extend(files(&root().join(NODE_ZYGOTE), "mjs")?);
    succeed(node.command("tsc").arg("--noEmit").args(TSC).args(programs))?;
    succeed(table.prepare("ai")?.command("tsc").arg("--noEmit").args(TSC).arg(ON_FRAMEWORKS[1]))?;
    for folder in [".github/workflows", "examples/ci", "harness/cli/templates"] {
        succeed(node.command("actionlint").args(files(&root().join(folder), "yml")?))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn lint_c() -> Result<()> {
    for folder in C_FOLDERS {
        for source in files(&root().join(folder), "c")? {
            let mut compiler = Command::new("cc");
            // Some warnings come only from the optimiser.
            compiler.args(["-std=gnu11", "-O2", "-Wall", "-Wextra", "-Wshadow", "-Werror"]);
            succeed(compiler.args(["-c", "-o", "/dev/null"]).arg(source))?;
        }
    }
    Ok(())
}

pub fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths =
        folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}
