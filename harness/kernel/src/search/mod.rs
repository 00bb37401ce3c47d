//! The search, in its order: controls, single faults, the sites that they open, pairs, seeds.
//!
//! The list of cases depends on the scenarios and the seed alone. Every shard works it out in full,
//! running the cases that it needs for that, and counts only its own share.

mod backend;
mod batch;
mod control;
mod order;
mod pairs;
mod phases;
mod pool;
mod seeded;
mod shrink;
mod space;
mod steering;
mod tally;
mod thinning;
mod transactions;
mod triage;

#[cfg(test)]
mod tests;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

pub use backend::{Abandon, Backend, Description};
use pool::Pool;
pub use pool::Ran;

use crate::fault::Action;
use crate::fault::Capabilities;
use crate::input::InputError;
use crate::judge::invariants::LIVENESS;
use crate::report::{Accepted, Finding, Phase, ReportData, ScenarioTally, Shard};
use crate::scenario::Scenario;
use crate::stage::Case;

pub const SEEDS_DEFAULT: u64 = 36_000;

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
    /// How long a subject in this process may keep its thread.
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

pub struct Progress<'a> {
    pub phase: Phase,
    pub done: u64,
    /// `None` when the phase goes on for a time.
    pub total: Option<u64>,
    /// About how many cases the later phases have.
    pub later: u64,
    /// All so far, accepted ones too.
    pub findings: &'a [Finding],
}

pub struct Search<'a> {
    pool: Pool,
    world: &'static Capabilities,
    options: &'a Options,
    report: ReportData,
    progress: &'a mut dyn FnMut(Progress),
    /// How many cases of the whole list came before, in all shards.
    listed: u64,
    /// How many generated cases this shard has run.
    generated: u64,
    /// The most pairs that the scenarios ask for.
    pairs_wanted: u64,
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
        Self {
            report: blank_report(backend.describe(), scenarios, options),
            world: backend.capabilities(),
            pool: Pool::new(backend, options),
            options,
            progress,
            listed: 0,
            generated: 0,
            pairs_wanted: scenarios.iter().map(|it| it.pairs_wanted()).sum(),
            began: Instant::now(),
            found_enough: false,
        }
    }

    pub fn run(mut self, scenarios: &[Arc<Scenario>]) -> Result<ReportData, InputError> {
        let mut spaces = self.controls(scenarios)?;
        self.saved_cases(&spaces)?;
        let stand_in = spaces.extract_if(.., |it| it.scenario.stands_for_generated()).last();
        spaces
            .retain(|space| space.scenario.saved().is_none() && !space.scenario.faults.is_empty());
        self.singles(&mut spaces)?;
        self.opened_sites(&mut spaces)?;
        // Such a case takes a thousand turns, and once shows all that there is to see.
        spaces.retain(|space| {
            space.scenario.faults.iter().any(|it| !matches!(it.kind.action, Action::Endless))
        });
        self.pairs(&spaces)?;
        // A third broken part of a guard, or a second throw on an allowed call's way, shows no bug.
        spaces.retain(|space| !space.scenario.breaks_guards());
        self.seeded(&spaces, stand_in.map(|space| space.scenario))?;
        Ok(self.conclude())
    }

    /// Runs one case as it is.
    pub fn replay(mut self, case: Case) -> Result<(ReportData, Option<Ran>), InputError> {
        let ran = self.pool.run_one(Case { is_patient: true, ..case.clone() })?;
        self.report.only_replays();
        if let Some(ran) = &ran
            && (speaks_for_itself(ran) || self.control_has_effect(&case.scenario)?)
        {
            self.tally(Phase::Saved, &case, ran, false)?;
        }
        Ok((self.conclude(), ran))
    }

    fn conclude(mut self) -> ReportData {
        self.report.complete = !self.is_over();
        self.report.blocked = self.pool.backend.blocked();
        self.report.questions = self.pool.backend.questions();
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
}

/// A case in which nothing ran shows something only if the control of its scenario runs a tool.
fn speaks_for_itself(ran: &Ran) -> bool {
    let judgement = &ran.judgement;
    judgement.any_effect || judgement.findings().any(|(invariant, _)| invariant.name != LIVENESS)
}

fn blank_report(about: Description, scenarios: &[Arc<Scenario>], options: &Options) -> ReportData {
    let (version, shards) = (env!("CARGO_PKG_VERSION"), options.shard.map(|shard| shard.count));
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    (version, &about).hash(&mut hasher);
    (options.first_seed, options.seeds, options.duration, shards, &options.known).hash(&mut hasher);
    for scenario in scenarios {
        let texts = [&scenario.source.text, &scenario.dialect.source.text];
        (&scenario.name, texts, scenario.faults.len(), scenario.posture).hash(&mut hasher);
        let mut calls: Vec<_> = scenario.workload.calls.iter().map(|call| &call.id).collect();
        calls.sort_unstable();
        (scenario.saved(), calls).hash(&mut hasher);
    }
    let searched = scenarios.iter().filter(|scenario| scenario.saved().is_none());
    let expected = searched.flat_map(|scenario| Accepted::expected_by(scenario));
    let known = options.known.iter().filter(|entry| entry.is_for(&about.subject, &about.agent));
    let known = Vec::from_iter(known.map(|entry| entry.clone().for_search_of(scenarios)));
    ReportData {
        format: 1,
        version: version.into(),
        engine: about.engine.into(),
        needs_command: about.needs_command,
        clock: about.clock,
        sandbox: about.sandbox,
        subject: about.subject,
        agent: about.agent,
        setup: hasher.finish(),
        shard: options.shard,
        first_seed: options.first_seed,
        accepted: expected.chain(known).collect(),
        scenarios: scenarios.iter().map(|scenario| ScenarioTally::new(scenario)).collect(),
        ..ReportData::default()
    }
}
