//! The installs that build from source. Those by git URL get the last commit.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::trial::Machine;
use super::{VERSION, wheel};
use crate::build::{folder, git_url, on_tokio, succeed};

const LIBRARIES: [&str; 5] = [
    "failshut-scenarios",
    "failshut-kernel",
    "failshut-core",
    "failshut-live",
    "failshut-reference",
];

pub fn by_git_url() -> Result<()> {
    let machine = wheel::with_python()?;
    let mut pip = Command::new(machine.program("pip"));
    pip.args(["install", "--quiet", "--no-cache-dir", &format!("git+{}", git_url())]);
    // No flags are given, so that the engine is what the repository's own settings choose.
    pip.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    succeed(pip.current_dir(machine.path("")).env("CARGO_TARGET_DIR", folder("")))?;
    machine.try_each_command("madsim")?;
    install(&Machine::new("bin")?, &["--git", &git_url(), "failshut"])
}

pub fn crates(out: &Path) -> Result<()> {
    let (machine, mut package) = (Machine::new("bin")?, on_tokio());
    // Installing them, below, is the verification.
    package.args(["package", "--no-verify", "--allow-dirty"]);
    let crates = || LIBRARIES.into_iter().chain(["failshut"]);
    succeed(package.args(crates().flat_map(|name| ["--package", name])))?;
    for name in crates().map(|name| format!("{name}-{VERSION}.crate")) {
        fs::copy(folder("tokio/package").join(&name), out.join(&name))?;
        succeed(Command::new("tar").arg("-xmf").arg(out.join(name)).current_dir(machine.path("")))?;
    }
    let patch = |name| format!("--config=patch.crates-io.{name}.path='{name}-{VERSION}'");
    let (path, patches) = (format!("--path=failshut-{VERSION}"), LIBRARIES.map(patch));
    let source: Vec<&str> = patches.iter().chain([&path]).map(String::as_str).collect();
    install(&machine, &source)
}

fn install(machine: &Machine, source: &[&str]) -> Result<()> {
    succeed(
        on_tokio().current_dir(machine.path("")).args(["install", "--root", "."]).args(source),
    )?;
    machine.link_python()?;
    machine.try_each_command("tokio")
}
