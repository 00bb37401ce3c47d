//! The long form of what a search played: each scenario, each invariant, and all that it left out.

use std::fmt::{Result, Write};

use super::{Generated, Phase, ReportData};
use crate::judge::invariants;
use crate::text::{NAMES_MAX, count, excerpt, grouped, list};

impl ReportData {
    pub(super) fn tables(&self, out: &mut String) -> Result {
        let names = self.scenarios.iter().map(|tally| excerpt(&tally.name, 40));
        let width = names.clone().map(|name| name.chars().count()).max().unwrap_or(0).max(23);
        writeln!(
            out,
            "{:width$}  {:>9}  {:>9}  {:>11}  result",
            "scenario", "cases", "failed", "fault kinds"
        )?;
        for (name, tally) in names.zip(&self.scenarios) {
            let fired = tally.faults.values().filter(|fault| fault.fired > 0).count();
            let result = match (tally.failed, tally.doubt(self.is_whole())) {
                (0, None) if self.complete => "pass",
                (0, _) => "inconclusive",
                _ => "FAIL",
            };
            let (cases, failed, kinds) = (
                grouped(tally.cases),
                grouped(tally.failed),
                format!("{fired} of {}", tally.faults.len()),
            );
            writeln!(out, "{name:width$}  {cases:>9}  {failed:>9}  {kinds:>11}  {result}")?;
        }
        writeln!(out, "\n{:width$}  {:>9}  {:>9}", "invariant", "held", "violated")?;
        let mut unexercised = Vec::new();
        for invariant in invariants::ALL {
            let tally = self.invariants.get(invariant.name).copied().unwrap_or_default();
            if tally.exercised() == 0 {
                unexercised.push(invariant.name.to_string());
                continue;
            }
            write!(
                out,
                "{:width$}  {:>9}  {:>9}",
                invariant.name,
                grouped(tally.held),
                grouped(tally.violated)
            )?;
            if tally.accepted > 0 {
                write!(out, "  and {} accepted", grouped(tally.accepted))?;
            }
            writeln!(
                out,
                "{}",
                if invariant.rests_on_claims || tally.on_claims > 0 {
                    "  (rests partly on claims)"
                } else {
                    ""
                }
            )?;
        }
        writeln!(out)?;
        list(out, "Never exercised, so not shown to hold", &unexercised, usize::MAX)
    }

    pub(super) fn coverage(&self, out: &mut String) -> Result {
        let ran = |phase| self.stages.get(&phase).copied().unwrap_or(0);
        let (mut exhaustive, mut sampled) = (Vec::new(), Vec::new());
        let pairs_are_all = ran(Phase::Pairs) == self.pairs_possible;
        for (phase, is_exhaustive, text) in [
            (Phase::Controls, true, count(ran(Phase::Controls), "control")),
            (Phase::Saved, true, count(ran(Phase::Saved), "saved case")),
            (Phase::Singles, true, count(ran(Phase::Singles), "single fault")),
            (
                Phase::Opened,
                true,
                format!("{} at sites that faults open", count(ran(Phase::Opened), "fault")),
            ),
            (
                Phase::Pairs,
                pairs_are_all,
                format!("{} of {}", grouped(ran(Phase::Pairs)), count(self.pairs_possible, "pair")),
            ),
            (
                Phase::Seeded,
                false,
                format!(
                    "{} from seed {}",
                    count(ran(Phase::Seeded), "swarm case"),
                    self.first_seed
                ),
            ),
        ] {
            if ran(phase) > 0 {
                if is_exhaustive && self.is_whole() { &mut exhaustive } else { &mut sampled }
                    .push(text);
            }
        }
        list(out, "Exhaustive", &exhaustive, usize::MAX)?;
        list(out, "Sampled", &sampled, usize::MAX)?;
        let unfired = self.faults.iter().filter(|(_, fired)| **fired == 0 && self.is_whole());
        let unfired: Vec<_> = unfired.map(|(name, _)| name.to_string()).collect();
        list(out, "Not applicable, as no run reached a site for them", &unfired, NAMES_MAX)?;
        self.generated.iter().try_for_each(|generated| features_unmet(out, generated))
    }
}

fn features_unmet(out: &mut String, generated: &Generated) -> Result {
    let unmet = generated.pairs().filter(|(.., count)| *count == 0 && generated.scenarios > 0);
    let unmet: Vec<_> = unmet.map(|(one, other, _)| format!("{one} + {other}")).collect();
    list(out, "Features that never met", &unmet, NAMES_MAX)
}
