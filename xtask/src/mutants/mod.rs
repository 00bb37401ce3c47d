//! The known bugs, then cargo-mutants over the reference, the invariants and the judge.

mod table;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use table::Fates;

use crate::build::{self, cargo, folder, install, root};

const VERSION: &str = "27.1.0";

/// Code to mutate, and the only tests that may catch it.
struct Target {
    name: &'static str,
    package: &'static str,
    /// The folder that the table's components are named from.
    base: &'static str,
    /// Patterns of the files under it.
    files: &'static [&'static str],
    tests: &'static str,
    profile: &'static str,
}

const TARGETS: [Target; 3] = [
    // Unit tests would hide what the simulator misses.
    Target {
        name: "reference",
        package: "failshut-reference",
        base: "harness/reference/src/",
        files: &["**/*.rs"],
        tests: "--test=conformance",
        profile: "sim",
    },
    Target {
        name: "invariants",
        package: "failshut-kernel",
        base: "harness/kernel/src/judge/invariants/",
        files: &["**/*.rs"],
        tests: "--lib",
        profile: "unoptimised",
    },
    // What the invariants ask of a history, the stage, and how calls are told apart.
    Target {
        name: "judge",
        package: "failshut-kernel",
        base: "harness/kernel/src/",
        files: &[
            "judge/mod.rs",
            "judge/symptom.rs",
            "judge/facts/*.rs",
            "stage/*.rs",
            "attribution/**/*.rs",
        ],
        tests: "--lib",
        profile: "unoptimised",
    },
];

/// `[known-bugs|reference|invariants|judge]... [--shard K/N] [--in-diff FILE] [--resume]`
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
            part @ ("known-bugs" | "reference" | "invariants" | "judge") => parts.push(part),
            _ => bail!("unknown argument {word:?}"),
        }
    }
    let wanted = |name| parts.is_empty() || parts.contains(&name);
    let mut passed = !wanted("known-bugs") || known_bugs(&shard)?;
    options.extend(shard);
    for target in TARGETS.iter().filter(|target| wanted(target.name)) {
        passed &= target.run(&options)?;
    }
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn known_bugs(shard: &[OsString]) -> Result<bool> {
    let mut command = kill_table(Path::new("mutants/known-bugs.toml"), &folder("mutants"))?;
    Ok(command.args(shard).status()?.success())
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
        let status = self.command()?.arg("--output").arg(&out).args(options).status()?;
        // Its codes 2 and 3 are for missed and timed-out mutants, which are judged below.
        ensure!(matches!(status.code(), Some(0 | 2 | 3)), "cargo-mutants ended with {status}");

        let mut fates = Fates::gather(&out)?;
        fates.keep_only(&self.command()?.args(["--list", "--json"]).output()?.stdout)?;
        // A change need not touch this code, but a whole run that tried nothing has shown nothing.
        let is_partial = options.iter().any(|option| option == "--in-diff");
        ensure!(
            is_partial || !fates.is_empty(),
            "cargo-mutants tried no mutant of the {}",
            self.name
        );
        let (name, tests, survivors) = (self.name, self.tests, fates.survivors()?);
        let mut page = format!(
            "# Mutants of the {name}\n\nFrom `cargo xtask mutants {name}`: cargo-mutants {VERSION}, \
             with `cargo test --package {} {tests}`.\n\n{}",
            self.package,
            fates.table(self.base),
        );
        for (mutant, reason) in &survivors {
            page += &format!("\n- `{mutant}`: {}", reason.as_deref().unwrap_or("**unexplained**"));
        }
        println!("\n{page}");
        fs::write(out.with_extension("md"), page.trim_end().to_string() + "\n")?;
        Ok(survivors.iter().all(|(_, reason)| reason.is_some()))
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
            .args(["--package", self.package, "--profile", self.profile])
            .args(self.files.iter().map(|files| format!("--file={}{files}", self.base)))
            .arg(format!("--cargo-arg={}", self.tests));
        Ok(command)
    }
}
