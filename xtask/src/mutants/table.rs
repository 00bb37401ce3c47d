//! What became of each of cargo-mutants' mutants, by component.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::build::root;

/// The lists that cargo-mutants writes, in the order of the table's columns.
const FATES: [&str; 4] = ["caught", "missed", "timeout", "unviable"];
const MISSED: usize = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Explained {
    equivalent: Vec<Survivor>,
    permitted: Vec<Survivor>,
}

#[derive(Deserialize)]
struct Survivor {
    /// As cargo-mutants names it, without the line and column.
    mutant: String,
    /// Part of the mutated line, since a function may have several mutants of one name.
    line: String,
    reason: String,
}

/// Each mutant's name, with its place in [`FATES`].
pub struct Fates(BTreeMap<String, usize>);

impl Fates {
    /// Reads a run's lists. A resumed run names what it skipped without saying how that had ended,
    /// so the fates are kept beside them for the next one.
    pub fn gather(out: &Path) -> Result<Self> {
        let list = |name: &str| {
            fs::read_to_string(out.join(format!("mutants.out/{name}.txt"))).unwrap_or_default()
        };
        let kept = out.join("fates.json");
        let mut fates: BTreeMap<String, usize> =
            fs::read(&kept).map_or(Ok(BTreeMap::new()), |json| serde_json::from_slice(&json))?;
        let skipped = list("previously_caught");
        fates.retain(|mutant, _| skipped.lines().any(|line| line == mutant));
        for (fate, name) in FATES.into_iter().enumerate() {
            fates.extend(list(name).lines().map(|mutant| (mutant.into(), fate)));
        }
        fs::write(kept, serde_json::to_vec(&fates)?)?;
        Ok(Self(fates))
    }

    /// Forgets the mutants that an edit has moved or removed since, and says how many there are. The
    /// list is JSON, which has no colours.
    pub fn keep_only(&mut self, list: &[u8]) -> Result<usize> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        let listed: Vec<Listed> =
            serde_json::from_slice(list).context("cargo-mutants gave no list of mutants")?;
        self.0.retain(|mutant, _| listed.iter().any(|it| it.name == *mutant));
        Ok(listed.len())
    }

    pub fn tried(&self) -> usize {
        self.0.len()
    }

    pub fn table(&self, files: &str) -> String {
        let mut components: BTreeMap<&str, [u32; 4]> = BTreeMap::new();
        let mut all = [0; 4];
        for (mutant, &fate) in &self.0 {
            let component = mutant.trim_start_matches(files).split(['/', '.']).next();
            components.entry(component.unwrap_or_default()).or_default()[fate] += 1;
            all[fate] += 1;
        }
        let mut table =
            "| Component | Caught | Missed | Timed out | Unviable |\n|---|---|---|---|---|\n"
                .to_string();
        for (name, [caught, missed, timed_out, unviable]) in
            components.into_iter().chain([("**all**", all)])
        {
            table += &format!("| {name} | {caught} | {missed} | {timed_out} | {unviable} |\n");
        }
        let viable = all[0] + all[1] + all[2];
        let share = f64::from(all[0]) * 100.0 / f64::from(viable.max(1));
        table + &format!("\n{} of {viable} viable mutants caught ({share:.1}%).\n", all[0])
    }

    /// Each survivor, with its reason if the target's file under `survivors` gives one.
    pub fn survivors(&self, target: &str) -> Result<Vec<(&str, Option<String>)>> {
        let file = root().join(format!("mutants/survivors/{target}.toml"));
        let Explained { equivalent, permitted } = toml::from_str(&fs::read_to_string(file)?)?;
        let mut survivors = Vec::new();
        for (mutant, _) in self.0.iter().filter(|(_, fate)| **fate == MISSED) {
            let [file, line, _, change] = mutant.splitn(4, ':').collect::<Vec<_>>()[..] else {
                anyhow::bail!("cargo-mutants names a mutant in an unknown way: {mutant}");
            };
            let source = fs::read_to_string(root().join(file))?;
            let line = source.lines().nth(line.parse::<usize>()? - 1).unwrap_or_default();
            let is_this = |entry: &&Survivor| {
                entry.mutant == format!("{file}:{change}") && line.contains(&entry.line)
            };
            let reason = [("Equivalent", &equivalent), ("Permitted", &permitted)].iter().find_map(
                |(sort, entries)| Some(format!("{sort}. {}", entries.iter().find(is_this)?.reason)),
            );
            survivors.push((mutant.as_str(), reason));
        }
        Ok(survivors)
    }
}

#[cfg(test)]
mod tests {
    use super::Fates;

    #[test]
    fn the_list_is_read_as_json_and_coloured_text_is_an_error() {
        let mut fates = Fates([("a.rs:1:1: kept".into(), 0), ("a.rs:2:1: gone".into(), 1)].into());
        assert!(fates.keep_only(b"a.rs:1:1: \x1b[35mkept\x1b[0m\n").is_err());
        fates.keep_only(br#"[{"name": "a.rs:1:1: kept", "file": "a.rs"}]"#).unwrap();
        assert!(fates.table("").contains("1 of 1 viable"));
        fates.keep_only(b"[]").unwrap();
        assert_eq!(fates.tried(), 0);
    }
}
