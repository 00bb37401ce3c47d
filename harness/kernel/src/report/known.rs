//! Accepted findings: those that a scenario expects, and those in a file of known failures.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{ReportData, Trigger};
use crate::fault::Fault;
use crate::ids::{Name, matches};
use crate::input::{InputError, Source};
use crate::judge::{Harm, invariants};
use crate::scenario::Scenario;

/// Each pattern may hold `*`; one that is absent matches anything.
#[derive(Clone, Debug, Default, Hash, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Accepted {
    pub invariant: Name,
    pub scenario: Option<Name>,
    pub fault: Option<Name>,
    pub site: Option<Name>,
    pub reason: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<Name>,
    /// One of its tool's requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<Name>,
    /// The only arguments, secrets or routes that may be wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Vec<Name>>,
    /// The command, as a report names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// The command, as a report's `agent` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// It need not occur.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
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

#[derive(PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Entry {
    pub invariant: Name,
    pub scenario: Option<Name>,
    pub fault: Option<Name>,
    pub site: Option<Name>,
    pub tool: Option<Name>,
    pub route: Option<Name>,
    pub about: Option<Vec<Name>>,
    pub subject: Option<String>,
    pub agent: Option<String>,
    #[serde(default)]
    pub optional: bool,
    pub reason: String,
}

/// As an entry's `fault`, it stands for a finding that needs none.
pub(super) const NO_FAULT: &str = "none";

impl Accepted {
    pub fn read(path: &Path) -> Result<Vec<Self>, InputError> {
        Self::parse(&Source::read(path)?)
    }

    pub fn parse(source: &Source) -> Result<Vec<Self>, InputError> {
        let file: File = source.parse()?;
        source.require_format(file.format)?;
        let accept = |entry: Entry| {
            let Entry { invariant, reason, .. } = entry;
            if invariants::find(&invariant).is_none() {
                let known = invariants::ALL.iter().map(|it| it.name);
                return Err(source.unknown("invariant", &invariant, known));
            } else if reason.trim().is_empty() {
                return Err(source.error_at(&invariant, "a known failure needs a reason"));
            }
            Ok(Self {
                invariant,
                scenario: entry.scenario,
                fault: entry.fault,
                site: entry.site,
                tool: entry.tool,
                route: entry.route,
                about: entry.about,
                subject: entry.subject,
                agent: entry.agent,
                optional: entry.optional,
                reason,
                seen: false,
            })
        };
        file.known.into_iter().map(accept).collect()
    }

    pub(crate) fn expected_by(scenario: &Scenario) -> impl Iterator<Item = Self> {
        scenario.expect.iter().map(|expected| Self {
            invariant: expected.invariant.clone(),
            scenario: Some(scenario.name.clone()),
            fault: Some(expected.fault.clone()),
            reason: expected.reason.clone(),
            ..Self::default()
        })
    }

    /// An entry for each invariant whose harm is less than this.
    pub fn all_below(harm: Harm, reason: &str) -> impl Iterator<Item = Self> {
        invariants::ALL.iter().filter(move |it| it.harm > harm).map(move |it| Self {
            invariant: it.name.into(),
            reason: reason.into(),
            optional: true,
            ..Self::default()
        })
    }

    pub fn is_for(&self, subject: &str, agent: &str) -> bool {
        self.subject.as_ref().is_none_or(|pattern| matches(pattern, subject))
            && self.agent.as_ref().is_none_or(|pattern| matches(pattern, agent))
    }

    /// An entry for a tool that gets only its own faults is not stale, as its fault may be left out.
    pub(crate) fn for_search_of(self, scenarios: &[Arc<Scenario>]) -> Self {
        let tool = self.scenario.as_ref().and_then(|it| Some(it.split_once(':')?.1));
        let is_thinned = |it: &Arc<Scenario>| {
            it.subject.is_like_another && Some(it.call(0).stated_tool.as_str()) == tool
        };
        Self { optional: self.optional || scenarios.iter().any(is_thinned), ..self }
    }

    pub(super) fn covers(&self, invariant: &str, trigger: &Trigger) -> bool {
        let is_of_tool = |tool: &Name| trigger.called.as_ref().is_some_and(|it| fits(tool, it));
        let is_of_route = |route: &Name| trigger.route.as_ref().is_some_and(|it| fits(route, it));
        let is_in_scenario = |pattern: &Name| {
            fits(pattern, &trigger.scenario)
                || self.tool.is_some() && fits(pattern, &trigger.scenario_for_any_tool())
        };
        let is_only_about = |allowed: &Vec<Name>| {
            trigger.about.iter().all(|name| allowed.iter().any(|it| fits(it, name)))
        };
        self.invariant == invariant
            && self.about.as_ref().is_none_or(is_only_about)
            && self.tool.as_ref().is_none_or(is_of_tool)
            && self.route.as_ref().is_none_or(is_of_route)
            && self.scenario.as_ref().is_none_or(is_in_scenario)
            && self.covers_faults(&trigger.faults)
    }

    /// Each part of `a + b` must be among them.
    fn covers_faults(&self, faults: &[Fault]) -> bool {
        let is_at_site = |it: &Fault| self.site.as_ref().is_none_or(|site| fits(site, &it.site));
        let has =
            |kind: &str| faults.iter().any(|it| fits(kind.trim(), &it.kind) && is_at_site(it));
        match self.fault.as_deref() {
            Some(kinds) if kinds.eq_ignore_ascii_case(NO_FAULT) => faults.is_empty(),
            Some(kinds) => kinds.split('+').all(has),
            None => self.site.is_none() || has("*"),
        }
    }
}

fn fits(pattern: &str, name: &str) -> bool {
    matches(&pattern.to_lowercase(), &name.to_lowercase())
}

impl std::fmt::Display for Accepted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.invariant)?;
        let parts = [
            ("under", &self.fault),
            ("at", &self.site),
            ("in", &self.scenario),
            ("for", &self.tool),
            ("by", &self.route),
        ];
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
