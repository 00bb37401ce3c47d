//! Seeded choices.

use fastrand::Rng;

pub struct Dice(Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(crate::stage::rng(seed, "scenario"))
    }

    pub fn percent(&mut self, chance: u8) -> bool {
        self.0.u8(..100) < chance
    }

    pub fn pick<T: Clone>(&mut self, pool: &[T]) -> T {
        pool[self.0.usize(..pool.len())].clone()
    }

    /// One of the pool with this chance, and else none.
    pub fn maybe<T: Clone>(&mut self, chance: u8, pool: &[T]) -> Option<T> {
        (self.percent(chance) && !pool.is_empty()).then(|| self.pick(pool))
    }

    /// Each of the pool with this chance.
    pub fn some<T>(&mut self, chance: u8, pool: impl IntoIterator<Item = T>) -> Vec<T> {
        pool.into_iter().filter(|_| self.percent(chance)).collect()
    }
}
