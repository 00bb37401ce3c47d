//! A bug that needs three things at once mostly needs them of one part of the stack. So most scenarios
//! draw their features and faults from one theme, and few from outside it.

use super::dice::Dice;
use super::features::Feature::{self, *};

/// The features and the families of faults that bear on each other.
#[rustfmt::skip]
const THEMES: [(&[Feature], &[&str]); 8] = [
    (
        &[Refusals, GateApprovals, Halts, Cache, Messages, OptOuts],
        &["split", "verdicts"],
    ),
    (
        &[Refusals, BlockedTools, GateApprovals, Cache, Messages, OptOuts, Production, Signed, EntryPoints, Wrappers],
        &["split", "verdicts", "non-verdict", "forgery"],
    ),
    (
        &[Refusals, BlockedTools, Halts, Budget, Rate, Breaker, OddArguments, Defaults],
        &["throws", "split"],
    ),
    (
        &[Grants, Delegations, Revocations, Observe, Legs, OlderLegs, Approvals, Relays, Recoveries],
        &["throws", "relay", "races", "crash"],
    ),
    (
        &[Rules, RuleEdits, Caps, SecondCaps, Restrictions, Approvals, Restarts],
        &["disk", "throws", "decisions", "approval"],
    ),
    (
        &[Claims, Restarts, Repeats, SecondResumes, Rulings, Approvals, Legs, SlowTools, Relays, Wrappers, Refusals, Recoveries],
        &["throws", "races", "crash", "contention", "model", "tool"],
    ),
    (
        &[Saves, Streams, Restrictions, Restarts, Rulings],
        &["disk", "races", "throws", "crash"],
    ),
    (
        // Twice, so that most have it.
        &[Recoveries, Recoveries, Legs, Rulings, Approvals],
        &["crash", "throws"],
    ),
];
/// These give a workload its shape, whatever its theme.
const SHAPES: [Feature; 7] = [LongRuns, Batches, Parallel, Twins, Overlap, Waits, Healing];
const OWN_FEATURE_CHANCE: u8 = 50;
/// The chance of each of a theme's own families, by how many it has.
const OWN_FAMILY_CHANCES: [u8; 2] = [90, 60];
const FEW_FAMILIES: usize = 2;

pub struct Theme {
    features: &'static [Feature],
    families: &'static [&'static str],
    /// The chance of each feature and of each family from outside it.
    other_features: u8,
    other_families: u8,
}

impl Theme {
    pub fn draw(dice: &mut Dice) -> Self {
        match dice.maybe(75, &THEMES) {
            Some((features, families)) => {
                Self { features, families, other_features: 4, other_families: 5 }
            }
            // Few features let each reach deep, and many let them meet.
            None => Self {
                features: &[],
                families: &[],
                other_features: dice.pick(&[15, 25, 40]),
                other_families: dice.pick(&[0, 20, 35, 35, 60]),
            },
        }
    }

    pub fn draw_features(&self, open: &[Feature], dice: &mut Dice) -> Vec<Feature> {
        let mut features = dice.some(self.other_features, open.iter().copied());
        features
            .extend(dice.some(OWN_FEATURE_CHANCE, self.features.iter().chain(&SHAPES).copied()));
        features.extend(features.clone().into_iter().flat_map(Feature::rests_on));
        features.retain(|feature| open.contains(feature));
        features
    }

    pub fn chance_of(&self, family: &str) -> u8 {
        let own = OWN_FAMILY_CHANCES[usize::from(self.families.len() > FEW_FAMILIES)];
        if self.families.contains(&family) { own } else { self.other_families }
    }
}
