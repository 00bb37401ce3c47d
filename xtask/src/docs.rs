//! Runs the commands and files that the manual shows, and holds what they write against the schemas.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};

use anyhow::{Context, Result, bail, ensure};

use crate::build::{self, folder, root, succeed};
use crate::lint::files;
use crate::subjects::Table;

/// Whatever these run needs no second run here.
const RUN_ELSEWHERE: [&str; 2] = [".ci/run", ".github/workflows/nightly.yml"];
/// `cargo xtask dist` tries every way to install.
const INSTALLS: [&str; 3] = ["cargo install ", "pip install ", "npm install "];

const SARIF_SCHEMA: &str = "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json";

/// A reader who follows one page from top to bottom.
struct Reader<'a> {
    place: PathBuf,
    path: &'a OsString,
    elsewhere: &'a str,
    /// The TOML files that were written and that no command has read yet.
    unread: Vec<PathBuf>,
    /// What the last command printed.
    said: String,
    commands: usize,
}

pub fn run() -> Result<ExitCode> {
    let table = Table::read()?;
    let mut programs = Vec::from_iter(build::failshut()?.parent().map(Path::to_owned));
    for name in ["python", "node", "gateways"] {
        programs.extend(table.prepare(name)?.own_programs());
    }
    programs.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    let path = std::env::join_paths(programs)?;
    let elsewhere = RUN_ELSEWHERE.iter().map(|file| fs::read_to_string(root().join(file)));
    let elsewhere = elsewhere.collect::<Result<String, _>>()?;

    // A page that is gone may have left reports there.
    if folder("docs").exists() {
        fs::remove_dir_all(folder("docs"))?;
    }
    let mut ran = 0;
    for page in files(&root().join("docs"), "md")?.into_iter().chain([root().join("README.md")]) {
        let place = fresh_place(&page)?;
        let reader = Reader {
            place,
            path: &path,
            elsewhere: &elsewhere,
            unread: Vec::new(),
            said: String::new(),
            commands: 0,
        };
        ran += reader.follow(&fs::read_to_string(&page)?).context(page.display().to_string())?;
    }
    ensure!(ran > 0, "the manual shows no command");
    let mut formats = table.prepare("python")?.command("python");
    formats.arg(root().join("xtask/scripts/formats.py")).arg(root()).arg(folder("docs"));
    succeed(formats.arg(table.prepare("sarif")?.folder.join(SARIF_SCHEMA)))?;
    println!("docs: {ran} passed, 0 failed");
    Ok(ExitCode::SUCCESS)
}

impl Reader<'_> {
    /// How many commands it ran.
    fn follow(mut self, page: &str) -> Result<usize> {
        for block in page.split("\n```").skip(1).step_by(2) {
            let (opening, text) = block.split_once('\n').unwrap_or_default();
            match opening.split_once(' ').unwrap_or((opening, "")) {
                ("sh", _) => text.lines().try_for_each(|line| self.type_in(line))?,
                ("toml" | "diff", "") => bail!("this block names no file:\n{text}"),
                ("output", _) => self.recognise(text)?,
                ("diff", name) => self.edit(name, text)?,
                (_, "") => {}
                (kind, name) => self.write(name, text, kind == "toml")?,
            }
        }
        ensure!(self.unread.is_empty(), "no command reads {:?}", self.unread);
        Ok(self.commands)
    }

    fn write(&mut self, name: &str, text: &str, must_be_read: bool) -> Result<()> {
        let file = self.place.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&self.place))?;
        fs::write(&file, format!("{text}\n"))?;
        self.unread.extend(must_be_read.then_some(file));
        Ok(())
    }

    fn edit(&self, name: &str, diff: &str) -> Result<()> {
        let without = |sign: char| -> String {
            let lines = diff.lines().filter(|line| !line.starts_with(sign));
            lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
        };
        let (file, before) = (self.place.join(name), without('+'));
        let text = fs::read_to_string(&file)?;
        ensure!(text.contains(&before), "{name} does not have these lines:\n{before}");
        Ok(fs::write(file, text.replace(&before, &without('-')))?)
    }

    /// A page may leave out lines, and cut one with `…`.
    fn recognise(&self, shown: &str) -> Result<()> {
        for line in shown.lines().map(|line| line.trim_end_matches('…')) {
            ensure!(self.said.contains(line), "nothing printed `{line}`:\n{}", self.said);
        }
        Ok(())
    }

    fn type_in(&mut self, line: &str) -> Result<()> {
        let (command, comment) = line.split_once(" # ").unwrap_or((line, ""));
        let command = command.trim();
        if let Some(inner) = command.strip_prefix("cd ") {
            self.place.push(inner);
        } else if !command.is_empty() && !self.is_run_elsewhere(command) {
            let exit = comment.split_once("exits ").and_then(|(_, rest)| rest.get(..1));
            self.check(command, exit.unwrap_or("0").parse()?)?;
        }
        Ok(())
    }

    fn is_run_elsewhere(&self, command: &str) -> bool {
        INSTALLS.iter().any(|start| command.starts_with(start))
            || self.elsewhere.lines().any(|other| other.ends_with(&format!(" {command}")))
    }

    fn check(&mut self, command: &str, exit: i32) -> Result<()> {
        for file in std::mem::take(&mut self.unread) {
            let text = fs::read(&file)?;
            fs::write(&file, "spoiled")?;
            let code = self.execute(command)?.status.code();
            ensure!(code != Some(exit), "`{command}` does not read {}", file.display());
            fs::write(&file, text)?;
        }
        let Output { status, stdout, stderr } = self.execute(command)?;
        let said = String::from_utf8_lossy(&stdout) + String::from_utf8_lossy(&stderr);
        ensure!(status.code() == Some(exit), "`{command}` ended with {status}:\n{said}");
        println!("ok     {command}");
        self.said = said.into();
        self.commands += 1;
        Ok(())
    }

    fn execute(&self, command: &str) -> Result<Output> {
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(&self.place).env("PATH", self.path);
        // The Python package, as its wheel would install it.
        shell.env("PYTHONPATH", root().join("harness/clients"));
        Ok(shell.env("PYTEST_PLUGINS", "failshut._pytest_plugin").output()?)
    }
}

/// An empty folder in which the manual's paths mean what they do in the checkout.
fn fresh_place(page: &Path) -> Result<PathBuf> {
    let place = folder("docs").join(page.file_stem().context("a page has no name")?);
    fs::create_dir_all(&place)?;
    // Else pytest would take the checkout for its project.
    fs::write(place.join("pytest.ini"), "[pytest]\nnorecursedirs = scenarios harness examples\n")?;
    let linked = ["scenarios", "harness"].map(|it| root().join(it));
    succeed(Command::new("ln").arg("-s").args(linked).arg(&place))?;
    // A copy, since `init` writes beside an example.
    succeed(Command::new("cp").arg("-R").arg(root().join("examples")).arg(&place))?;
    Ok(place)
}
