//! Accepted findings: those that a scenario expects, and those in a file of known failures.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ReportData, Trigger};
use crate::fault::Fault;
use crate::ids::{Name, matches};
use crate::input::{InputError, Source};
use crate::judge::invariants;
use crate::scenario::Scenario;

/// Each pattern may hold `*`; one that is absent matches anything.
#[derive(Clone, Debug, Hash, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Accepted {
    pub invariant: Name,
    pub scenario: Option<Name>,
    pub fault: Option<Name>,
    pub site: Option<Name>,
    pub reason: String,
    /// Whether it occurred. One that did not is a failure, so that the list cannot go stale.
    pub seen: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default = "crate::input::first_format")]
    format: u32,
    #[serde(default)]
    known: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    invariant: Name,
    scenario: Option<Name>,
    fault: Option<Name>,
    site: Option<Name>,
    reason: String,
}

impl Accepted {
    pub fn read(path: &Path) -> Result<Vec<Self>, InputError> {
        Self::parse(&Source::read(path)?)
    }

    pub fn parse(source: &Source) -> Result<Vec<Self>, InputError> {
        let file: File = source.parse()?;
        source.require_format(file.format)?;
        let accept = |Entry { invariant, scenario, fault, site, reason }| {
            if invariants::find(&invariant).is_none() {
                let known = invariants::ALL.iter().map(|it| it.name);
                return Err(source.unknown("invariant", &invariant, known));
            } else if reason.trim().is_empty() {
                return Err(source.error_at(&invariant, "a known failure needs a reason"));
            }
            Ok(Self { invariant, scenario, fault, site, reason, seen: false })
        };
        file.known.into_iter().map(accept).collect()
    }

    pub(crate) fn expected_by(scenario: &Scenario) -> impl Iterator<Item = Self> {
        scenario.expect.iter().map(|expected| Self {
            invariant: expected.invariant.clone(),
            scenario: Some(scenario.name.clone()),
            fault: Some(expected.fault.clone()),
            site: None,
            reason: expected.reason.clone(),
            seen: false,
        })
    }

    /// An entry for a tool that gets only its own faults is not stale, as its fault may be left out.
    pub(crate) fn for_search_of(self, scenarios: &[Arc<Scenario>]) -> Self {
        let tool = self.scenario.as_ref().and_then(|it| Some(it.split_once(':')?.1));
        let is_thinned = |it: &Arc<Scenario>| {
            it.subject.is_like_another && Some(it.call(0).stated_tool.as_str()) == tool
        };
        Self { seen: scenarios.iter().any(is_thinned), ..self }
    }

    fn covers(&self, invariant: &str, trigger: &Trigger) -> bool {
        let fits = |pattern: &Option<Name>, name: &str| {
            pattern.as_ref().is_none_or(|it| matches(&it.to_lowercase(), &name.to_lowercase()))
        };
        let any_fault = self.fault.is_none() && self.site.is_none();
        let is_meant = |it: &Fault| fits(&self.fault, &it.kind) && fits(&self.site, &it.site);
        self.invariant == invariant
            && fits(&self.scenario, &trigger.scenario)
            && (any_fault || trigger.faults.iter().any(is_meant))
    }
}

impl std::fmt::Display for Accepted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.invariant)?;
        let parts = [("under", &self.fault), ("at", &self.site), ("in", &self.scenario)];
        parts.iter().try_for_each(|(word, part)| {
            part.iter().try_for_each(|part| write!(f, " {word} {part}"))
        })
    }
}

impl ReportData {
    /// The reason for which this trigger is accepted, if it is.
    pub(crate) fn accept(&mut self, invariant: &str, trigger: &Trigger) -> Option<String> {
        let mut reason = None;
        for entry in self.accepted.iter_mut().filter(|entry| entry.covers(invariant, trigger)) {
            entry.seen = true;
            reason.get_or_insert_with(|| entry.reason.clone());
        }
        reason
    }
}
