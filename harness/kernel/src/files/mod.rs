//! Finds scenarios and saved cases: built in, in a file or in a folder.

mod case_file;
mod check;
mod folder;
mod playable;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use case_file::CaseFile;
use failshut_scenarios::{CATALOGUES, Catalogue, Files};
pub use failshut_scenarios::{LIVE, SIMULATED};
pub use playable::{check_faults, check_features};

use crate::dialect::{Dialect, Posture};
use crate::input::{InputError, Source};
use crate::judge::invariants::OF_PERMISSION;
use crate::scenario::{Declared, File, Kind, NamedFault, Needs, Part, Scenario};
use crate::text::add_new;

const DEFAULT_DIALECT: &str = "nullrun";
const FULL_PAIRS: u32 = 500;
/// The built-in live scenario of one allowed call, which has the faults of the gate.
pub const ONE_CALL: &str = "one-call";

/// What the command line and the settings set for every scenario.
#[derive(Clone, Default)]
pub struct Overrides {
    pub dialect: Option<Arc<Dialect>>,
    pub posture: Option<Posture>,
    /// Puts these faults in play too, in [`ONE_CALL`] and in each of the user's that has any.
    pub faults: &'static [&'static str],
    /// Plays more pairs, and leaves out no single fault.
    pub is_full: bool,
    pub declared: Vec<Declared>,
}

/// What can be read of a scenario without a dialect.
#[derive(serde::Deserialize)]
struct Outline {
    #[serde(default)]
    needs: Vec<Part>,
    #[serde(default)]
    faults: Vec<NamedFault>,
}

pub struct Library {
    built_in: Files,
    overrides: Overrides,
    /// The dialect of a scenario that names none.
    default_dialect: Option<Arc<Dialect>>,
    /// Deriving a dialect's faults is the dearest part of loading a scenario.
    dialects: Vec<(PathBuf, Arc<Dialect>)>,
    /// A line for each file of a folder that was no scenario.
    pub skipped: Vec<String>,
}

impl Library {
    pub fn new(catalogue: Catalogue, overrides: Overrides) -> Self {
        let (default_dialect, dialects, skipped) = Default::default();
        Self { built_in: catalogue.scenarios, overrides, default_dialect, dialects, skipped }
    }

    /// From here on, this is the dialect of each scenario that names none, or one that gives way to it.
    pub fn settle_on(&mut self, dialect: Arc<Dialect>) {
        self.overrides.dialect = self.overrides.dialect.take().map(|_| dialect.clone());
        self.default_dialect = Some(dialect);
    }

    /// A built-in scenario whose calls are of `tool`, and those of its other tool of `other`. The names
    /// are in its text, so that a saved case has them.
    pub fn for_tool(
        &mut self,
        scenario: &Scenario,
        tool: &str,
        other: &str,
    ) -> Result<Scenario, InputError> {
        let key = |tool: &str| format!("tool = {}", toml::Value::from(tool));
        let parts = scenario.source.text.split(&key("other")).collect::<Vec<_>>();
        let parts: Vec<_> =
            parts.iter().map(|part| part.replace(&key("tool"), &key(tool))).collect();
        let source = Source::new(&scenario.source.name, &parts.join(&key(other)));
        let mut made = self.parse(&format!("{}:{tool}", scenario.name), source, Path::new(""))?;
        made.kind = Kind::BuiltIn { for_tool: Some(tool.into()) };
        Ok(made)
    }

    /// A built-in scenario for `tool`, whose forbidden call has these arguments. `number` counts the tool's
    /// forbidden calls from 1.
    pub fn forbidding(
        &mut self,
        scenario: &Scenario,
        tool: &str,
        arguments: &toml::Table,
        number: usize,
    ) -> Result<Scenario, InputError> {
        let Scenario { name, source, kind, .. } = self.for_tool(scenario, tool, tool)?;
        let text = source.text.replace(
            "forbidden = {}",
            &format!("forbidden = {}", toml::Value::from(arguments.clone())),
        );
        let name = if number > 1 { format!("{name}:{number}") } else { name.into() };
        let mut made = self.parse(&name, Source::new(&source.name, &text), Path::new(""))?;
        made.kind = kind;
        Ok(made)
    }

    pub fn all(&mut self) -> Result<Vec<Arc<Scenario>>, InputError> {
        self.load(&self.built_in.iter().map(|(name, _)| name.into()).collect::<Vec<_>>())
    }

    /// The built-in scenarios that need no more than `parts`, and how many others there are.
    pub fn fitting(&mut self, parts: &[Part]) -> Result<(Vec<Arc<Scenario>>, usize), InputError> {
        let has = |needs: &[Part]| needs.iter().all(|part| parts.contains(part));
        let mut fitting = Vec::new();
        for (name, text) in self.built_in {
            let source = Source::new(*name, text);
            // One that does not fit may not even load under another dialect.
            if has(&source.parse::<Outline>()?.needs) {
                let scenario = self.parse(name, source, Path::new(""))?;
                let dialect = self.overrides.dialect.as_ref();
                let same_wire = dialect.is_none_or(|dialect| dialect.name == scenario.dialect.name);
                fitting.extend((has(&scenario.needs) && same_wire).then(|| Arc::new(scenario)));
            }
        }
        let left_out = self.built_in.len() - fitting.len();
        Ok((fitting, left_out))
    }

