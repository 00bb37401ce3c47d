//! Runs the commands that the manual shows, and holds the files that they write against the schemas.

use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};

use crate::build::{self, folder, root, succeed};
use crate::lint::files;
use crate::subjects::Table;

/// Whatever these run needs no second run here.
const RUN_ELSEWHERE: [&str; 2] = [".ci/run", ".github/workflows/nightly.yml"];

pub fn run() -> Result<ExitCode> {
    let failshut = build::failshut()?;
    let table = Table::read()?;
    let (python, gateways) = (table.prepare("python")?, table.prepare("gateways")?);
    let installed = [&python.path, &gateways.path].into_iter().flat_map(std::env::split_paths);
    let path =
        std::env::join_paths(failshut.parent().map(Path::to_owned).into_iter().chain(installed))?;
    let mut elsewhere = String::new();
    for file in RUN_ELSEWHERE {
        elsewhere += &fs::read_to_string(root().join(file))?;
    }
    let mut ran = 0;
    for page in files(&root().join("docs"), "md")?.into_iter().chain([root().join("README.md")]) {
        let mut place = fresh_place(&page)?;
        for line in commands(&fs::read_to_string(&page)?) {
            let (command, comment) = line.split_once(" # ").unwrap_or((line, ""));
            let mut command = command.trim();
            if let Some(inner) = command.strip_prefix("cd ") {
                place.push(inner);
                continue;
            }
            // `dist` tries every way to install.
            if ["cargo install ", "pip install "].iter().any(|start| command.starts_with(start)) {
                command = "cargo xtask dist";
            }
            if elsewhere.lines().any(|other| other.ends_with(&format!(" {command}"))) {
                continue;
            }
            let exit = comment.split_once("exits ").and_then(|(_, rest)| rest.get(..1));
            let mut shell = Command::new("sh");
            let output =
                shell.args(["-c", command]).current_dir(&place).env("PATH", &path).output()?;
            ensure!(
                output.status.code() == Some(exit.unwrap_or("0").parse()?),
                "{}: `{command}` ended with {}:\n{}",
                page.display(),
                output.status,
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
            );
            println!("ok     {command}");
            ran += 1;
        }
    }
    ensure!(ran > 0, "the manual shows no command");
    let mut formats = python.command("python");
    succeed(formats.arg(root().join("xtask/scripts/formats.py")).arg(root()).arg(folder("docs")))?;
    println!("docs: {ran} passed, 0 failed");
    Ok(ExitCode::SUCCESS)
}

fn commands(page: &str) -> impl Iterator<Item = &str> {
    let blocks = page.split("```sh\n").skip(1);
    let lines = blocks.flat_map(|block| block.lines().take_while(|line| *line != "```"));
    lines.filter(|line| !line.is_empty())
}

/// An empty folder in which the manual's paths mean what they do in the checkout.
fn fresh_place(page: &Path) -> Result<std::path::PathBuf> {
    let place = folder("docs").join(page.file_stem().context("a page has no name")?);
    if place.exists() {
        fs::remove_dir_all(&place)?;
    }
    fs::create_dir_all(&place)?;
    succeed(
        Command::new("ln")
            .arg("-s")
            .args(["scenarios", "harness"].map(|it| root().join(it)))
            .arg(&place),
    )?;
    // A copy, since `init` writes beside an example.
    succeed(Command::new("cp").arg("-R").arg(root().join("examples")).arg(&place))?;
    Ok(place)
}
