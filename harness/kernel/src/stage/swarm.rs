//! Draws a plan from a seed. Each seed has its own subset of fault kinds and sites and its own
//! rates, so that a common early fault does not hide every later one.
//!
//! A draw depends on the seed and the address alone, never on the order of arrivals.

use std::hash::{Hash, Hasher};

use fastrand::Rng;
use rustc_hash::FxHasher;

use crate::fault::{Address, FAMILIES, FaultKind, SiteKind};
use crate::history::Reached;
use crate::scenario::{InPlay, Scenario};

pub struct Swarm {
    seed: u64,
    /// Indexes into the scenario's faults.
    kinds: Vec<usize>,
    site_share: f32,
    fault_rate: f32,
    delay_rate: f32,
}

impl Swarm {
    pub fn new(scenario: &Scenario, seed: u64) -> Self {
        let mut rng = rng(seed, "swarm");
        let (mut kinds, families) = (Vec::new(), families_drawn(scenario));
        // A case without faults is kept now and then: delays alone find races.
        while kinds.is_empty() && rng.u8(..16) != 0 {
            for members in &families {
                let share = [0.0, 0.0, 0.1, 0.4, 1.0][rng.usize(..5)];
                kinds.extend(members.iter().filter(|_| rng.f32() < share));
            }
        }
        Self {
            seed,
            kinds,
            site_share: [0.15, 0.5, 1.0][rng.usize(..3)],
            fault_rate: [0.03, 0.1, 0.25, 0.6][rng.usize(..4)],
            delay_rate: [0.0, 0.05, 0.3][rng.usize(..3)],
        }
    }

    pub fn delay_ms(&self, at: &Address) -> Option<u32> {
        let mut rng = (self.delay_rate > 0.0).then(|| rng(self.seed, (0, at)))?;
        (rng.f32() < self.delay_rate).then(|| rng.u32(1..=30))
    }

    /// The kind that fires here, if any, and whether it lasts.
    pub fn fault<'a>(
        &self,
        scenario: &'a Scenario,
        at: &Address,
        site: SiteKind,
        applies: impl Fn(&InPlay) -> bool,
    ) -> Option<(&'a FaultKind, bool)> {
        let mut draws = rng(self.seed, (1, at));
        if draws.f32() >= self.fault_rate || rng(self.seed, &at.site).f32() >= self.site_share {
            return None;
        }
        let in_play = self.kinds.iter().map(|&index| &scenario.faults[index]);
        let kind = &draws.choice(in_play.filter(|fault| applies(fault)).collect::<Vec<_>>())?.kind;
        Some((kind, kind.can_last(site) && draws.u8(..3) == 0))
    }
}

/// The indexes of each family's kinds. A newer family takes a draw only where it is in play, so that
/// adding one changes no other seed's plan.
fn families_drawn(scenario: &Scenario) -> Vec<Vec<usize>> {
    const ALWAYS_DRAWN: usize = 14;
    let (mut members, mut next) = (vec![Vec::new(); FAMILIES.len()], 0..);
    for alike in scenario.faults.chunk_by(|one, other| one.kind.family == other.kind.family) {
        let family = FAMILIES.iter().position(|(name, _)| *name == alike[0].kind.family);
        members[family.expect("each kind has its family")].extend(next.by_ref().take(alike.len()));
    }
    let all = members.into_iter().enumerate();
    all.filter(|(at, members)| *at < ALWAYS_DRAWN || !members.is_empty()).map(|it| it.1).collect()
}

/// Whether the seed has a fault for any of these sites.
pub fn draws_a_fault(scenario: &Scenario, seed: u64, sites: &[&Reached]) -> bool {
    let swarm = Swarm::new(scenario, seed);
    sites.iter().any(|site| {
        let offered = || site.faults.iter().map(|index| &scenario.faults[usize::from(*index)]);
        let applies = |fault: &InPlay| offered().any(|it| it.kind.name == fault.kind.name);
        swarm.fault(scenario, &site.at, site.kind, applies).is_some()
    })
}

pub fn rng(seed: u64, purpose: impl Hash) -> Rng {
    let mut hasher = FxHasher::default();
    purpose.hash(&mut hasher);
    Rng::with_seed(xxhash_rust::xxh3::xxh3_64_with_seed(&hasher.finish().to_le_bytes(), seed))
}