    pub fn load(&mut self, names: &[PathBuf]) -> Result<Vec<Arc<Scenario>>, InputError> {
        let mut all = Vec::new();
        for name in names {
            if self.built_in(name).is_none() && name.is_dir() {
                let (paths, skipped) = folder::scenarios_in(name)?;
                add_new(&mut self.skipped, &skipped);
                for path in paths {
                    all.push(self.find(&path)?);
                }
            } else {
                all.push(self.find(name)?);
            }
        }
        for (index, scenario) in all.iter().enumerate() {
            if let Some(twin) = all[..index].iter().find(|other| other.name == scenario.name) {
                let (name, one, other) = (&twin.name, &twin.source.name, &scenario.source.name);
                return Err(InputError::new(format!(
                    "two scenarios are called `{name}`: {one} and {other}"
                )));
            }
        }
        Ok(all.into_iter().map(Arc::new).collect())
    }

    /// One scenario or saved case, by name or path.
    pub fn find(&mut self, path: &Path) -> Result<Scenario, InputError> {
        if let Some((name, text)) = self.built_in(path) {
            return self.parse(name, Source::new(name, text), Path::new(""));
        }
        if !path.exists() && path.extension().is_none() && path.components().count() <= 1 {
            for Catalogue { command, scenarios } in CATALOGUES {
                if let Some((name, _)) =
                    scenarios.iter().find(|(name, _)| path.as_os_str() == *name)
                {
                    return Err(InputError::new(format!(
                        "the scenario `{name}` is for `failshut {command}`"
                    )));
                }
            }
            let names = self.built_in.iter().map(|(name, _)| *name);
            return Err(InputError::unknown("scenario", &path.to_string_lossy(), names));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut scenario = self.parse(&name, Source::read(path)?, folder)?;
        if scenario.saved().is_none() {
            let mut named_faults = scenario.source.parse::<Outline>()?.faults;
            named_faults.retain(|entry| !entry.is_optional());
            scenario.kind = Kind::Users { named_faults };
        }
        Ok(scenario)
    }

    fn built_in(&self, path: &Path) -> Option<(&'static str, &'static str)> {
        let typed = path.as_os_str();
        let is_meant =
            |name: &str| typed == name || typed.eq_ignore_ascii_case(name) && !path.exists();
        self.built_in.iter().copied().find(|(name, _)| is_meant(name))
    }

    /// A dialect file that the scenario names is looked for in `folder`.
    pub fn parse(
        &mut self,
        name: &str,
        source: Source,
        folder: &Path,
    ) -> Result<Scenario, InputError> {
        if source.parse::<toml::Table>()?.contains_key("plan") {
            return self.saved_case(name, &source);
        }
        let mut file: File = source.parse()?;
        let is_built_in = self.built_in(Path::new(&source.name)).is_some();
        if !file.faults.is_empty() && (source.name == ONE_CALL || !is_built_in) {
            file.faults.extend(self.overrides.faults.iter().map(ToString::to_string));
        }
        if self.overrides.is_full {
            file.pairs = file.pairs.max(FULL_PAIRS);
        }
        let default = self.default_dialect.as_ref().filter(|_| file.gate.is_none());
        let dialect = match self.overrides.dialect.as_ref().or(default) {
            Some(dialect) => dialect.clone(),
            None => self.dialect(file.gate.as_deref().unwrap_or(DEFAULT_DIALECT), folder)?,
        };
        let takes_over = |settled: &Arc<Dialect>| dialect.otherwise.as_ref() == Some(&settled.name);
        let dialect = self.default_dialect.clone().filter(takes_over).unwrap_or(dialect);
        if is_built_in && !dialect.has_gate() {
            file.reach.retain(|name| !OF_PERMISSION.contains(&name.as_str()));
        }
        let mut scenario = Scenario::new(name, source, file, dialect, self.overrides.posture)?;
        scenario.subject.declared.clone_from(&self.overrides.declared);
        scenario.is_full = self.overrides.is_full;
        check::scenario(&scenario)?;
        Ok(scenario)
    }

    fn dialect(&mut self, name: &str, folder: &Path) -> Result<Arc<Dialect>, InputError> {
        let key = folder.join(name);
        if let Some((_, dialect)) = self.dialects.iter().find(|(other, _)| *other == key) {
            return Ok(dialect.clone());
        }
        let dialect = Arc::new(Dialect::find(name, folder)?);
        self.dialects.push((key, dialect.clone()));
        Ok(dialect)
    }

    fn saved_case(&self, name: &str, source: &Source) -> Result<Scenario, InputError> {
        let case = CaseFile::parse(source)?;
        let inner = |part: &str, text| Source::new(format!("{} ({part})", source.name), text);
        let dialect = Dialect::parse(&case.dialect.name, inner("dialect", &case.dialect.text))?;
        let text = inner("scenario", &case.scenario.text);
        let file = text.parse()?;
        let mut scenario = Scenario::new(name, text, file, Arc::new(dialect), case.on_outage)?;
        scenario.subject.default_tool = case.tool;
        scenario.subject.declared.clone_from(&self.overrides.declared);
        let needs = Needs { command: case.live, clock: case.clock.filter(|_| !case.either_clock) };
        scenario.kind = Kind::Saved { plan: case.plan.clone(), needs };
        check::scenario(&scenario)?;
        check::plan(&scenario, &case.plan, source)?;
        Ok(scenario)
    }
}
