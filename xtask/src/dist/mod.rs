//! Builds each package into the build folder, and tries each install outside the checkout.

mod npm;
mod sources;
mod trial;
mod wheel;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::build::folder;

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Copy, PartialEq)]
enum Build {
    Release,
    /// Unoptimised, which takes a fraction of the time and packages the same files.
    Quick,
}

pub fn installs() -> Result<ExitCode> {
    packages(&emptied(folder("installs/packages"))?, Build::Quick)?;
    println!("installs: 2 passed, 0 failed");
    Ok(ExitCode::SUCCESS)
}

pub fn run() -> Result<ExitCode> {
    let out = emptied(folder("dist"))?;
    packages(&out, Build::Release)?;
    sources::by_git_url()?;
    sources::crates(&out)?;
    println!("dist: every install works, and the packages are in {}", out.display());
    Ok(ExitCode::SUCCESS)
}

/// The two that carry the binary.
fn packages(out: &Path, build: Build) -> Result<()> {
    let installed = wheel::try_out(&wheel::build(out, build)?)?;
    npm::try_out(&npm::build(out, &installed.program("failshut"))?)
}

fn emptied(folder: PathBuf) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}
