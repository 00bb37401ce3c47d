//! Writes a report's findings as entries of a file of known failures.

use serde::Serialize;

use super::known::{Entry, NO_FAULT};
use super::{Accepted, Finding, ReportData, Trigger};

#[derive(Serialize)]
struct Entries {
    known: Vec<Entry>,
}

impl ReportData {
    /// The TOML that accepts each trigger which `known` does not yet, or nothing if there is none. An entry
    /// is narrow, so that the same mistake in another tool or agent still fails.
    pub fn accepting_entries(&self, known: &[Accepted], reason: &str) -> String {
        let mut entries = Vec::new();
        for finding in &self.findings {
            let is_known = |trigger: &&Trigger| {
                known.iter().any(|it| {
                    it.is_for(&self.subject, &self.agent) && it.covers(&finding.invariant, trigger)
                })
            };
            for trigger in finding.triggers.iter().filter(|it| !is_known(it)) {
                let entry = self.entry(finding, trigger, reason);
                entries.extend((!entries.contains(&entry)).then_some(entry));
            }
        }
        if entries.is_empty() {
            return String::new();
        }
        toml::to_string(&Entries { known: entries }).expect("an entry has only texts and a flag")
    }

    fn entry(&self, finding: &Finding, trigger: &Trigger, reason: &str) -> Entry {
        let (fault, site) = match &trigger.faults[..] {
            [] => (NO_FAULT.into(), None),
            [only] => (only.kind.clone(), Some(only.site.clone())),
            _ => (trigger.kinds().into(), None),
        };
        Entry {
            invariant: finding.invariant.clone(),
            scenario: Some(trigger.scenario_for_any_tool()),
            fault: Some(fault),
            site,
            tool: trigger.called.clone(),
            route: trigger.route.clone().filter(|_| trigger.route != trigger.called),
            about: Some(trigger.about.clone()).filter(|it| !it.is_empty()),
            subject: self.agent.is_empty().then(|| self.subject.clone()),
            agent: Some(self.agent.clone()).filter(|it| !it.is_empty()),
            optional: true,
            reason: reason.into(),
        }
    }
}
