//! The short form of what a search played, with one way to play more.

use std::fmt::{Result, Write};

use super::{Generated, Phase, ReportData};
use crate::judge::invariants;
use crate::text::{NAMES_MAX, count, grouped, list};

impl ReportData {
    pub(super) fn played(&self, out: &mut String) -> Result {
        let kinds = self.faults.values().filter(|fired| **fired > 0).count();
        let (cases, scenarios) =
            (count(self.cases, "case"), count(self.scenarios.len(), "scenario"));
        match kinds {
            0 => write!(out, "Played: {cases} of {scenarios}, with no fault")?,
            _ => write!(
                out,
                "Played: {cases} of {scenarios}, with {} of fault",
                count(kinds, "kind")
            )?,
        }
        if let Some(&saved @ 1..) = self.stages.get(&Phase::Saved) {
            write!(out, ", and among them {}", count(saved, "saved case"))?;
        }
        writeln!(out)?;
        list(out, "Held", &self.held(false), NAMES_MAX)?;
        list(out, "Held, partly by what the agent says of itself", &self.held(true), NAMES_MAX)
    }

    fn held(&self, on_claims: bool) -> Vec<String> {
        let held = invariants::ALL.iter().filter_map(|invariant| {
            let tally = self.invariants.get(invariant.name)?;
            let is_on_claims = invariant.rests_on_claims || tally.on_claims > 0;
            let always_held = tally.held > 0 && tally.held == tally.exercised();
            (always_held && is_on_claims == on_claims).then(|| invariant.name.into())
        });
        held.collect()
    }

    /// What both forms say.
    pub(super) fn facts(&self, out: &mut String, tells_generated: bool) -> Result {
        let mut generated = self.generated.iter().filter(|it| it.scenarios > 0 && tells_generated);
        generated.try_for_each(|generated| features_met(out, generated))?;
        let excuses: Vec<_> =
            self.excuses.iter().map(|(name, uses)| format!("{name} {}", grouped(*uses))).collect();
        list(out, "Tool runs that are no finding, by excuse", &excuses, usize::MAX)?;
        if self.digest != 0 {
            let (digest, reruns) = (self.digest, count(self.reruns, "case"));
            writeln!(out, "Digest: {digest:016x}, with {reruns} run twice to check determinism")?;
        }
        Ok(())
    }

    pub(super) fn way_to_more(&self, openings: &[(&str, &'static str)]) -> &'static str {
        let is_idle = |name: &str| {
            let mut faults = self.scenarios.iter().flat_map(|it| &it.faults);
            faults.all(|(kind, it)| it.fired == 0 || kind != name && it.family != name)
                && self.invariants.get(name).is_none_or(|tally| tally.exercised() == 0)
        };
        let first = openings.iter().find(|(name, _)| is_idle(name));
        first.map_or("add --for 10m to go on with random cases", |(_, way)| way)
    }
}

fn features_met(out: &mut String, generated: &Generated) -> Result {
    let met = generated.pairs().filter(|(.., count)| *count > 0).count();
    let (scenarios, all) = (count(generated.scenarios, "scenario"), generated.pairs().count());
    writeln!(out, "Generated: {scenarios}, in which {met} of {all} pairs of features met")
}
