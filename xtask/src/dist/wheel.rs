//! The wheel: the binary, the Python probes and the pytest plugin.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Build;
use super::trial::Machine;
use crate::build::{cargo, folder, root, succeed, variables};
use crate::subjects::Table;

const PYTEST: &str = "pytest==9.2.0";
/// zig links against this older glibc, whatever the builder has, and maturin checks the result.
const PORTABLE: [&str; 3] = ["--zig", "--compatibility", "manylinux_2_28"];

pub fn build(out: &Path, build: Build) -> Result<PathBuf> {
    let mut maturin = Table::read()?.prepare("packaging")?.command("maturin");
    maturin
        .current_dir(root())
        .envs(variables(&cargo()))
        .env("CARGO_TARGET_DIR", folder("installs"));
    maturin.args(["build", "--release", "--quiet", "--out"]).arg(out);
    if cfg!(target_os = "linux") {
        maturin.args(PORTABLE);
    }
    if build == Build::Quick {
        maturin.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0");
    }
    succeed(&mut maturin)?;
    Ok(out.read_dir()?.next().context("maturin built no wheel")??.path())
}

/// A machine with an empty virtual environment.
pub fn with_python() -> Result<Machine> {
    let machine = Machine::new("venv/bin")?;
    succeed(Command::new("python3").args(["-m", "venv"]).arg(machine.path("venv")))?;
    Ok(machine)
}

pub fn try_out(wheel: &Path) -> Result<Machine> {
    let machine = with_python()?;
    fs::create_dir(machine.path("wheels"))?;
    fs::copy(wheel, machine.path("wheels").join(wheel.file_name().unwrap_or_default()))?;
    let workflow = fs::read_to_string(root().join("harness/cli/templates/workflow.yml"))?;
    // The step that changes the system's settings has a name first, and so is left out.
    let mut steps = workflow.lines().filter_map(|line| line.trim().strip_prefix("- run: "));
    let install = steps.next().context("the workflow of `init` has no steps")?;
    succeed(machine.command(install).env("FAILSHUT_WHEELS", "wheels"))?;
    machine.try_each_command("madsim")?;
    succeed(&mut machine.command("failshut init"))?;
    steps.try_for_each(|step| succeed(&mut machine.command(step)))?;

    // Alone in its folder, so the helper that it imports is the installed one.
    fs::copy(root().join("scenarios/subjects/basics/hook_loop.py"), machine.path("hooks.py"))?;
    machine.try_probes("python hooks.py --sound")?;
    try_plugin(&machine)?;
    Ok(machine)
}

fn try_plugin(machine: &Machine) -> Result<()> {
    succeed(&mut machine.command(&format!("pip install --quiet {PYTEST}")))?;
    let mut pytest = machine.command(r#"pytest --quiet -p pytester -p no:cacheprovider "$0""#);
    let status = pytest.arg(root().join("harness/clients/tests")).status()?;
    ensure!(status.success(), "the tests of the pytest plugin ended with {status}");
    Ok(())
}
