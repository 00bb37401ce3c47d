//! Runs a phase's cases a batch at a time, and counts those that are this shard's.

use super::pool::{Job, Ran};
use super::{Progress, Search};
use crate::fault::ClockKind;
use crate::input::InputError;
use crate::report::Phase;
use crate::stage::Case;

pub(super) const CASES_MAX: usize = 1024;
const FIRST_BATCH_CASES: usize = 64;
/// One repeatable case in this many is run twice, to check that it is deterministic.
const RERUN_EVERY: u64 = 100;

/// Where in its phase a batch begins.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub phase: Phase,
    pub done: u64,
    pub total: Option<u64>,
}

/// Is shown each case that ran, whichever shard's it is.
pub(super) type Learn<'a> = &'a mut dyn FnMut(&Case, &mut Ran);

struct Listed {
    case: Case,
    is_ours: bool,
    is_run_twice: bool,
}

impl Search<'_> {
    pub(super) fn run_phase(
        &mut self,
        phase: Phase,
        cases: Vec<Case>,
        learn: Learn,
    ) -> Result<(), InputError> {
        let (total, mut done) = (cases.len(), 0);
        let mut cases = cases.into_iter();
        while done < total && !self.is_over() {
            let size = done.clamp(self.first_batch_cases(), CASES_MAX);
            let place = Place { phase, done: done as u64, total: Some(total as u64) };
            self.run_batch(place, cases.by_ref().take(size), learn)?;
            done += size;
        }
        Ok(())
    }

    /// A finding is made after its batch, so these are small at first if one is awaited. In real time they
    /// are not, since the cases that wait for long should all wait at once.
    fn first_batch_cases(&self) -> usize {
        let is_watched =
            self.world.budget.has_short_batches && self.report.clock == ClockKind::Virtual;
        if is_watched || self.options.until.is_some() { FIRST_BATCH_CASES } else { CASES_MAX }
    }

    pub(super) fn run_batch(
        &mut self,
        place: Place,
        cases: impl Iterator<Item = Case>,
        learn: Learn,
    ) -> Result<(), InputError> {
        let listed: Vec<Listed> = cases.filter_map(|case| self.list(case)).collect();
        let jobs =
            listed.iter().map(|it| Job { case: it.case.clone(), keeps_events: it.is_run_twice });
        let results = self.run_jobs(place, jobs.collect())?;
        let mut to_rerun = Vec::new();
        for (Listed { case, is_ours, is_run_twice }, ran) in listed.into_iter().zip(results) {
            let Some(mut ran) = ran.filter(|_| !self.found_enough) else { continue };
            learn(&case, &mut ran);
            if is_ours {
                let ran = self.confirmed(&case, ran)?;
                self.tally(place.phase, &case, &ran, true)?;
                to_rerun.extend(is_run_twice.then_some((case, ran)));
            }
        }
        self.check_determinism(to_rerun)
    }

    /// `None` for another shard's case that teaches nothing about the rest of the list.
    fn list(&mut self, case: Case) -> Option<Listed> {
        // Another shard's scenarios are not even generated.
        let is_generated = case.scenario.recipe().is_some();
        self.generated += u64::from(is_generated);
        let is_ours = is_generated || self.next_is_ours();
        let number = if is_generated { self.generated } else { self.listed };
        let is_run_twice =
            is_ours && self.world.is_repeatable && number.is_multiple_of(RERUN_EVERY);
        (is_ours || case.explores).then_some(Listed { case, is_ours, is_run_twice })
    }

    pub(super) fn next_is_ours(&mut self) -> bool {
        self.listed += 1;
        self.options.shard.is_none_or(|shard| (self.listed - 1) % shard.count == shard.index)
    }

    pub(super) fn run_jobs(
        &mut self,
        place: Place,
        jobs: Vec<Job>,
    ) -> Result<Vec<Option<Ran>>, InputError> {
        let (Place { phase, done, total }, findings) = (place, &self.report.all_findings);
        let later = match phase {
            Phase::Seeded => 0,
            Phase::Pairs => self.options.seeds,
            // A subject with few sites has fewer pairs than its scenarios ask for.
            _ => self.options.seeds.saturating_add(self.pairs_wanted.min(total.unwrap_or(0))),
        };
        let mut progress = |ran: usize| {
            (self.progress)(Progress { phase, done: done + ran as u64, total, later, findings })
        };
        progress(0);
        self.pool.run(jobs, &mut progress)
    }
}
