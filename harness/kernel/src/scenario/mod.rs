//! A scenario, checked and resolved: the workload, the expected answers and the faults in play.

mod declared;
mod faults;
mod file;
mod kind;
mod part;
mod profile;
mod workload;

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;

pub use declared::{Declared, Key};
pub use faults::{InPlay, NamedFault};
pub use file::*;
pub use kind::{GENERATED, Kind, Needs, Recipe};
use parking_lot::Mutex;
pub use part::Part;
pub use profile::SubjectProfile;
use serde::de::DeserializeOwned;
pub use workload::{Act, Baseline, CallSpec, Disclosure, Origin, RunSpec, StepSpec, Workload};

use crate::dialect::{Dialect, Posture};
use crate::ids::{Name, Scope};
use crate::input::{InputError, Source};

#[derive(Clone)]
pub struct Scenario {
    pub name: Name,
    pub source: Source,
    pub dialect: Arc<Dialect>,
    /// Overrides the posture of every checkpoint.
    pub posture: Option<Posture>,
    pub workload: Workload,
    pub faults: Vec<InPlay>,
    pub kind: Kind,
    pub subject: SubjectProfile,
    /// No fault is left out for what it costs.
    pub is_full: bool,
    file: Arc<File>,
    /// Each type that a subject has read the settings as. Parsing costs more than a case does.
    parsed_settings: Arc<Mutex<Vec<Settings>>>,
}

type Settings = (TypeId, Arc<dyn Any + Send + Sync>);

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
        Ok(Self {
            name: name.into(),
            workload: Workload::new(&file, &source)?,
            faults: faults::in_play(&file, &source, &dialect)?,
            posture: posture.or(file.on_outage),
            kind: Kind::BuiltIn { for_tool: None },
            subject: SubjectProfile::default(),
            is_full: false,
            parsed_settings: Arc::default(),
            source,
            dialect,
            file: Arc::new(file),
        })
    }

    pub fn posture_at(&self, checkpoint: usize) -> Posture {
        self.posture.unwrap_or(self.dialect.checkpoints[checkpoint].on_outage)
    }

    /// How many different requests a service is sent.
    pub fn requests(&self) -> usize {
        let calls = self.steps.iter().flat_map(|step| &step.calls);
        if self.uses.contains(&Use::Requests) { calls.count() } else { 1 }
    }

    pub fn call(&self, call: usize) -> &CallSpec {
        &self.workload.calls[call]
    }

    pub fn tool_of(&self, call: usize) -> Option<&Tool> {
        self.tools.get(&self.call(call).stated_tool)
    }

    /// Whether the call counts against some cap.
    pub fn is_capped(&self, call: usize) -> bool {
        let own = &self.call(call).stated_tool;
        let mut capped = self.tools.iter().filter(|(_, tool)| tool.cap.is_some());
        capped.any(|(name, tool)| name == own || tool.shares_cap_with.contains(own))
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
        let last = self.dialect.checkpoints.len().saturating_sub(1);
        let layers = [(Layer::Gate, 0), (Layer::Execute, last)];
        let here = layers.into_iter().filter(|(_, at)| *at == checkpoint);
        let mut answers = here.map(|(layer, _)| self.answer(call, layer, done.clone()));
        answers.find(|answer| *answer != Answer::Allow).unwrap_or(Answer::Allow)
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
