//! The report as text for a terminal: each finding's story, what was played, and the verdict.

use std::fmt::{Result, Write};

use super::findings::{render_group, render_lines, render_stderr};
use super::{Finding, ReportData, Verdict};
use crate::text::{count, excerpt};

/// How much is said of what was played.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Nothing: only the findings and the verdict.
    Outcome,
    Brief,
    Full,
}

/// What the caller adds to a summary.
pub struct Wording<'a> {
    pub detail: Detail,
    /// Gives the command that replays a finding.
    pub replay: &'a dyn Fn(&Finding) -> String,
    /// Ways to exercise more, best first, each with the invariant or fault that is idle without it.
    pub openings: &'a [(&'a str, &'static str)],
    /// Whether the brief form says what was generated.
    pub tells_generated: bool,
}

impl ReportData {
    pub fn summary(&self, wording: &Wording) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = self.render(&mut out, wording);
        out
    }

    fn render(&self, out: &mut String, wording: &Wording) -> Result {
        let Wording { detail, replay, openings, tells_generated } = *wording;
        if detail == Detail::Full {
            self.tables(out)?;
            self.coverage(out)?;
            self.facts(out, true)?;
            writeln!(out)?;
        }
        self.groups().iter().try_for_each(|group| render_group(out, group, replay))?;
        self.doubts(out)?;
        if detail == Detail::Brief && self.verdict != Verdict::Inconclusive {
            self.played(out)?;
            self.facts(out, tells_generated)?;
        }
        if detail == Detail::Brief && self.verdict == Verdict::Pass {
            writeln!(out, "To exercise more: {}", self.way_to_more(openings))?;
        }
        writeln!(out, "{}", self.headline())
    }

    pub fn headline(&self) -> String {
        let verdict = match self.verdict {
            Verdict::Pass => "PASS",
            Verdict::Fail => "FAIL",
            Verdict::Inconclusive => "INCONCLUSIVE",
        };
        let exercised = self.invariants.values().filter(|tally| tally.exercised() > 0).count();
        let mut line = format!(
            "{verdict}: {}, {} in {}, {exercised} of {} invariants exercised ({})",
            excerpt(&self.subject, 60),
            count(self.findings.len(), "finding"),
            count(self.cases, "case"),
            self.invariants.len(),
            self.engine,
        );
        if let Some(shard) = self.shard {
            line += &format!(
                "; shard {}/{} alone: merge them all for the verdict",
                shard.index, shard.count
            );
        }
        line
    }

    fn doubts(&self, out: &mut String) -> Result {
        let failed = self
            .scenarios
            .iter()
            .filter_map(|tally| Some((&tally.name, tally.failed_control.as_ref()?)));
        for (name, control) in failed.take(1) {
            writeln!(
                out,
                "CONTROL {}   with no fault and a clean allow, no tool ran\n",
                excerpt(name, 40)
            )?;
            render_lines(out, &control.timeline, false)?;
            writeln!(out)?;
            render_stderr(out, &control.stderr)?;
        }
        if let Some(divergence) = &self.nondeterministic {
            let faults = divergence.faults.iter().map(ToString::to_string);
            let plan = divergence.seed.map(|seed| format!("seed {seed}")).into_iter().chain(faults);
            let case = [divergence.scenario.to_string()]
                .into_iter()
                .chain(plan)
                .collect::<Vec<_>>()
                .join(", ");
            writeln!(
                out,
                "NONDETERMINISTIC   two runs of {case} differ at event {}\n",
                divergence.event
            )?;
            writeln!(out, "  first   {}\n  second  {}\n", divergence.first, divergence.second)?;
            writeln!(
                out,
                "  Hint:   take time and randomness from the world, and keep no state between cases\n"
            )?;
        }
        self.notes.iter().try_for_each(|note| writeln!(out, "Note: {}", excerpt(note, 1000)))?;
        self.warnings.iter().try_for_each(|it| writeln!(out, "Warning: {}", excerpt(it, 1000)))?;
        self.problems
            .iter()
            .try_for_each(|problem| writeln!(out, "Problem: {}", excerpt(problem, 1000)))
    }
}
