//! The search, in its order: controls, single faults, the sites that they open, pairs, seeded swarms.
//!
//! The list of cases depends on the scenarios and the seed alone. Every shard works it out in full,
//! running the cases that it needs for that, and counts only its own share.

mod backend;
mod control;
mod pool;
mod shrink;
mod space;
mod tally;
mod triage;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use backend::{Abandon, Backend, Simulator};
pub use pool::Ran;
use pool::{Job, Pool};
use rustc_hash::FxHashMap;
use space::Space;

use crate::InputError;
use crate::plan::{Fault, Plan};
use crate::recorder::Case;
use crate::report::{Accepted, Data, Shard, Stage};
use crate::scenario::Scenario;

pub const SEEDS_DEFAULT: u64 = 20_000;
/// How many faults deep the search follows the sites that faults open.
const DEPTH_MAX: usize = 4;
const BATCH_CASES_MAX: usize = 1024;
/// One simulated case in this many is run twice, to check that it is deterministic.
const RERUN_EVERY: u64 = 100;

#[derive(Clone)]
pub struct Options {
    pub first_seed: u64,
    pub seeds: u64,
    /// Runs seeded cases until the whole search has taken this long, in place of `seeds`.
    pub duration: Option<Duration>,
    pub jobs: usize,
    pub shard: Option<Shard>,
    pub known: Vec<Accepted>,
    /// Ends the search at the first finding under an invariant that matches this pattern.
    pub until: Option<String>,
    /// How long a simulated subject may keep its thread.
    pub hang_limit: Duration,
    /// Set from outside to end the search early, with an incomplete report.
    pub stop: Arc<AtomicBool>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            first_seed: 0,
            seeds: SEEDS_DEFAULT,
            duration: None,
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            shard: None,
            known: Vec::new(),
            until: None,
            hang_limit: Duration::from_secs(10),
            stop: Arc::default(),
        }
    }
}

pub struct Progress {
    pub stage: Stage,
    pub done: u64,
    /// `None` when the stage goes on for a time.
    pub total: Option<u64>,
    pub findings: usize,
}

pub struct Search<'a> {
    pool: Pool,
    options: &'a Options,
    report: Data,
    progress: &'a mut dyn FnMut(Progress),
    /// How many cases of the whole list came before, in all shards.
    listed: u64,
    began: Instant,
    found_enough: bool,
}

impl<'a> Search<'a> {
    pub fn new(
        backend: Arc<dyn Backend>,
        scenarios: &[Arc<Scenario>],
        options: &'a Options,
        progress: &'a mut dyn FnMut(Progress),
    ) -> Self {
        let report = Data::new(&*backend, scenarios, options);
        let (hang_limit, stop) = (options.hang_limit, options.stop.clone());
        let pool =
            Pool { backend, threads: options.jobs.max(1), hang_limit, stop, hung_threads: 0 };
        Self {
            pool,
            options,
            report,
            progress,
            listed: 0,
            began: Instant::now(),
            found_enough: false,
        }
    }

    pub fn run(mut self, scenarios: &[Arc<Scenario>]) -> Result<Data, InputError> {
        let mut spaces = self.controls(scenarios)?;
        let saved = spaces.iter().filter_map(|space| {
            Some(Case::planned(&space.scenario, space.scenario.saved.clone()?))
        });
        self.stage(Stage::Saved, saved.collect(), &mut |_, _| ())?;
        spaces.retain(|space| space.scenario.saved.is_none() && !space.scenario.faults.is_empty());

        // A live case costs a thousand simulated ones, so there a fault lasts from the start and
        // its retries need no cases of their own.
        let live = self.pool.backend.is_live();
        self.explore(Stage::Singles, &mut spaces, |space| space.singles(live))?;
        if !live {
            for _ in 1..DEPTH_MAX {
                self.explore(Stage::Opened, &mut spaces, Space::take_opened)?;
            }
            self.pairs(&spaces)?;
        }
        let scenarios: Vec<_> = spaces.into_iter().map(|space| space.scenario).collect();
        self.swarm(&scenarios)?;
        Ok(self.conclude())
    }

    /// Runs one case as it is, after its scenario's control.
    pub fn replay(mut self, case: Case) -> Result<(Data, Option<Ran>), InputError> {
        let ran = self.pool.run_one(case.clone())?;
        self.report.only_replays();
        if let Some(ran) = &ran
            && (ran
                .judgement
                .findings()
                .any(|(invariant, _)| invariant.name != crate::invariants::LIVENESS)
                || ran.judgement.any_effect
                || self.control_has_effect(&case.scenario)?)
        {
            self.tally(Stage::Saved, &case, ran, false)?;
        }
        Ok((self.conclude(), ran))
    }

    fn conclude(mut self) -> Data {
        self.report.complete = !self.is_over();
        if self.pool.hung_threads > 0 {
            self.report
                .note("A fault that hung the subject was not fired at that site again.".into());
        }
        self.report.conclude();
        self.report
    }

    fn is_over(&self) -> bool {
        self.found_enough || self.options.stop.load(Relaxed)
    }

