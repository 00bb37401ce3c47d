//! The known bugs, then cargo-mutants over the reference and over the invariants.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::build::{self, cargo, folder, install, root};

const VERSION: &str = "27.1.0";
const FATES: [&str; 4] = ["caught", "missed", "timeout", "unviable"];

/// Code to mutate, and the only tests that may catch it.
struct Target {
    name: &'static str,
    package: &'static str,
    files: &'static str,
    tests: &'static [&'static str],
}

const TARGETS: [Target; 2] = [
    // Unit tests would hide what the simulator misses.
    Target {
        name: "reference",
        package: "failshut-reference",
        files: "harness/reference/src/",
        tests: &["--test=conformance"],
    },
    Target {
        name: "invariants",
        package: "failshut-core",
        files: "harness/core/src/invariants/",
        tests: &["--lib"],
    },
];

#[derive(Deserialize)]
struct Explained {
    equivalent: Vec<Equivalent>,
}

#[derive(Deserialize)]
struct Equivalent {
    /// As cargo-mutants names it, without the line and column.
    mutant: String,
    reason: String,
}

/// `[known-bugs|reference|invariants]... [--shard K/N] [--in-diff FILE] [--resume]`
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
            part @ ("known-bugs" | "reference" | "invariants") => parts.push(part),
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
    let mut command = Command::new(build::failshut()?);
    command
        .current_dir(root())
        .args(["mutants", "mutants/known-bugs.toml", "--scratch"])
        .arg(folder("mutants/known-bugs"));
    // The copy is built as this was, on madsim.
    command.envs(cargo().get_envs().filter_map(|(name, value)| Some((name, value?))));
    Ok(command.arg("--out").arg(folder("mutants")).args(shard).status()?.success())
}

impl Target {
    fn run(&self, options: &[OsString]) -> Result<bool> {
        let out = folder("mutants").join(self.name);
        fs::create_dir_all(&out)?;
        let mut command = cargo();
        command.env("PATH", install("cargo-mutants", VERSION)?).env_remove("CARGO_TARGET_DIR");
        command.args([
            "mutants",
            "--config",
            "mutants/cargo-mutants.toml",
            "--package",
            self.package,
        ]);
        command
            .args(["--file", &format!("{}**/*.rs", self.files), "--output"])
            .arg(&out)
            .args(options);
        let status =
            command.args(self.tests.iter().map(|tests| format!("--cargo-arg={tests}"))).status()?;
        // Its codes 2 and 3 are for missed and timed-out mutants, which are judged below.
        ensure!(matches!(status.code(), Some(0 | 2 | 3)), "cargo-mutants ended with {status}");

        let list = |name: &str| {
            fs::read_to_string(out.join(format!("mutants.out/{name}.txt"))).unwrap_or_default()
        };
        let mut components: BTreeMap<String, [u32; 4]> = BTreeMap::new();
        // A resumed run lists what was caught or unviable before in one file of its own.
        for (column, name) in FATES.into_iter().enumerate().chain([(0, "previously_caught")]) {
            for mutant in list(name).lines() {
                let component = mutant
                    .trim_start_matches(self.files)
                    .split(['/', '.'])
                    .next()
                    .unwrap_or_default();
                components.entry(component.into()).or_default()[column] += 1;
            }
        }
        let mut table =
            "| Component | Caught | Missed | Timed out | Unviable |\n|---|---|---|---|---|\n"
                .to_string();
        let total = components
            .values()
            .fold([0; 4], |sum, row| std::array::from_fn(|column| sum[column] + row[column]));
        for (name, [caught, missed, timed_out, unviable]) in
            components.into_iter().chain([("**all**".into(), total)])
        {
            table += &format!("| {name} | {caught} | {missed} | {timed_out} | {unviable} |\n");
        }
        let Explained { equivalent } =
            toml::from_str(&fs::read_to_string(root().join("mutants/equivalent.toml"))?)?;
        let mut unexplained = 0;
        for missed in list("missed").lines() {
            let name = format!(
                "{}:{}",
                missed.split(':').next().unwrap_or_default(),
                missed.splitn(4, ':').last().unwrap_or_default()
            );
            let reason = equivalent
                .iter()
                .find(|entry| entry.mutant == name)
                .map(|entry| entry.reason.as_str());
            unexplained += usize::from(reason.is_none());
            table += &format!("\n- `{name}`: {}", reason.unwrap_or("**unexplained**"));
        }
        println!("\n{table}");
        fs::write(out.with_extension("md"), table + "\n")?;
        Ok(unexplained == 0)
    }
}
