//! Installs pinned packages into the build folder, once.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::build::{folder, succeed};

const PROGRAMS: [&str; 4] = ["venv/bin", "conda/bin", "conda/sbin", "node_modules/.bin"];

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Environment {
    pip: Vec<String>,
    npm: Vec<String>,
    /// Programs from conda-forge.
    conda: Vec<String>,
}

pub struct Installed {
    pub folder: PathBuf,
    /// A `PATH` with the environment's programs first.
    pub path: OsString,
}

impl Installed {
    pub fn own_programs(&self) -> [PathBuf; 4] {
        PROGRAMS.map(|programs| self.folder.join(programs))
    }

    /// One of the environment's programs, to be run in its folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("PATH", &self.path);
        command
    }
}

impl Environment {
    pub fn install(&self, name: &str) -> Result<Installed> {
        let folder = folder("environments").join(name);
        let own = PROGRAMS.map(|programs| folder.join(programs));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited)))?;
        // Written last, so that an install which was cut short is done again. It holds the folder,
        // since a virtual environment cannot be moved.
        let (stamp, wanted) = (folder.join("installed"), format!("{self:?} in {folder:?}"));
        let installed = Installed { folder: folder.clone(), path };
        if fs::read_to_string(&stamp).is_ok_and(|stamp| stamp == wanted) {
            return Ok(installed);
        }
        eprintln!("installing {name}");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        let program = |name: &str| installed.command(name);
        if !self.conda.is_empty() {
            let create = [
                "create",
                "--quiet",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ];
            succeed(program("micromamba").args(create).arg(folder.join("conda")).args(&self.conda))
                .with_context(|| {
                    format!("{name} needs micromamba, to install {}", self.conda.join(", "))
                })?;
        }
        if !self.pip.is_empty() {
            succeed(program("python3").args(["-m", "venv", "venv"]))?;
            succeed(program("python3").args(["-m", "pip", "install", "--quiet"]).args(&self.pip))?;
        }
        if !self.npm.is_empty() {
            fs::write(folder.join("package.json"), "{}")?;
            succeed(
                program("npm")
                    .args(["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts"])
                    .args(&self.npm),
            )?;
        }
        fs::write(stamp, wanted)?;
        Ok(installed)
    }
}
