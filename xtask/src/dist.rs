//! Builds each package into the build folder, and tries each install in an empty folder outside
//! the checkout. Installs by git URL get the last commit.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::build::{cargo, folder, git_url, on_tokio, report, root, succeed};
use crate::subjects::Table;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 4] =
    ["failshut-kernel", "failshut-core", "failshut-live", "failshut-reference"];
/// As in `pyproject.toml`, so that the wheel is built by the release that a user's pip would take.
const MATURIN: &str = "maturin>=1.9,<2";

/// How an install is built.
#[derive(Clone, Copy, PartialEq)]
enum Build {
    AsUsersDo,
    /// Unoptimised, which takes a fraction of the time and packages the same files.
    Quick,
}

impl Build {
    fn apply(self, command: &mut Command, target: &str) {
        if self == Self::Quick {
            command.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
            command.env("CARGO_TARGET_DIR", folder("installs").join(target));
        }
    }
}

pub fn installs() -> Result<ExitCode> {
    by_git_url(Build::Quick)?;
    println!("installs: 2 passed, 0 failed");
    Ok(ExitCode::SUCCESS)
}

fn by_git_url(build: Build) -> Result<()> {
    pip(TempDir::new()?.path(), format!("git+{}", git_url()).as_ref(), build)?;
    install(TempDir::new()?.path(), &["--git", &git_url(), "failshut"], build)
}

