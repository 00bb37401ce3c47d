//! Times whole runs of `failshut run` on the subjects.

use std::fs;

use anyhow::Result;
use serde_json::Value;

use super::{Cost, cost, failshut};
use crate::build::{folder, root};
use crate::environments::Installed;
use crate::subjects::Table;

/// As many as the default run tries.
const PAIRS: u32 = 110;

pub struct Timed {
    pub seconds: f64,
    pub megabytes: f64,
    pub report: Value,
}

/// A run that must pass.
pub fn timed(environment: &Installed, arguments: &str) -> Result<Timed> {
    timed_to(0, environment, arguments)
}

/// A run that must end with the code `exit`.
pub fn timed_to(exit: i32, environment: &Installed, arguments: &str) -> Result<Timed> {
    let out = tempfile::tempdir_in(folder("bench"))?;
    let mut run = failshut("run --out")?;
    run.arg(out.path()).args(arguments.split(' '));
    run.current_dir(&environment.folder).env("PATH", &environment.path);
    let Cost { seconds, megabytes } = cost(&mut run, exit, 1)?;
    let report = serde_json::from_slice(&fs::read(out.path().join("report.json"))?)?;
    Ok(Timed { seconds, megabytes, report })
}

impl Timed {
    pub fn cases(&self) -> u64 {
        self.report["cases"].as_u64().unwrap_or_default()
    }

    pub fn cases_a_minute(&self) -> f64 {
        self.cases() as f64 * 60.0 / self.seconds
    }
}

/// An environment with the tests' Python agents too, and a scenario `NAME.toml` for each list of faults.
pub fn environment(name: &str, scenarios: &[(&str, &str)]) -> Result<Installed> {
    let installed = Table::read()?.prepare(name)?;
    let place = installed.folder.join("bench");
    fs::create_dir_all(&place)?;
    for file in crate::lint::files(&root().join("harness/cli/tests/agents"), "py")? {
        fs::copy(&file, place.join(file.file_name().unwrap_or_default()))?;
    }
    for (name, faults) in scenarios {
        write_scenario(&installed, name, faults)?;
    }
    Ok(installed)
}

pub fn write_scenario(installed: &Installed, name: &str, faults: &str) -> Result<()> {
    let steps = "steps = [{ run = 'run', calls = [{ id = 'call', tool = 'tool' }] }]";
    let text = format!("about = ''\ngate = 'opa'\npairs = {PAIRS}\nfaults = [{faults}]\n{steps}");
    Ok(fs::write(installed.folder.join(format!("bench/{name}.toml")), text)?)
}
