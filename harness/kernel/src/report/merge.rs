//! Joins the reports of shards. A missing, repeated or mismatched shard is never a pass.

use super::{ReportData, ScenarioTally, Verdict};
use crate::text::add_new;

impl ReportData {
    /// Each shard comes with the name to call it by. `None` if there are none.
    pub fn merge(shards: Vec<(String, Self)>) -> Option<Self> {
        let mut shards = shards.into_iter();
        let (first_name, mut whole) = shards.next()?;
        let place = |report: &Self| report.shard.map_or((0, 1), |shard| (shard.index, shard.count));
        let (first, count) = place(&whole);
        let mut seen = vec![first];
        let mut problems = Vec::new();
        if whole.shard.is_none() && whole.verdict == Verdict::Inconclusive {
            // Not a shard, so its doubts may be of an earlier merge, and cannot be worked out again.
            problems.push(format!("{first_name} is itself inconclusive"));
        }
        whole.reopen();
        for (name, mut shard) in shards {
            let (index, _) = place(&shard);
            if shard.setup != whole.setup {
                problems.push(format!(
                    "{name} is not of the same run as {first_name}: the version, engine, clock, subject, its flags, scenarios, \
                     seeds, known failures or number of shards differ"
                ));
            } else if seen.contains(&index) {
                problems.push(format!("{name} repeats shard {index}/{count}"));
            } else {
                seen.push(index);
                whole.add_counts(&shard);
            }
            // A violation is one wherever it was seen.
            shard.reopen();
            whole.add_findings(shard);
        }
        let missing = (0..count).filter(|index| !seen.contains(index)).take(20);
        problems.extend(missing.map(|index| format!("shard {index}/{count} is missing")));
        whole.complete &= seen.len() as u64 == count;
        (whole.shard, whole.problems) = (None, problems);
        whole.conclude();
        Some(whole)
    }

    fn reopen(&mut self) {
        self.all_findings =
            self.findings.drain(..).chain(self.accepted_findings.drain(..)).collect();
    }

    fn add_counts(&mut self, shard: &Self) {
        self.complete &= shard.complete;
        self.cases += shard.cases;
        self.digest = self.digest.wrapping_add(shard.digest);
        self.reruns += shard.reruns;
        if let (Some(ours), Some(theirs)) = (&mut self.generated, &shard.generated) {
            ours.add(theirs);
        }
        self.nondeterministic = self.nondeterministic.take().or(shard.nondeterministic.clone());
        for (phase, count) in &shard.stages {
            *self.stages.entry(*phase).or_default() += count;
        }
        let accepted = self.accepted.iter_mut().zip(&shard.accepted);
        accepted.for_each(|(ours, theirs)| ours.seen |= theirs.seen);
        self.scenarios.iter_mut().zip(&shard.scenarios).for_each(|(ours, theirs)| ours.add(theirs));
        add_new(&mut self.blocked, &shard.blocked);
        add_new(&mut self.questions, &shard.questions);
        add_new(&mut self.notes, &shard.notes);
        add_new(&mut self.warnings, &shard.warnings);
    }

    fn add_findings(&mut self, shard: Self) {
        for theirs in shard.all_findings {
            match self.finding_like(&theirs.invariant, &theirs.cause, &theirs.accepted) {
                Some(ours) => {
                    ours.cases += theirs.cases;
                    theirs.origins().for_each(|origin| ours.add_origin(origin.clone()));
                    theirs.triggers.into_iter().for_each(|trigger| ours.add_trigger(trigger));
                }
                None => self.all_findings.push(theirs),
            }
        }
    }
}

impl ScenarioTally {
    fn add(&mut self, other: &Self) {
        self.cases += other.cases;
        self.failed += other.failed;
        self.took = self.took.saturating_add(other.took);
        self.left_plan |= other.left_plan;
        self.unfired.retain(|named| other.unfired.contains(named));
        self.cut_short = self.cut_short.take().or(other.cut_short.clone());
        add_new(&mut self.unplayed, &other.unplayed);
        self.failed_control = self.failed_control.take().or(other.failed_control.clone());
        for (name, tally) in &other.invariants {
            self.invariants.entry(name.clone()).or_default().add(tally);
        }
        for (name, count) in &other.states {
            *self.states.entry(name.clone()).or_default() += count;
        }
        for (name, fault) in &other.faults {
            self.faults.entry(name.clone()).and_modify(|ours| ours.fired += fault.fired);
        }
    }
}
