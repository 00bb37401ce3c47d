//! The last phase: swarms over the written scenarios, and the cases of generated ones.

use std::ops::Range;
use std::sync::Arc;

use super::Search;
use super::batch::{CASES_MAX, Place};
use super::space::Space;
use super::steering::Steering;
use crate::fault::{Budget, Feature};
use crate::generate::Repertoire;
use crate::input::InputError;
use crate::report::{Generated, Phase};
use crate::scenario::Scenario;
use crate::stage::Case;

/// A batch is held until its end, and a slow world gains nothing from a long one.
const SLOW_CASES_A_BATCH: usize = 128;
const SCENARIOS_A_BATCH: u64 = 256;

struct Generator {
    /// The built-in scenario that stands for them.
    stand_in: Arc<Scenario>,
    repertoire: Repertoire,
}

impl Search<'_> {
    pub(super) fn seeded(
        &mut self,
        spaces: &[Space],
        stand_in: Option<Arc<Scenario>>,
    ) -> Result<(), InputError> {
        let generator = stand_in.zip(self.pool.backend.repertoire());
        let generator = generator.map(|(stand_in, repertoire)| Generator { stand_in, repertoire });
        self.report.generated = generator
            .as_ref()
            .map(|it| Generated::of(it.repertoire.features(&it.stand_in.dialect)));
        let all = if self.options.duration.is_some() { u64::MAX } else { self.options.seeds };
        let mut written = match (spaces.is_empty(), &generator) {
            (true, _) => 0..0,
            (false, None) => 0..all,
            (false, Some(_)) => 0..all.div_ceil(self.world.budget.written_every),
        };
        let mut generated = if generator.is_some() { 0..all - written.end } else { 0..0 };
        let mut swarm = self.swarm_cases(spaces);
        while self.has_time() && !(written.is_empty() && generated.is_empty()) {
            let place = self.place(written.start + generated.start);
            let batch = take(&mut written, self.swarm_cases_a_batch(generator.is_some()));
            self.run_batch(place, swarm.by_ref().take(batch.count()), &mut |_, _| ())?;
            if let Some(generator) = &generator {
                let place = self.place(written.start + generated.start);
                let batch = take(
                    &mut generated,
                    self.scenarios_a_batch() * self.world.budget.cases_a_scenario,
                );
                self.run_generated(generator, batch, place)?;
            }
        }
        Ok(())
    }

    fn swarm_cases<'s>(&self, spaces: &'s [Space]) -> impl Iterator<Item = Case> + use<'s> {
        let (first_seed, has_delays) = (self.options.first_seed, self.world.has(Feature::Delays));
        let each =
            spaces.iter().cycle().zip((0..).map(move |index| first_seed.wrapping_add(index)));
        let telling = each.filter(move |(space, seed)| has_delays || !space.is_idle_seed(*seed));
        telling.map(|(space, seed)| Case::seeded(&space.scenario, seed))
    }

    /// Runs the generated cases of these numbers. A scenario's cases are all one shard's.
    fn run_generated(
        &mut self,
        generator: &Generator,
        cases: Range<u64>,
        place: Place,
    ) -> Result<(), InputError> {
        let (each, shard) = (self.world.budget.cases_a_scenario, self.options.shard);
        let is_ours = |number: &u64| shard.is_none_or(|it| number % it.count == it.index);
        let numbers: Vec<u64> =
            (cases.start.div_ceil(each)..cases.end.div_ceil(each)).filter(is_ours).collect();
        let mut all = self.generate(generator, &numbers);
        for round in 0..each {
            let count = numbers.partition_point(|number| number * each + round < cases.end);
            let has_delays = self.world.has(Feature::Delays);
            let next = |it: &mut Steering| {
                if round == 0 { it.control() } else { it.next_case(has_delays) }
            };
            let cases: Vec<Case> = all[..count].iter_mut().map(next).collect();
            self.run_batch(place, cases.into_iter(), &mut |case, ran| {
                let own = all.iter_mut().find(|it| Arc::ptr_eq(&it.scenario, &case.scenario));
                // No case follows the last round.
                own.into_iter().filter(|_| round + 1 < each).for_each(|it| it.learn(ran));
            })?;
            if self.is_over() {
                break;
            }
        }
        Ok(())
    }

    fn generate(&mut self, generator: &Generator, numbers: &[u64]) -> Vec<Steering> {
        let (Generator { stand_in, repertoire }, backend) = (generator, &self.pool.backend);
        let make = |number: &u64| {
            let seed = self.options.first_seed.wrapping_add(*number);
            let recipe = repertoire.recipe(&stand_in.dialect, seed);
            (recipe.features(), Steering::new(backend.fit(stand_in.generated(recipe)), seed))
        };
        let made: Vec<_> = std::thread::scope(|scope| {
            let shares = numbers.chunks(numbers.len().div_ceil(self.pool.threads).max(1));
            let threads = shares.map(|it| scope.spawn(|| it.iter().map(&make).collect::<Vec<_>>()));
            let joined = threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join());
            joined
                .flat_map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        if let Some(generated) = &mut self.report.generated {
            made.iter().for_each(|(features, _)| generated.count(features));
        }
        made.into_iter().map(|(_, steering)| steering).collect()
    }

    fn place(&self, done: u64) -> Place {
        let total = Some(self.options.seeds).filter(|_| self.options.duration.is_none());
        Place { phase: Phase::Seeded, done, total }
    }

    fn has_time(&self) -> bool {
        !self.is_over() && self.options.duration.is_none_or(|limit| self.began.elapsed() < limit)
    }

    fn is_slow_and_timed(&self) -> bool {
        self.world.budget.has_short_batches && self.options.duration.is_some()
    }

    fn swarm_cases_a_batch(&self, is_beside_generated: bool) -> u64 {
        let Budget { written_every, cases_a_scenario, .. } = self.world.budget;
        if is_beside_generated {
            return self.scenarios_a_batch() * cases_a_scenario / (written_every - 1);
        }
        let ours = match self.world.budget.has_short_batches {
            true if self.options.duration.is_some() => self.pool.threads,
            true => SLOW_CASES_A_BATCH.max(self.pool.threads),
            false => CASES_MAX,
        };
        self.for_all_shards(ours as u64)
    }

    fn scenarios_a_batch(&self) -> u64 {
        self.for_all_shards(if self.is_slow_and_timed() {
            self.pool.threads as u64
        } else {
            SCENARIOS_A_BATCH
        })
    }

    fn for_all_shards(&self, ours: u64) -> u64 {
        ours * self.options.shard.map_or(1, |shard| shard.count)
    }
}

/// Takes the first of the range off it.
fn take(range: &mut Range<u64>, most: u64) -> Range<u64> {
    let end = range.end.min(range.start.saturating_add(most));
    std::mem::replace(&mut range.start, end)..end
}