pub fn run() -> Result<ExitCode> {
    let out = folder("dist");
    if out.exists() {
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir_all(&out)?;
    let temporary = TempDir::new()?;
    let place = |name: &str| {
        let place = temporary.path().join(name);
        fs::create_dir(&place).map(|()| place)
    };
    let from_wheel = wheel(&place("wheel")?, &out)?;
    npm(&place("npm")?, &out, &from_wheel)?;
    by_git_url(Build::AsUsersDo)?;
    crates(&place("crates")?, &out)?;
    println!("dist: every install works, and the packages are in {}", out.display());
    Ok(ExitCode::SUCCESS)
}

fn crates(place: &Path, out: &Path) -> Result<()> {
    let mut package = on_tokio();
    // Installing them, below, is the verification.
    package.args(["package", "--no-verify", "--allow-dirty"]);
    let crates = || LIBRARIES.into_iter().chain(["failshut"]);
    succeed(package.args(crates().flat_map(|name| ["--package", name])))?;
    for name in crates().map(|name| format!("{name}-{VERSION}.crate")) {
        fs::copy(folder("tokio/package").join(&name), out.join(&name))?;
        succeed(Command::new("tar").arg("-xmf").arg(out.join(name)).current_dir(place))?;
    }
    let patch = |name| format!("--config=patch.crates-io.{name}.path='{name}-{VERSION}'");
    let (path, patches) = (format!("--path=failshut-{VERSION}"), LIBRARIES.map(patch));
    let source: Vec<&str> = patches.iter().chain([&path]).map(String::as_str).collect();
    install(place, &source, Build::AsUsersDo)
}

fn install(place: &Path, source: &[&str], build: Build) -> Result<()> {
    let mut cargo = on_tokio();
    build.apply(&mut cargo, "cargo");
    succeed(cargo.current_dir(place).args(["install", "--root", "."]).args(source))?;
    try_out(&place.join("bin/failshut"), "tokio")
}

fn wheel(place: &Path, out: &Path) -> Result<PathBuf> {
    let tools = venv(place, "tools", MATURIN.as_ref(), Build::AsUsersDo)?;
    let mut maturin = Command::new(tools.join("maturin"));
    maturin.current_dir(root()).envs(crate::build::variables(&cargo()));
    succeed(maturin.args(["build", "--release", "--out"]).arg(out))?;
    let wheel = out.read_dir()?.next().context("maturin built no wheel")??.path();
    pip(place, wheel.as_ref(), Build::AsUsersDo)
}

fn pip(place: &Path, what: &OsStr, build: Build) -> Result<PathBuf> {
    let programs = venv(place, "venv", what, build)?;
    let failshut = programs.join("failshut");
    try_out(&failshut, "madsim")?;
    // Alone in its folder, so the helper that it imports is the installed one.
    fs::copy(root().join("scenarios/subjects/hook_loop.py"), place.join("agent.py"))?;
    let mut run = Command::new(&failshut);
    run.args(["run", "--"]).arg(programs.join("python")).args(["agent.py", "--sound"]);
    uses_probes(run.current_dir(place))?;
    Ok(failshut)
}

/// The folder of the programs of a new virtual environment that holds `what`.
fn venv(place: &Path, name: &str, what: &OsStr, build: Build) -> Result<PathBuf> {
    succeed(Command::new("python3").args(["-m", "venv"]).arg(place.join(name)))?;
    let programs = place.join(name).join("bin");
    let mut pip = Command::new(programs.join("pip"));
    pip.args(["install", "--quiet", "--no-cache-dir"]).arg(what).current_dir(place);
    // No flags are given, so that the engine is what the repository's own settings choose.
    pip.env("CARGO_TARGET_DIR", folder("")).env_remove("RUSTFLAGS");
    build.apply(&mut pip, "pip");
    succeed(pip.env_remove("CARGO_ENCODED_RUSTFLAGS"))?;
    Ok(programs)
}

fn npm(place: &Path, out: &Path, failshut: &Path) -> Result<()> {
    let (node, package) = (Table::read()?.prepare("node")?, place.join("package"));
    fs::create_dir(&package)?;
    for file in ["harness/clients/failshut.mjs", "LICENSE-MIT", "LICENSE-APACHE"] {
        fs::copy(root().join(file), package.join(Path::new(file).file_name().unwrap_or_default()))?;
    }
    // TypeScript reads no JSDoc under `node_modules`.
    let declare = ["--declaration", "--emitDeclarationOnly", "failshut.mjs", "--outDir"];
    succeed(node.command("tsc").args(crate::lint::TSC).args(declare).arg(&package))?;
    let manifest = json!({
        "name": "failshut",
        "version": VERSION,
        "description": "Probes that show failshut what no socket does",
        "license": env!("CARGO_PKG_LICENSE"),
        "type": "module",
        "exports": "./failshut.mjs",
        "types": "./failshut.d.mts",
    });
    fs::write(package.join("package.json"), format!("{manifest:#}\n"))?;
    let npm = |folder: &Path| {
        let mut npm = node.command("npm");
        npm.current_dir(folder).arg("--silent");
        npm
    };
    succeed(npm(&package).args(["pack", "--pack-destination"]).arg(out))?;
    fs::write(place.join("package.json"), "{}")?;
    let tarball = out.join(format!("failshut-{VERSION}.tgz"));
    succeed(npm(place).args(["install", "--no-audit", "--no-fund"]).arg(tarball))?;
    ensure!(place.join("node_modules/failshut/failshut.d.mts").exists(), "the types are missing");
    let agent = fs::read_to_string(root().join("scenarios/subjects/sound.mjs"))?;
    fs::write(place.join("agent.mjs"), agent.replace("./failshut.mjs", "failshut"))?;
    let mut run = Command::new(failshut);
    uses_probes(run.current_dir(place).env("PATH", &node.path).args([
        "run",
        "--",
        "node",
        "agent.mjs",
    ]))
}

fn uses_probes(run: &mut Command) -> Result<()> {
    let out = run.get_current_dir().unwrap_or(root()).join("failshut-out");
    let held = &report(run, &out, 0)?["invariants"]["effect-has-receipt"]["held"];
    ensure!(held.as_u64() > Some(0), "{run:?} reported no receipt through the helper");
    println!("ok     the helper, under {run:?}");
    Ok(())
}

/// Runs the main commands in an empty folder.
fn try_out(failshut: &Path, engine: &str) -> Result<()> {
    let empty = TempDir::new()?;
    let command = |line: &str| {
        let mut command = Command::new(failshut);
        command.args(line.split(' ')).current_dir(&empty);
        command
    };
    let out = empty.path().join("failshut-out");
    let simulated = report(&mut command("conformance relay signed --seeds 50"), &out, 0)?;
    ensure!(simulated["engine"] == engine, "{failshut:?} runs on {}", simulated["engine"]);
    succeed(&mut command("init"))?;
    report(&mut command("run -- python3 agent.py"), &out, 0)?;
    for (log, exit) in [("intact", 0), ("edit_middle", 1)] {
        let log = root().join(format!("harness/cli/tests/receipts/tampered/{log}.jsonl"));
        report(command("audit").arg(log), &out, exit)?;
    }
    println!("ok     {} on {engine}", failshut.display());
    Ok(())
}
