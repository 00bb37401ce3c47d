//! The npm package: the binary, the Node probes and the helper for tests.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::VERSION;
use super::trial::Machine;
use crate::build::{root, succeed};
use crate::subjects::Table;

const TEST_RUNNERS: [&str; 2] = ["vitest@5.1.2", "jest@30.5.2"];

pub fn build(out: &Path, binary: &Path) -> Result<PathBuf> {
    let (node, temporary) = (Table::read()?.prepare("node")?, TempDir::new()?);
    let package = temporary.path();
    let modules = ["harness/clients/failshut.mjs", "harness/clients/testing.cjs"];
    copy_to(package, &modules)?;
    copy_to(package, &["README.md", "LICENSE-MIT", "LICENSE-APACHE"])?;
    fs::copy(binary, package.join("failshut"))?;
    // TypeScript reads no JSDoc under `node_modules`.
    let declare =
        ["--declaration", "--emitDeclarationOnly", "failshut.mjs", "testing.cjs", "--outDir"];
    succeed(node.command("tsc").args(crate::lint::TSC).args(declare).arg(package))?;
    fs::write(package.join("package.json"), format!("{:#}\n", manifest()))?;
    let pack = ["pack", "--silent", "--pack-destination"];
    succeed(node.command("npm").current_dir(package).args(pack).arg(out))?;
    Ok(out.join(format!("failshut-{VERSION}.tgz")))
}

fn copy_to(folder: &Path, files: &[&str]) -> Result<()> {
    for file in files.iter().map(Path::new) {
        fs::copy(root().join(file), folder.join(file.file_name().unwrap_or_default()))?;
    }
    Ok(())
}

fn manifest() -> serde_json::Value {
    // So that npm refuses it on a machine that could not run the binary.
    let system = std::env::consts::OS.replace("macos", "darwin");
    let processor = std::env::consts::ARCH.replace("x86_64", "x64").replace("aarch64", "arm64");
    json!({
        "name": "failshut",
        "version": VERSION,
        "description": "Finds the fault under which an AI agent runs a tool that nobody allowed",
        "license": env!("CARGO_PKG_LICENSE"),
        "type": "module",
        "bin": {"failshut": "failshut"},
        "exports": {".": "./failshut.mjs", "./testing": "./testing.cjs"},
        "types": "./failshut.d.mts",
        "os": [system],
        "cpu": [processor],
    })
}

pub fn try_out(tarball: &Path) -> Result<()> {
    let (node, machine) = (Table::read()?.prepare("node")?, Machine::new("node_modules/.bin")?);
    fs::write(machine.path("package.json"), "{}")?;
    let install = ["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"];
    succeed(
        node.command("npm")
            .current_dir(machine.path(""))
            .args(install)
            .arg(tarball)
            .args(TEST_RUNNERS),
    )?;
    ensure!(machine.path("node_modules/failshut/failshut.d.mts").exists(), "the types are missing");
    machine.link("node", &node.folder.join("conda/bin/node"))?;
    machine.link_python()?;
    machine.try_each_command("madsim")?;

    let agent = fs::read_to_string(root().join("scenarios/subjects/basics/sound.mjs"))?;
    fs::write(machine.path("agent.mjs"), agent.replace("./failshut.mjs", "failshut"))?;
    machine.try_probes("node agent.mjs")?;
    let tests = ["harness/clients/tests/probes.test.mjs", "harness/clients/tests/helper.test.cjs"];
    let agents = ["scenarios/subjects/basics/sound.py", "scenarios/subjects/basics/careless.py"];
    copy_to(&machine.path(""), &[tests, agents].concat())?;
    let lines = ["node --test probes.test.mjs", "jest helper", "vitest run --globals helper"];
    lines.iter().try_for_each(|line| succeed(&mut machine.command(line)))
}
