//! The report as text for a terminal: tables, then each finding's story, then the verdict.

use std::fmt::{Result, Write};

use super::{Data, Finding, Generated, Phase, Verdict};
use crate::history::Line;
use crate::invariants;
use crate::text::{count, excerpt, grouped};

const NAMES_MAX: usize = 8;
const LINE_CHARS_MAX: usize = 240;
const STDERR_LINES_MAX: usize = 6;

impl Data {
    /// `replay` gives the command that replays a finding.
    pub fn summary(&self, replay: &dyn Fn(&Finding) -> String) -> String {
        let mut out = String::new();
        // Writing to a string cannot fail.
        let _ = self.tables(&mut out).and_then(|()| self.coverage(&mut out));
        out + &self.outcome(replay)
    }

    /// The findings and the verdict.
    pub fn outcome(&self, replay: &dyn Fn(&Finding) -> String) -> String {
        let mut out = String::new();
        for finding in self.accepted_findings.iter().chain(&self.findings) {
            let _ = render_finding(&mut out, finding, &replay(finding));
        }
        let _ = self.doubts(&mut out);
        out + &self.headline() + "\n"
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

    fn tables(&self, out: &mut String) -> Result {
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

    fn coverage(&self, out: &mut String) -> Result {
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
        self.generated.iter().try_for_each(|generated| features_met(out, generated))?;
        let unfired = self.faults.iter().filter(|(_, fired)| **fired == 0 && self.is_whole());
        let unfired: Vec<_> = unfired.map(|(name, _)| name.to_string()).collect();
        list(out, "Not applicable, as no run reached a site for them", &unfired, NAMES_MAX)?;
        let excuses: Vec<_> =
            self.excuses.iter().map(|(name, uses)| format!("{name} {}", grouped(*uses))).collect();
        list(out, "Effects excused", &excuses, usize::MAX)?;
        if self.digest != 0 {
            writeln!(
                out,
                "Digest: {:016x}, with {} run twice to check determinism",
                self.digest,
                count(self.reruns, "case")
            )?;
        }
        writeln!(out)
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

fn features_met(out: &mut String, generated: &Generated) -> Result {
    if generated.scenarios == 0 {
        return Ok(());
    }
    let unmet = generated.pairs().filter(|(.., count)| *count == 0);
    let unmet: Vec<_> = unmet.map(|(one, other, _)| format!("{one} + {other}")).collect();
    let (scenarios, all) = (count(generated.scenarios, "scenario"), generated.pairs().count());
    writeln!(
        out,
        "Generated: {scenarios}, in which {} of {all} pairs of features met",
        all - unmet.len()
    )?;
    list(out, "Never met", &unmet, NAMES_MAX)
}

pub fn render_finding(out: &mut String, finding: &Finding, replay: &str) -> Result {
    let word = if finding.accepted.is_some() { "KNOWN" } else { "FAIL" };
    writeln!(
        out,
        "{word} {}   {}\n",
        finding.invariant,
        excerpt(&finding.message, LINE_CHARS_MAX)
    )?;
    if let Some(reason) = &finding.accepted {
        writeln!(out, "  Reason: {}", excerpt(reason, LINE_CHARS_MAX))?;
    } else {
        render_lines(out, &finding.story, false)?;
        writeln!(out)?;
    }
    let faults: Vec<_> = finding.faults.iter().map(ToString::to_string).collect();
    let faults = if faults.is_empty() { "no fault".into() } else { faults.join("; ") };
    writeln!(
        out,
        "  Case:   {}",
        excerpt(&format!("{}, with {faults}", finding.scenario), LINE_CHARS_MAX)
    )?;
    let mut others: Vec<String> = Vec::new();
    for trigger in &finding.triggers {
        let kinds: Vec<&str> = trigger.faults.iter().map(|fault| fault.kind.as_str()).collect();
        let name = if kinds.is_empty() { trigger.scenario.to_string() } else { kinds.join(" + ") };
        others.extend((!others.contains(&name)).then_some(name));
    }
    if finding.cases > 1 {
        let heading = format!("  Same cause in {}", count(finding.cases - 1, "more case"));
        match others.get(1..).unwrap_or_default() {
            [] => writeln!(out, "{heading}")?,
            others => list(out, &heading, others, NAMES_MAX)?,
        }
    }
    if finding.rests_on_claims {
        writeln!(out, "  It rests partly on claims: what the subject says about itself")?;
    }
    if finding.reproduced == Some(false) {
        writeln!(out, "  A rerun did not show it again: it depends on the subject's own timing")?;
    }
    if let Some(invariant) =
        invariants::find(&finding.invariant).filter(|_| finding.accepted.is_none())
    {
        render_stderr(out, &finding.stderr)?;
        writeln!(out, "  Hint:   {}", invariant.hint_for(&finding.cause))?;
    }
    writeln!(out, "  Replay: {replay}\n")
}

/// A timeline in columns. With `timed`, each line begins with its time.
pub fn render_lines(out: &mut String, lines: &[Line], timed: bool) -> Result {
    let widest = |width: &dyn Fn(&Line) -> usize| lines.iter().map(width).max().unwrap_or(0);
    let (on, parties) =
        (widest(&|line| line.on.chars().count()), widest(&|line| line.parties().chars().count()));
    let marked =
        widest(&|line| line.mark.as_ref().map_or(0, |_| line.text.chars().count().min(60)));
    let mut about_calls = lines.iter().filter(|line| {
        !["", "caller", "model", "world"].contains(&&*line.peer) && !line.on.is_empty()
    });
    let names_each = timed
        || about_calls.next().is_some_and(|first| about_calls.any(|line| line.on != first.on));
    for line in lines {
        let mut when = if timed { format!("{:>7} ms  ", line.at_ms) } else { String::new() };
        when.extend(names_each.then(|| format!("{:on$}  ", line.on)));
        let mark = line.mark.as_deref().unwrap_or_default();
        let text = format!("  {when}{:parties$}   {:marked$}   {mark}", line.parties(), line.text);
        writeln!(out, "{}", excerpt(text.trim_end(), 400))?;
    }
    Ok(())
}

fn render_stderr(out: &mut String, stderr: &str) -> Result {
    let lines: Vec<&str> = stderr.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(STDERR_LINES_MAX)..];
    last.iter().try_for_each(|line| writeln!(out, "  stderr| {}", excerpt(line, LINE_CHARS_MAX)))
}

fn list(out: &mut String, heading: &str, items: &[String], most: usize) -> Result {
    if items.is_empty() {
        return Ok(());
    }
    let more = items
        .len()
        .checked_sub(most)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"));
    let shown = excerpt(&items[..items.len().min(most)].join(", "), 1000);
    writeln!(out, "{heading}: {shown}{}", more.unwrap_or_default())
}
