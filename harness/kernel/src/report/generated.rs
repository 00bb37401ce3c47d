//! Where the generated scenarios went: which of their features met.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::ids::Name;

#[derive(Clone, Debug, Deserialize, Serialize, schemars::JsonSchema)]
pub struct Generated {
    pub scenarios: u64,
    /// For each feature that the subject may meet, and each later one in the alphabet, the scenarios
    /// that had both.
    pub met: BTreeMap<Name, BTreeMap<Name, u64>>,
}

impl Generated {
    pub fn of(features: Vec<&'static str>) -> Self {
        let later_than = |one: &str| {
            let later = features.iter().filter(|other| **other > one);
            later.map(|other| (Name::new_static(other), 0)).collect()
        };
        let met = features.iter().map(|one| (Name::new_static(one), later_than(one)));
        Self { scenarios: 0, met: met.collect() }
    }

    pub fn count(&mut self, features: &[&str]) {
        self.scenarios += 1;
        for one in features {
            features.iter().for_each(|other| self.add_to(one, other, 1));
        }
    }

    pub(super) fn add(&mut self, shard: &Self) {
        self.scenarios += shard.scenarios;
        shard.pairs().for_each(|(one, other, count)| self.add_to(one, other, count));
    }

    fn add_to(&mut self, one: &str, other: &str, more: u64) {
        if let Some(count) = self.met.get_mut(one).and_then(|row| row.get_mut(other)) {
            *count += more;
        }
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&Name, &Name, u64)> {
        let rows = self.met.iter();
        rows.flat_map(|(one, row)| row.iter().map(move |(other, count)| (one, other, *count)))
    }
}