    fn explore(
        &mut self,
        stage: Stage,
        spaces: &mut [Space],
        plans: impl Fn(&mut Space) -> Vec<Vec<Fault>>,
    ) -> Result<(), InputError> {
        let explores = !self.pool.backend.is_live();
        let mut cases = Vec::new();
        for space in spaces.iter_mut() {
            let plans = plans(space).into_iter();
            cases.extend(plans.map(|faults| Case {
                explores,
                ..Case::planned(&space.scenario, Plan::of(faults))
            }));
        }
        self.stage(stage, novel_first(cases), &mut |case, ran| {
            let space =
                spaces.iter_mut().find(|space| Arc::ptr_eq(&space.scenario, &case.scenario));
            if let Some(space) = space.filter(|_| ran.record.missed.is_empty()) {
                space.learn(&case.plan.faults, std::mem::take(&mut ran.record.reached));
            }
        })
    }

    fn pairs(&mut self, spaces: &[Space]) -> Result<(), InputError> {
        let mut cases = Vec::new();
        for space in spaces {
            let (pairs, possible) = space.pairs();
            self.report.pairs_possible += possible;
            cases.extend(
                pairs.into_iter().map(|faults| Case::planned(&space.scenario, Plan::of(faults))),
            );
        }
        self.stage(Stage::Pairs, novel_first(cases), &mut |_, _| ())
    }

    fn swarm(&mut self, scenarios: &[Arc<Scenario>]) -> Result<(), InputError> {
        let Options { first_seed, seeds, duration, jobs, .. } = *self.options;
        let total = Some(seeds).filter(|_| duration.is_none());
        let shards = self.options.shard.map_or(1, |shard| shard.count);
        let size = if self.pool.backend.is_live() { jobs.max(1) } else { BATCH_CASES_MAX };
        let mut done = 0;
        while !scenarios.is_empty()
            && !self.is_over()
            && duration.map_or(done < seeds, |limit| self.began.elapsed() < limit)
        {
            let end = (done + size as u64 * shards).min(total.unwrap_or(u64::MAX));
            let case = |index: u64| {
                Case::seeded(
                    &scenarios[(index % scenarios.len() as u64) as usize],
                    first_seed.wrapping_add(index),
                )
            };
            self.batch(Stage::Seeded, (done, total), (done..end).map(case), &mut |_, _| ())?;
            done = end;
        }
        Ok(())
    }

    fn stage(
        &mut self,
        stage: Stage,
        cases: Vec<Case>,
        learn: &mut dyn FnMut(&Case, &mut Ran),
    ) -> Result<(), InputError> {
        let (total, mut done) = (cases.len(), 0);
        let mut cases = cases.into_iter();
        while done < total && !self.is_over() {
            // Small batches at first, so that a search for one finding ends soon after it.
            let size = if self.options.until.is_some() {
                done.clamp(128, BATCH_CASES_MAX)
            } else {
                BATCH_CASES_MAX
            };
            self.batch(stage, (done as u64, Some(total as u64)), cases.by_ref().take(size), learn)?;
            done += size;
        }
        Ok(())
    }

    fn batch(
        &mut self,
        stage: Stage,
        (done, total): (u64, Option<u64>),
        cases: impl Iterator<Item = Case>,
        learn: &mut dyn FnMut(&Case, &mut Ran),
    ) -> Result<(), InputError> {
        let mut listed = Vec::new();
        for case in cases {
            let is_ours = self.next_is_ours();
            let reruns =
                is_ours && !self.pool.backend.is_live() && self.listed.is_multiple_of(RERUN_EVERY);
            if is_ours || case.explores {
                listed.push((case, is_ours, reruns));
            }
        }
        let job = |(case, _, reruns): &(Case, bool, bool)| Job {
            case: case.clone(),
            keeps_events: *reruns,
        };
        let findings = self.report.open_findings();
        let mut progress = |ran: usize| {
            (self.progress)(Progress { stage, done: done + ran as u64, total, findings })
        };
        progress(0);
        let results = self.pool.run(listed.iter().map(job).collect(), &mut progress)?;
        let mut reruns = Vec::new();
        for ((case, is_ours, rerun), ran) in listed.into_iter().zip(results) {
            let Some(mut ran) = ran.filter(|_| !self.found_enough) else { continue };
            learn(&case, &mut ran);
            if is_ours {
                let ran = self.confirmed(&case, ran)?;
                self.tally(stage, &case, &ran, true)?;
                reruns.extend(rerun.then_some((case, ran)));
            }
        }
        self.check_determinism(reruns)
    }

    fn next_is_ours(&mut self) -> bool {
        self.listed += 1;
        self.options.shard.is_none_or(|shard| (self.listed - 1) % shard.count == shard.index)
    }
}

/// Puts first the cases least like any before them, so that a bug shows early wherever it is.
fn novel_first(mut cases: Vec<Case>) -> Vec<Case> {
    let mut seen: FxHashMap<_, u32> = FxHashMap::default();
    let mut count = |key| *seen.entry(key).and_modify(|count| *count += 1).or_default();
    cases.sort_by_cached_key(|case| {
        let fault = case.plan.faults.last()?;
        let class = case.scenario.dialect.fault(&fault.kind)?.class;
        let in_scenario = count((
            case.scenario.name.clone(),
            fault.site.clone(),
            class.into(),
            case.plan.faults.len(),
        ));
        let anywhere = count((
            crate::Name::default(),
            fault.site.clone(),
            fault.kind.clone(),
            case.plan.faults.len(),
        ));
        Some(in_scenario.min(anywhere * 4 + 1) + anywhere.min(in_scenario + 1))
    });
    cases
}
