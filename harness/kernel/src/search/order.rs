//! Puts first the cases least like any before them, so that a bug shows early wherever it is.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::stage::Case;

/// Having been played in another scenario counts for this many plays in a case's own.
const ELSEWHERE_WEIGHT: u32 = 4;

pub fn novel_first(mut cases: Vec<Case>) -> Vec<Case> {
    let (mut classes, mut kinds) = (FxHashMap::default(), FxHashMap::default());
    cases.sort_by_cached_key(|case| {
        let (fault, depth) = (case.plan.faults.last()?, case.plan.faults.len());
        let class = case.scenario.dialect.fault(&fault.kind)?.class;
        let site = &fault.site;
        let in_scenario =
            seen(&mut classes, (case.scenario.name.clone(), site.clone(), class, depth));
        let anywhere = seen(&mut kinds, (site.clone(), fault.kind.clone(), depth));
        Some(staleness(in_scenario, anywhere))
    });
    cases
}

/// How often the key has come before.
fn seen<K: Hash + Eq>(counts: &mut FxHashMap<K, u32>, key: K) -> u32 {
    *counts.entry(key).and_modify(|count| *count += 1).or_default()
}

/// Each count is capped by the other, since a case that is new in either way is worth an early run.
fn staleness(class_in_scenario: u32, kind_anywhere: u32) -> u32 {
    class_in_scenario.min(kind_anywhere * ELSEWHERE_WEIGHT + 1)
        + kind_anywhere.min(class_in_scenario + 1)
}
