//! What every install must be able to do, on a machine with no cargo and no compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::build::{report, root, succeed};

/// A folder outside the checkout, with programs of its own.
pub struct Machine {
    folder: TempDir,
    /// Its whole `PATH`.
    programs: PathBuf,
}

impl Machine {
    /// Its programs are those of `programs`, a path within its folder.
    pub fn new(programs: &str) -> Result<Self> {
        let folder = TempDir::new()?;
        Ok(Self { programs: folder.path().join(programs), folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn program(&self, name: &str) -> PathBuf {
        self.programs.join(name)
    }

    pub fn link(&self, name: &str, program: &Path) -> Result<()> {
        succeed(Command::new("ln").arg("-s").arg(program).arg(self.program(name)))
    }

    /// For a machine whose install brings no Python of its own.
    pub fn link_python(&self) -> Result<()> {
        let asked =
            Command::new("python3").args(["-c", "import sys; print(sys.executable)"]).output()?;
        self.link("python3", Path::new(String::from_utf8(asked.stdout)?.trim()))
    }

    /// A line for the shell.
    pub fn command(&self, line: &str) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).current_dir(&self.folder).env("PATH", &self.programs);
        shell
    }

    pub fn report(&self, line: &str, exit: i32) -> Result<serde_json::Value> {
        report(&mut self.command(line), &self.path("failshut-out"), exit)
    }

    pub fn try_each_command(&self, engine: &str) -> Result<()> {
        let simulated = self.report("failshut conformance relay signed --seeds 50", 0)?;
        ensure!(simulated["engine"] == engine, "it runs on {}", simulated["engine"]);
        for (log, exit) in [("intact", 0), ("edit_middle", 1)] {
            let from = root().join(format!("harness/cli/tests/receipts/tampered/{log}.jsonl"));
            fs::copy(from, self.path("log.jsonl"))?;
            self.report("failshut audit log.jsonl", exit)?;
        }
        self.try_readme()?;
        println!("ok     {} on {engine}", self.program("failshut").display());
        Ok(())
    }

    /// The README's first run finds its bug, in virtual time.
    fn try_readme(&self) -> Result<()> {
        let readme = fs::read_to_string(root().join("README.md"))?;
        let line = readme.lines().find(|line| line.starts_with("failshut run "));
        fs::copy(root().join("examples/support-agent/agent.py"), self.path("agent.py"))?;
        let found = self.report(line.context("the README runs no agent")?, 1)?;
        ensure!(found["clock"] == "virtual", "it ran on the {} clock", found["clock"]);
        let invariant = found["findings"][0]["invariant"].as_str().unwrap_or_default();
        ensure!(readme.contains(&format!("FAIL {invariant} ")), "the README shows no {invariant}");
        Ok(fs::remove_file(self.path("agent.py"))?)
    }

    /// `command` is an agent that reports its receipts through the installed helper.
    pub fn try_probes(&self, command: &str) -> Result<()> {
        let report = self.report(&format!("failshut run one-call --seeds 0 -- {command}"), 0)?;
        let held = report["invariants"]["effect-has-receipt"]["held"].as_u64();
        ensure!(held > Some(0), "`{command}` reported no receipt through the helper");
        println!("ok     the probes, under `{command}`");
        Ok(())
    }
}
