//! The report as text for a terminal: each finding's story, what was played, and the verdict.

use std::fmt::{Result, Write};

use super::findings::{render_group, render_index, render_lines, render_stderr};
use super::{Divergence, Finding, ReportData, Shard, ToolCount, Verdict};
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
        let groups = self.groups();
        if detail != Detail::Outcome {
            render_index(out, &groups)?;
        }
        if detail == Detail::Full {
            self.scenario_table(out)?;
            self.invariant_table(out)?;
            self.coverage(out)?;
            self.facts(out, true)?;
            writeln!(out)?;
        }
        groups.iter().try_for_each(|group| render_group(out, group, replay))?;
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
            "{verdict}: {}, {} in {}, {} exercised ({})",
            excerpt(&self.subject, 60),
            count(self.findings.len(), "finding"),
            count(self.cases, "case"),
            count(exercised, "invariant"),
            self.engine,
        );
        let causes = self.groups().iter().filter(|it| it.first.accepted.is_none()).count();
        if causes < self.findings.len() {
            line += &format!("; the findings have {}", count(causes, "cause"));
        }
        if !self.accepted_findings.is_empty() {
            line += &format!("; {} accepted", count(self.accepted_findings.len(), "finding"));
        }
        if self.tools.is_some_and(|tools| tools.only_reads) {
            line += "; its tools only read, so it has no effect to judge";
        }
        if let Some(ToolCount { tested, untested: untested @ 1.., .. }) = self.tools {
            line += &format!("; {tested} of {} tested", count(tested + untested, "tool"));
        }
        if let Some(Shard { index, count }) = self.shard {
            line += &format!("; shard {index}/{count} alone: merge them all for the verdict");
        }
        line
    }

    fn doubts(&self, out: &mut String) -> Result {
        let mut all = self.scenarios.iter();
        if let Some((name, control)) =
            all.find_map(|it| Some((&it.name, it.failed_control.as_ref()?)))
        {
            let name = excerpt(name, 40);
            writeln!(out, "CONTROL {name}   no tool ran, even with no fault and no refusal\n")?;
            render_lines(out, &control.timeline, false)?;
            writeln!(out)?;
            render_stderr(out, &control.stderr)?;
        }
        self.nondeterministic.iter().try_for_each(|it| render_divergence(out, it))?;
        let all = [("Note", &self.notes), ("Warning", &self.warnings), ("Problem", &self.problems)];
        all.iter().try_for_each(|(word, texts)| {
            texts.iter().try_for_each(|text| writeln!(out, "{word}: {}", excerpt(text, 2000)))
        })
    }
}

fn render_divergence(out: &mut String, divergence: &Divergence) -> Result {
    const HINT: &str = "take time and randomness from the world, and keep no state between cases";
    let Divergence { scenario, seed, faults, event, first, second } = divergence;
    let plan = seed.iter().map(|it| format!(", seed {it}"));
    let plan: String = plan.chain(faults.iter().map(|it| format!(", {it}"))).collect();
    writeln!(out, "NONDETERMINISTIC   two runs of {scenario}{plan} differ at event {event}\n")?;
    writeln!(out, "  first   {first}\n  second  {second}\n\n  Hint:   {HINT}\n")
}
