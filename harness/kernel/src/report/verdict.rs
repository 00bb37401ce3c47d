//! Sums a report up, and decides its verdict.

use super::folder::name_cases;
use super::{FaultTally, Finding, ReportData, ScenarioTally, Tally, Verdict, blocked_problem};
use crate::ids::Name;
use crate::judge::{STATES, invariants};

impl Tally {
    pub fn exercised(&self) -> u64 {
        self.held + self.violated + self.accepted
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.held += other.held;
        self.violated += other.violated;
        self.accepted += other.accepted;
        self.on_claims += other.on_claims;
    }
}

impl ScenarioTally {
    pub fn unreached(&self) -> impl Iterator<Item = &Name> {
        self.must_reach.iter().filter(|name| {
            let fired = |(kind, fault): (&Name, &FaultTally)| {
                fault.fired > 0 && [kind, &fault.family].contains(name)
            };
            !(self.invariants.contains_key(*name)
                || self.states.contains_key(*name)
                || self.faults.iter().any(fired))
        })
    }

    /// A bare family means whichever of its faults apply, so it is owed only if nothing fired.
    fn owed_faults(&self) -> Vec<&str> {
        let any_fired = self.faults.values().any(|fault| fault.fired > 0);
        let owed = self.unfired.iter().filter(|named| !(any_fired && named.is_bare_family()));
        owed.map(|named| named.0.as_str()).collect()
    }

    /// Why this scenario shows too little. A shard cannot know what the others reached.
    pub fn doubt(&self, is_whole: bool) -> Option<String> {
        let unreached: Vec<&str> = self.unreached().map(Name::as_str).collect();
        let unfired = self.owed_faults();
        let is_of_ending = |fault: &FaultTally| self.is_one_case || fault.family == "endless";
        let withstood = self.faults.values().any(|fault| fault.fired > 0 && is_of_ending(fault));
        if self.failed_control.is_some() {
            Some("no tool ran, even with no fault and no refusal".into())
        } else if let Some(why) = &self.cut_short {
            Some(format!("a case was cut short: {why}"))
        } else if !self.unplayed.is_empty() {
            Some(self.unplayed.join("; "))
        } else if self.left_plan {
            Some("none of its faults fired".into())
        } else if is_whole && !unfired.is_empty() {
            Some(format!(
                "never fired, as the subject came to no site for them: {}. Remove them, or mark each with `?`",
                unfired.join(", ")
            ))
        } else if is_whole && !unreached.is_empty() {
            Some(format!("never reached {}", unreached.join(", ")))
        } else if is_whole && !withstood && self.invariants.keys().all(|name| name == "run-ends") {
            Some("nothing was exercised".into())
        } else {
            None
        }
    }
}

impl ReportData {
    pub fn is_whole(&self) -> bool {
        self.complete && self.shard.is_none()
    }

    /// Adds a question to a report that has been concluded.
    pub fn ask(&mut self, question: String) {
        self.problems.push(question.clone());
        self.questions.push(question);
        if self.verdict == Verdict::Pass {
            self.verdict = Verdict::Inconclusive;
        }
    }

    pub(crate) fn conclude(&mut self) {
        self.sum_scenarios();
        name_cases(self.all_findings.iter_mut(), |_, _| true);
        self.all_findings.sort_by_key(Finding::rank);
        let findings = std::mem::take(&mut self.all_findings).into_iter();
        (self.findings, self.accepted_findings) =
            findings.partition(|finding| finding.accepted.is_none());

        let is_whole = self.is_whole();
        // An accepted finding cannot occur in a scenario that never got past its control, and
        // need not where something was blocked.
        let all_searched = self.blocked.is_empty()
            && self.scenarios.iter().all(|tally| tally.failed_control.is_none());
        let stale = self.accepted.iter().filter(|entry| is_whole && all_searched && !entry.seen);
        let stale = stale.filter(|entry| !entry.optional);
        let told = |entry| format!("{entry} is accepted, but no longer occurs: remove it");
        let stale: Vec<_> = stale.map(told).collect();
        let fails = !self.findings.is_empty() || !stale.is_empty();
        self.problems.extend(stale);
        let doubt =
            |tally: &ScenarioTally| Some(format!("{}: {}", tally.name, tally.doubt(is_whole)?));
        self.problems.extend(self.scenarios.iter().filter_map(doubt));
        self.problems.extend(blocked_problem(&self.blocked));
        self.problems.extend(self.questions.iter().cloned());
        if self.nondeterministic.is_some() {
            self.problems
                .push("the subject is nondeterministic: one case gave two histories".into());
        }
        if !self.complete {
            self.problems.push("incomplete: the search was cut short".into());
        } else if self.cases == 0 && self.problems.is_empty() && is_whole {
            self.problems.push("no case was run".into());
        }
        self.verdict = match (fails, self.problems.is_empty()) {
            (true, _) => Verdict::Fail,
            (false, true) => Verdict::Pass,
            (false, false) => Verdict::Inconclusive,
        };
        let has_violation = self.invariants.values().any(|tally| tally.violated > 0);
        assert!(fails || !has_violation, "a violation was counted, and has no finding");
    }

    fn sum_scenarios(&mut self) {
        self.invariants =
            invariants::ALL.iter().map(|it| (it.name.into(), Tally::default())).collect();
        self.faults.clear();
        self.excuses.clear();
        for scenario in &self.scenarios {
            for (name, tally) in &scenario.invariants {
                self.invariants.entry(name.clone()).or_default().add(tally);
            }
            for (name, fault) in &scenario.faults {
                *self.faults.entry(name.clone()).or_default() += fault.fired;
            }
            let is_excuse =
                |name: &Name| STATES.iter().any(|state| state.is_excuse && state.name == name);
            for (name, count) in scenario.states.iter().filter(|(name, _)| is_excuse(name)) {
                *self.excuses.entry(name.clone()).or_default() += count;
            }
        }
    }
}
