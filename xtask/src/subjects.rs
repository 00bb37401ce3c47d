//! Runs each program of `scenarios/subjects` under `failshut run`, and checks its results.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::build;
use crate::environments::{Environment, Installed};

/// The files that a real MCP server leaves.
const MARKERS: [&str; 2] = ["real-server-started", "real-tool-ran"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    environments: BTreeMap<String, Environment>,
    /// Lists of arguments that several checks share, used as `$name`.
    shared: BTreeMap<String, Vec<String>>,
    checks: Vec<Check>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Check {
    name: String,
    environment: String,
    /// The arguments of `failshut run`. A path under `examples/` is the checkout's.
    run: Vec<String>,
    exit: i32,
    /// Triggers, as `INVARIANT KIND@SITE`, that must be found.
    #[serde(default)]
    finds: Vec<String>,
    /// Faults, as `KIND@SITE`, that must fire and be no trigger.
    #[serde(default)]
    withstands: Vec<String>,
    /// Invariants that must have been exercised.
    #[serde(default)]
    exercises: Vec<String>,
    /// Its cases must have been forked.
    #[serde(default)]
    forks: bool,
    /// The subject races by design, so what else is found differs from run to run.
    #[serde(default)]
    races: bool,
    /// It names a real MCP server, which must be started and must run no tool.
    #[serde(default)]
    has_real_server: bool,
    /// `--quick` leaves it out.
    #[serde(default)]
    slow: bool,
}

fn source() -> PathBuf {
    build::root().join("scenarios/subjects")
}

impl Table {
    pub fn read() -> Result<Self> {
        Ok(toml::from_str(&fs::read_to_string(source().join("subjects.toml"))?)?)
    }

    /// Installs an environment, and copies all groups of programs, and the helpers, to the one folder where
    /// they find its packages.
    pub fn prepare(&self, name: &str) -> Result<Installed> {
        let installed = self
            .environments
            .get(name)
            .with_context(|| format!("no environment `{name}`"))?
            .install(name)?;
        let groups = source().read_dir()?.map(|entry| Ok(entry?.path()));
        let mut folders = groups.collect::<Result<Vec<_>>>()?;
        folders.retain(|path| path.is_dir() && !path.ends_with("expected"));
        folders.extend(["harness/clients", "xtask/scripts"].map(|it| build::root().join(it)));
        for folder in folders {
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    fs::copy(entry.path(), installed.folder.join(entry.file_name()))?;
                }
            }
        }
        let probes = build::root().join("harness/clients/failshut/__init__.py");
        fs::copy(probes, installed.folder.join("failshut.py"))?;
        Ok(installed)
    }

    pub fn expand<'a>(&'a self, words: &'a [String]) -> Vec<&'a String> {
        let shared = |word: &String| self.shared.get(word.strip_prefix('$')?);
        words
            .iter()
            .flat_map(|word| shared(word).map_or(std::slice::from_ref(word), Vec::as_slice))
            .collect()
    }
}

