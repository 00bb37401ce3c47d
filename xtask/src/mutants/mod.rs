//! The known bugs, then cargo-mutants over each target.

mod table;
mod targets;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use table::Fates;
use targets::{TARGETS, Target};

use crate::build::{self, cargo, folder, install, root};

const VERSION: &str = "27.1.0";

const KNOWN_BUGS: &str = "known-bugs";

/// `[TABLE]... [--shard K/N] [--in-diff FILE] [--resume]`
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let (mut parts, mut shard, mut options) = (Vec::new(), Vec::new(), Vec::<OsString>::new());
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let mut value =
            || words.next().with_context(|| format!("{} needs a value", word.display()));
        match word.to_str().unwrap_or_default() {
            "--shard" => shard = vec![word.clone(), value()?.clone()],
            "--in-diff" => options.extend([word.clone(), std::path::absolute(value()?)?.into()]),
            "--resume" => options.push("--iterate".into()),
            part if part == KNOWN_BUGS || TARGETS.iter().any(|it| it.name == part) => {
                parts.push(part)
            }
            _ => bail!("unknown argument {word:?}"),
        }
    }
    let wanted = |name| parts.is_empty() || parts.contains(&name);
    let mut passed = !wanted(KNOWN_BUGS) || known_bugs(&shard)?;
    if !shard.is_empty() {
        // So that one shard is a fair sample.
        options.extend(shard.into_iter().chain(["--sharding=round-robin".into()]));
    }
    for target in TARGETS.iter().filter(|target| wanted(target.name)) {
        passed &= target.run(&options)?;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn known_bugs(shard: &[OsString]) -> Result<bool> {
    let (out, made) = (folder("mutants"), made_by(KNOWN_BUGS, shard)?);
    let mut command = kill_table(Path::new("mutants/known-bugs.toml"), &out)?;
    // A run that fails early writes no table, and an earlier one is not of this commit.
    let written = out.join("mutants.md");
    if written.exists() {
        fs::remove_file(&written)?;
    }
    let passed = command.args(shard).status()?.success();
    if let Ok(table) = fs::read_to_string(written) {
        let columns = "\"Cases until found\" counts over the whole default search, in its order. \
            \"Faults\" is what shrinking left.";
        fs::write(
            out.join("known-bugs.md"),
            format!("# Known bugs\n\n{made}. {columns}\n\n{table}"),
        )?;
    }
    Ok(passed)
}

/// Names the command, and the commit that the checkout is at.
fn made_by(name: &str, options: &[OsString]) -> Result<String> {
    let describe = ["describe", "--always", "--exclude=*", "--dirty= with uncommitted changes"];
    let commit = Command::new("git").current_dir(root()).args(describe).output()?.stdout;
    let shard = options.iter().skip_while(|it| *it != "--shard").take(2);
    let shard: String = shard.map(|word| format!(" {}", word.display())).collect();
    let commit = String::from_utf8_lossy(&commit);
    Ok(format!("From `cargo xtask mutants {name}{shard}` at commit {}", commit.trim()))
}

/// `failshut mutants`, for a table of edits to this checkout.
pub fn kill_table(table: &Path, out: &Path) -> Result<Command> {
    let mut command = Command::new(build::failshut()?);
    command.current_dir(root()).arg("mutants").arg(table).arg("--out").arg(out);
    command.arg("--scratch").arg(folder("mutants/known-bugs"));
    // The copy is built as this was, on madsim.
    command.envs(build::variables(&cargo()));
    Ok(command)
}

impl Target {
    fn run(&self, options: &[OsString]) -> Result<bool> {
        let out = folder("mutants").join(self.name);
        fs::create_dir_all(&out)?;
        // What a run that was cut short had found is about to be moved aside.
        Fates::gather(&out)?;
        let made = made_by(self.name, options)?;
        let list = self.command()?.args(["--list", "--json"]).output()?.stdout;
        let mut command = self.command()?;
        command.arg("--output").arg(&out).args(options).args(["--", "--"]).args(self.filters);
        let status = command.status()?;
        // Its codes 2 and 3 are for missed and timed-out mutants, which are judged below.
        ensure!(matches!(status.code(), Some(0 | 2 | 3)), "cargo-mutants ended with {status}");

        let mut fates = Fates::gather(&out)?;
        let listed = fates.keep_only(&list)?;
        // A change need not touch this code, but a whole run that tried nothing has shown nothing.
        let has = |name: &str| options.iter().any(|option| option == name);
        let tried = fates.tried();
        ensure!(has("--in-diff") || tried > 0, "cargo-mutants tried no mutant of {}", self.about);
        let share = match (tried < listed, has("--in-diff") || has("--iterate")) {
            (false, _) => format!("All {listed} mutants were tried."),
            (true, true) => format!("Only {tried} of the {listed} mutants were tried."),
            (true, false) => format!(
                "This is a sample: {tried} of the {listed} mutants, spread evenly over the code."
            ),
        };
        let survivors = fates.survivors(self.name)?;
        let mut page = format!("{}\n{share}\n\n{}", self.heading(&made), fates.table(self.base));
        for (mutant, reason) in &survivors {
            page += &format!("\n- `{mutant}`: {}", reason.as_deref().unwrap_or("**unexplained**"));
        }
        println!("\n{page}");
        fs::write(out.with_extension("md"), page.trim_end().to_string() + "\n")?;
        Ok(survivors.iter().all(|(_, reason)| reason.is_some()))
    }

    fn heading(&self, made: &str) -> String {
        let Self { about, package, tests, filters, .. } = self;
        let filters = match filters {
            [] => String::new(),
            _ => format!(" -- {}", filters.join(" ")),
        };
        format!(
            "# Mutants of {about}\n\n{made}: cargo-mutants {VERSION}, with \
             `cargo test --package {package} {tests}{filters}`."
        )
    }

    fn command(&self) -> Result<Command> {
        let mut command = cargo();
        command
            .env("PATH", install("cargo-mutants", VERSION)?)
            // Most runs fail, and tracing each failure would take longer than the tests.
            .env("RUST_BACKTRACE", "0")
            // Outside the copy of the tree, so that the dependencies are built once for all runs.
            .env("CARGO_TARGET_DIR", folder("mutants/build"))
            .args(["mutants", "--config", "mutants/cargo-mutants.toml", "--jobs", "1"])
            .args(["--timeout", &self.timeout_s.to_string()])
            .args(["--package", self.package, "--profile", self.profile])
            .args(self.files.iter().map(|files| format!("--file={}{files}", self.base)))
            .arg(format!("--cargo-arg={}", self.tests));
        Ok(command)
    }
}
