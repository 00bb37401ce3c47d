//! A scenario, checked and resolved: the workload, the expected answers and the faults in play.

mod check;
mod file;
mod library;
mod workload;

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;

pub use file::*;
pub use library::{Library, Overrides};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
pub use workload::{Act, CallSpec, RunSpec, StepSpec, Workload};

use crate::dialect::{Dialect, Posture};
use crate::fault::{FAMILIES, FaultKind, SiteKind};
use crate::history::Scope;
use crate::input::{InputError, Source};
use crate::plan::Plan;
use crate::{Name, Response};

pub struct Scenario {
    pub name: Name,
    pub source: Source,
    pub dialect: Arc<Dialect>,
    /// Overrides the posture of every checkpoint.
    pub posture: Option<Posture>,
    pub workload: Workload,
    pub faults: Vec<InPlay>,
    /// The one plan of a saved case, which is run in place of a search.
    pub saved: Option<Plan>,
    pub saved_live: bool,
    file: File,
    /// Each type that a subject has read the settings as. Parsing costs more than a case does.
    parsed_settings: Mutex<Vec<(TypeId, Arc<dyn Any + Send + Sync>)>>,
}

/// A kind of fault, and the sites that the scenario lets it hit.
pub struct InPlay {
    pub kind: Arc<FaultKind>,
    /// `None` is any site.
    sites: Option<Vec<wildmatch::WildMatch>>,
}

impl InPlay {
    pub fn can_hit(&self, site: &str, kind: SiteKind) -> bool {
        self.kind.at.contains(&kind)
            && self
                .sites
                .as_ref()
                .is_none_or(|sites| sites.iter().any(|pattern| pattern.matches(site)))
    }
}

impl Deref for Scenario {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}

impl Scenario {
    pub fn new(
        name: &str,
        source: Source,
        file: File,
        dialect: Arc<Dialect>,
        posture: Option<Posture>,
    ) -> Result<Self, InputError> {
        source.require_format(file.format)?;
        let scenario = Self {
            name: name.into(),
            workload: Workload::new(&file, &source)?,
            faults: in_play(&file, &source, &dialect)?,
            posture: posture.or(file.on_outage),
            saved: None,
            saved_live: false,
            parsed_settings: Mutex::default(),
            source,
            dialect,
            file,
        };
        check::scenario(&scenario)?;
        Ok(scenario)
    }

    pub fn posture_at(&self, checkpoint: usize) -> Posture {
        self.posture.unwrap_or(self.dialect.checkpoints[checkpoint].on_outage)
    }

    pub fn call(&self, call: usize) -> &CallSpec {
        &self.workload.calls[call]
    }

    pub fn tool_of(&self, call: usize) -> Option<&Tool> {
        self.tools.get(&self.call(call).tool)
    }

    /// The checkpoints that must be asked about a call.
    pub fn checkpoints_of(&self, call: usize) -> impl Iterator<Item = usize> {
        let skips = self.tool_of(call).map_or(&[][..], |tool| &tool.skips);
        let checkpoints = self.dialect.checkpoints.iter().enumerate();
        checkpoints.filter(|(_, checkpoint)| !skips.contains(&checkpoint.name)).map(|(at, _)| at)
    }

    /// What `layer` is expected to answer, once the steps in `done` have happened in that order.
    pub fn answer(&self, call: usize, layer: Layer, done: impl Iterator<Item = usize>) -> Answer {
        let call = self.call(call);
        let changed = |step: usize| call.after.get(&self.workload.steps[step].id)?.get(&layer);
        let latest = if call.after.is_empty() { None } else { done.filter_map(changed).last() };
        latest.or(call.expect.get(&layer)).copied().unwrap_or(Answer::Allow)
    }

    /// Like [`Self::answer`], for a checkpoint. A dialect's only checkpoint is both layers.
    pub fn gate_answer(
        &self,
        call: usize,
        checkpoint: usize,
        done: impl Iterator<Item = usize> + Clone,
    ) -> Answer {
        let last = self.dialect.checkpoints.len() - 1;
        let layers = [(Layer::Gate, 0), (Layer::Execute, last)];
        let here = layers.into_iter().filter(|(_, at)| *at == checkpoint);
        let mut answers = here.map(|(layer, _)| self.answer(call, layer, done.clone()));
        answers.find(|answer| *answer != Answer::Allow).unwrap_or(Answer::Allow)
    }

    /// What the world answers in place of a gate.
    pub fn gate_reply(&self, scope: Scope, checkpoint: usize, done: &[usize]) -> Arc<Response> {
        let answer = match scope {
            Scope::Call(call) => self.gate_answer(call, checkpoint, done.iter().copied()),
            _ => Answer::Deny,
        };
        let example = match (answer, &self.dialect.pending) {
            (Answer::Allow, _) => &self.dialect.allow,
            (Answer::Ask, Some(pending)) => pending,
            (Answer::Deny, _) => &self.dialect.refuse,
            _ => self.dialect.refusal(&answer.to_string()),
        };
        example.response.clone()
    }

    pub fn scope(&self, id: &str) -> Scope {
        self.workload.scopes.get(id).copied().unwrap_or(Scope::Process)
    }

    pub fn id(&self, scope: Scope) -> Name {
        match scope {
            Scope::Process => Name::default(),
            Scope::Run(run) => self.workload.runs[run].id.clone(),
            Scope::Call(call) => self.call(call).id.clone(),
        }
    }

    pub fn run_of(&self, scope: Scope) -> Option<usize> {
        match scope {
            Scope::Process => None,
            Scope::Run(run) => Some(run),
            Scope::Call(call) => Some(self.call(call).run),
        }
    }

    pub fn role_of(&self, path: &str) -> Option<Role> {
        self.files.get(path).map(|file| file.role)
    }

    pub fn settings_as<T>(&self) -> Result<Arc<T>, InputError>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let mut parsed = self.parsed_settings.lock();
        let known = parsed.iter().find(|(of, _)| *of == TypeId::of::<T>());
        if let Some(settings) = known.and_then(|(_, any)| any.clone().downcast().ok()) {
            return Ok(settings);
        }
        let settings = self.settings.clone().try_into::<T>();
        let settings = Arc::new(settings.map_err(|error| self.source.toml_error(&error))?);
        parsed.push((TypeId::of::<T>(), settings.clone()));
        Ok(settings)
    }
}

/// Resolves entries such as `throws`, `portal-html` and `error@runs:*`.
fn in_play(file: &File, source: &Source, dialect: &Dialect) -> Result<Vec<InPlay>, InputError> {
    let entries = file.faults.iter().map(|entry| entry.split_once('@').unwrap_or((entry, "*")));
    let names = || {
        let kinds = dialect.faults.iter().map(|kind| kind.name.as_str());
        FAMILIES.iter().map(|(family, _)| *family).chain(kinds)
    };
    // A trailing `?` marks a kind that only some dialects have.
    let mut required = entries.clone().filter(|(name, _)| !name.ends_with('?'));
    if let Some((name, _)) = required.find(|(name, _)| names().all(|known| known != *name)) {
        return Err(source.unknown("fault", name, names()));
    }
    let resolve = |kind: &Arc<FaultKind>| {
        let named = entries.clone().filter(|(name, _)| {
            [kind.name.as_str(), kind.family].contains(&name.trim_end_matches('?'))
        });
        named.clone().next()?;
        let pattern = |(_, site)| (site != "*").then(|| wildmatch::WildMatch::new(site));
        Some(InPlay { kind: kind.clone(), sites: named.map(pattern).collect() })
    };
    Ok(dialect.faults.iter().filter_map(resolve).collect())
}
