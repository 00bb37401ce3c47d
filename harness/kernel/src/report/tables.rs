//! The long form of what a search played: each scenario, each invariant, and all that it left out.

use std::fmt::{Result, Write};

use super::{Generated, Phase, ReportData, ScenarioTally};
use crate::judge::invariants::{self, Invariant};
use crate::text::{NAMES_MAX, count, excerpt, grouped, list};

impl ReportData {
    pub(super) fn scenario_table(&self, out: &mut String) -> Result {
        let width = self.name_width();
        writeln!(out, "{:width$}      cases     failed  fault kinds  result", "scenario")?;
        for tally in &self.scenarios {
            let fired = tally.faults.values().filter(|fault| fault.fired > 0).count();
            let result = match (tally.failed, tally.doubt(self.is_whole())) {
                (0, None) if self.complete => "pass",
                (0, _) => "inconclusive",
                _ => "FAIL",
            };
            let [cases, failed] = [tally.cases, tally.failed].map(grouped);
            let (name, kinds) = (name_of(tally), format!("{fired} of {}", tally.faults.len()));
            writeln!(out, "{name:width$}  {cases:>9}  {failed:>9}  {kinds:>11}  {result}")?;
        }
        Ok(())
    }

    pub(super) fn invariant_table(&self, out: &mut String) -> Result {
        let (width, mut unexercised) = (self.name_width(), Vec::new());
        writeln!(out, "\n{:width$}       held   violated", "invariant")?;
        for invariant @ Invariant { name, .. } in invariants::ALL {
            let tally = self.invariants.get(*name).copied().unwrap_or_default();
            if tally.exercised() == 0 {
                unexercised.push(name.to_string());
                continue;
            }
            let [held, violated] = [tally.held, tally.violated].map(grouped);
            write!(out, "{name:width$}  {held:>9}  {violated:>9}")?;
            if tally.accepted > 0 {
                write!(out, "  and {} accepted", grouped(tally.accepted))?;
            }
            let is_on_claims = invariant.rests_on_claims || tally.on_claims > 0;
            writeln!(out, "{}", if is_on_claims { "  (rests partly on claims)" } else { "" })?;
        }
        writeln!(out)?;
        list(out, "Never exercised, so not shown to hold", &unexercised, usize::MAX)
    }

    fn name_width(&self) -> usize {
        self.scenarios.iter().map(|tally| name_of(tally).chars().count()).fold(23, usize::max)
    }

    fn told(&self, phase: Phase, cases: u64) -> String {
        match phase {
            Phase::Controls => count(cases, "control"),
            Phase::Saved => count(cases, "saved case"),
            Phase::Singles => count(cases, "single fault"),
            Phase::Opened => count(cases, "fault") + " at sites that faults open",
            Phase::Pairs => format!("{} of {}", grouped(cases), count(self.pairs_possible, "pair")),
            Phase::Seeded => {
                format!("{} from seed {}", count(cases, "swarm case"), self.first_seed)
            }
        }
    }

    pub(super) fn coverage(&self, out: &mut String) -> Result {
        let (mut exhaustive, mut sampled) = (Vec::new(), Vec::new());
        for (&phase, &cases) in self.stages.iter().filter(|(_, cases)| **cases > 0) {
            let is_sample =
                phase == Phase::Seeded || phase == Phase::Pairs && cases != self.pairs_possible;
            let list = if self.is_whole() && !is_sample { &mut exhaustive } else { &mut sampled };
            list.push(self.told(phase, cases));
        }
        list(out, "Exhaustive", &exhaustive, usize::MAX)?;
        list(out, "Sampled", &sampled, usize::MAX)?;
        let unfired = self.faults.iter().filter(|(_, fired)| **fired == 0 && self.is_whole());
        let unfired: Vec<_> = unfired.map(|(name, _)| name.to_string()).collect();
        list(out, "Not applicable, as no run reached a site for them", &unfired, NAMES_MAX)?;
        self.generated.iter().try_for_each(|generated| features_unmet(out, generated))
    }
}

fn name_of(tally: &ScenarioTally) -> String {
    excerpt(&tally.name, 40)
}

fn features_unmet(out: &mut String, generated: &Generated) -> Result {
    let unmet = generated.pairs().filter(|(.., count)| *count == 0 && generated.scenarios > 0);
    let unmet: Vec<_> = unmet.map(|(one, other, _)| format!("{one} + {other}")).collect();
    list(out, "Features that never met", &unmet, NAMES_MAX)
}
