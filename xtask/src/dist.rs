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
const CRATES: [&str; 3] = ["failshut-core", "failshut-reference", "failshut"];
const MATURIN: &str = "maturin==1.16.0";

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
    pip(&place("pip-git")?, format!("git+{}", git_url()).as_ref())?;
    install(&place("cargo-git")?, &["--git", &git_url(), "failshut"])?;
    crates(&place("crates")?, &out)?;
    println!("dist: every install works, and the packages are in {}", out.display());
    Ok(ExitCode::SUCCESS)
}

fn crates(place: &Path, out: &Path) -> Result<()> {
    let mut package = on_tokio();
    // Installing them, below, is the verification.
    package.args(["package", "--no-verify", "--allow-dirty"]);
    succeed(package.args(CRATES.iter().flat_map(|name| ["--package", name])))?;
    for name in CRATES.map(|name| format!("{name}-{VERSION}.crate")) {
        fs::copy(folder("tokio/package").join(&name), out.join(&name))?;
        succeed(Command::new("tar").arg("-xmf").arg(out.join(name)).current_dir(place))?;
    }
    let patch = |name| format!("--config=patch.crates-io.{name}.path='{name}-{VERSION}'");
    install(place, &[&format!("--path=failshut-{VERSION}"), &patch(CRATES[0]), &patch(CRATES[1])])
}

fn install(place: &Path, source: &[&str]) -> Result<()> {
    succeed(on_tokio().current_dir(place).args(["install", "--root", "."]).args(source))?;
    try_out(&place.join("bin/failshut"), "tokio")
}

fn wheel(place: &Path, out: &Path) -> Result<PathBuf> {
    let tools = venv(place, "tools", MATURIN.as_ref())?;
    let mut maturin = Command::new(tools.join("maturin"));
    maturin.current_dir(root()).envs(crate::build::variables(&cargo()));
    succeed(maturin.args(["build", "--release", "--out"]).arg(out))?;
    let wheel = out.read_dir()?.next().context("maturin built no wheel")??.path();
    pip(place, wheel.as_ref())
}

fn pip(place: &Path, what: &OsStr) -> Result<PathBuf> {
    let programs = venv(place, "venv", what)?;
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
fn venv(place: &Path, name: &str, what: &OsStr) -> Result<PathBuf> {
    succeed(Command::new("python3").args(["-m", "venv"]).arg(place.join(name)))?;
    let programs = place.join(name).join("bin");
    let mut pip = Command::new(programs.join("pip"));
    pip.args(["install", "--quiet", "--no-cache-dir"]).arg(what).current_dir(place);
    // No flags are given, so that the engine is what the repository's own settings choose.
    pip.env("CARGO_TARGET_DIR", folder("")).env_remove("RUSTFLAGS");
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
    let simulated = report(&mut command("conformance --seeds 500"), &out, 0)?;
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