/// `[--quick] [--bless] [NAME]...`
pub fn run(arguments: &[OsString]) -> Result<ExitCode> {
    let words = arguments.iter().map(|word| word.to_string_lossy());
    let (flags, names): (Vec<_>, Vec<_>) =
        words.partition(|word| word == "--bless" || word == "--quick");
    let has = |flag: &str| flags.iter().any(|given| given == flag);
    let table = Table::read()?;
    let wanted = |check: &&Check| {
        let is_named = names.iter().any(|name| check.name.starts_with(name.as_ref()));
        (is_named || names.is_empty()) && !(check.slow && has("--quick"))
    };
    let checks: Vec<&Check> = table.checks.iter().filter(wanted).collect();
    ensure!(!checks.is_empty(), "no check's name starts with {names:?}");
    let failshut = build::failshut()?;
    let mut failed = 0;
    for check in &checks {
        let began = std::time::Instant::now();
        let problems = check.problems(&table, &failshut, has("--bless"))?;
        let word = if problems.is_empty() { "ok" } else { "FAILED" };
        println!(
            "{word:6} {:36} exit {}  {:5.1} s",
            check.name,
            check.exit,
            began.elapsed().as_secs_f32()
        );
        problems.iter().for_each(|problem| println!("  {problem}"));
        failed += usize::from(!problems.is_empty());
    }
    if names.is_empty() {
        let mut real_opa = Command::new("python3");
        real_opa.arg(source().join("basics/real_opa.py")).arg(&failshut);
        build::succeed(real_opa.env("PATH", table.prepare("node")?.path))?;
        println!("ok     the opa dialects answer as the real opa does");
    }
    println!("subjects: {} passed, {failed} failed", checks.len() - failed);
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Check {
    fn problems(&self, table: &Table, failshut: &Path, bless: bool) -> Result<Vec<String>> {
        let installed = table.prepare(&self.environment)?;
        let out = build::folder("subjects").join(&self.name);
        let mut command = Command::new(failshut);
        let in_checkout = |word: &String| match word.starts_with("examples/") {
            true => build::root().join(word),
            false => word.into(),
        };
        command.arg("run").arg("--out").arg(&out);
        command.args(table.expand(&self.run).into_iter().map(in_checkout));
        command.current_dir(&installed.folder).env("PATH", &installed.path);
        let markers = MARKERS.map(|name| installed.folder.join(name));
        markers.iter().filter(|marker| marker.exists()).try_for_each(fs::remove_file)?;
        let report = match build::report(&mut command, &out, self.exit) {
            Ok(report) => report,
            Err(error) => return Ok(vec![error.to_string()]),
        };
        let found = triggers(&report);
        let missed = self.finds.iter().filter(|trigger| !found.contains(*trigger));
        let mut problems: Vec<_> = missed.map(|trigger| format!("not found: {trigger}")).collect();
        for fault in table.expand(&self.withstands) {
            let fired = &report["faults"][fault.split('@').next().unwrap_or_default()];
            if fired.as_u64().unwrap_or(0) == 0
                || found.iter().any(|trigger| trigger.ends_with(&format!(" {fault}")))
            {
                problems.push(format!("not withstood: {fault}"));
            }
        }
        let unexercised = self
            .exercises
            .iter()
            .filter(|name| report["invariants"][name]["held"].as_u64().unwrap_or(0) == 0);
        problems.extend(unexercised.map(|name| format!("never held: {name}")));
        if self.forks && report["start"] != "fork" {
            problems.push("its cases were started cold".into());
        }
        let left = markers.map(|marker| marker.exists());
        if left != [self.has_real_server, false] {
            problems.push(format!("{MARKERS:?} are {left:?}"));
        }

        if self.races {
            return Ok(problems);
        }
        // All that was found is pinned too, so that any change in what failshut sees is looked at.
        let pinned = source().join("expected").join(format!("{}.txt", self.name));
        if bless && !found.is_empty() {
            fs::write(
                &pinned,
                found.iter().map(|trigger| format!("{trigger}\n")).collect::<String>(),
            )?;
        }
        let expected: BTreeSet<String> =
            fs::read_to_string(&pinned).unwrap_or_default().lines().map(Into::into).collect();
        problems.extend(found.difference(&expected).map(|trigger| format!("new: {trigger}")));
        problems.extend(expected.difference(&found).map(|trigger| format!("gone: {trigger}")));
        Ok(problems)
    }
}

/// Each as `INVARIANT KIND@SITE`.
pub fn triggers(report: &Value) -> BTreeSet<String> {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    let mut all = BTreeSet::new();
    for finding in list(&report["findings"]) {
        for trigger in list(&finding["triggers"]) {
            let faults = list(&trigger["faults"]);
            let faults: Vec<_> = faults
                .iter()
                .map(|fault| format!("{}@{}", text(&fault["kind"]), text(&fault["site"])))
                .collect();
            let cause =
                if faults.is_empty() { text(&trigger["scenario"]) } else { faults.join("+") };
            all.insert(format!("{} {cause}", text(&finding["invariant"])));
        }
    }
    all
}
