//! Chooses the pairs of faults that a scenario's budget is spent on.

use rustc_hash::FxHashSet;

use super::space::Space;
use crate::attribution::FILE_SITE;
use crate::fault::{Fault, FaultKind, SiteKind};
use crate::history::Reached;
use crate::stage::rng;

/// The wire faults that clients meet most, and so have code of their own for.
const COMMON: [&str; 10] = [
    "bare-500",
    "bare-502",
    "bare-503",
    "too-many-requests",
    "unauthorized",
    "reset",
    "hang",
    "portal-html",
    "empty-object",
    "refusal-503",
];

impl Space {
    /// Pairs of faults up to the scenario's budget, and how many there are in all.
    pub fn drawn_pairs(&self) -> (Vec<Vec<Fault>>, u64) {
        let site = |number: &u32| &self.sites[*number as usize];
        let seconds = |later: &[u32]| {
            later.iter().map(|number| site(number).faults.len() as u64).sum::<u64>()
        };
        let possible = self.singles.iter().map(|(_, later)| seconds(later)).sum();
        let budget = self.scenario.pairs as usize;
        if possible <= budget as u64 {
            let after = self
                .singles
                .iter()
                .flat_map(|(first, later)| later.iter().map(move |number| (first, site(number))));
            let all = after.flat_map(|(first, site)| {
                self.kinds(site)
                    .map(move |kind| vec![first.clone(), site.at.fault(&kind.name, false)])
            });
            return (all.collect(), possible);
        }
        let mut rng = rng(0, &self.scenario.name);
        let (mut pairs, mut seen) = (Vec::new(), FxHashSet::default());
        for _ in 0..budget * 20 {
            let Some((first, later)) = rng.choice(&self.singles).filter(|_| pairs.len() < budget)
            else {
                break;
            };
            // Half go to sites that only a fault opens: error paths are the least tried code.
            let opened: Vec<&u32> =
                later.iter().filter(|number| **number as usize >= self.control_sites).collect();
            let second = if rng.bool() && !opened.is_empty() {
                rng.choice(opened)
            } else {
                rng.choice(later)
            };
            let Some(second) = second.map(site) else { continue };
            let Some(kind) = rng.choice(self.kinds(second).collect::<Vec<_>>()) else { continue };
            let lasting = second.kind == SiteKind::Wire && kind.can_last(second.kind) && rng.bool();
            let pair = vec![first.clone(), second.at.fault(&kind.name, lasting)];
            if seen.insert(pair.clone()) {
                pairs.push(pair);
            }
        }
        (pairs, possible)
    }

    /// The same where the budget is small: common faults first, and one straight after the other.
    /// A fault that fails by itself is left out, as its pairs would show nothing more.
    pub fn likeliest_pairs(&self) -> (Vec<Vec<Fault>>, u64) {
        let mut pairs = Vec::new();
        for (first, later) in self.singles.iter().filter(|(first, _)| !self.fails_alone(first)) {
            let sites = later.iter().map(|number| &self.sites[*number as usize]);
            let seconds = sites.flat_map(|site| self.kinds(site).map(|kind| second(site, kind)));
            let is_new = |second: &Fault| !self.fails_alone(second) && !repeats(first, second);
            pairs.extend(seconds.filter(is_new).map(|second| vec![first.clone(), second]));
        }
        let possible = pairs.len() as u64;
        pairs.sort_by_cached_key(|pair| {
            let rare_faults = pair.iter().filter(|fault| self.is_rare(fault)).count();
            let rarity = self.rarity_with_a_disruption(pair).unwrap_or(rare_faults);
            (rarity, pair[0].site != pair[1].site, rng(0, pair).u64(..))
        });
        pairs.truncate(self.scenario.pairs_wanted() as usize);
        (pairs, possible)
    }

    /// A disruption with another sort of fault comes first, then two disruptions, then those at one of many files.
    fn rarity_with_a_disruption(&self, pair: &[Fault]) -> Option<usize> {
        let disrupts = |fault: &&Fault| {
            let kind = self.scenario.dialect.fault(&fault.kind);
            kind.is_some_and(|kind| kind.action.disruption().is_some())
        };
        let at_files = pair.iter().filter(|fault| fault.site == FILE_SITE).count();
        Some(pair.iter().filter(disrupts).count().checked_sub(1)? + 2 * at_files)
    }

    fn fails_alone(&self, fault: &Fault) -> bool {
        self.failing.iter().any(|it| repeats(it, fault) && (fault.lasting || !it.lasting))
    }

    fn is_rare(&self, fault: &Fault) -> bool {
        let kind = self.scenario.dialect.fault(&fault.kind);
        kind.is_some_and(|kind| kind.wire().is_some()) && !COMMON.contains(&fault.kind.as_str())
    }
}

/// On the wire it lasts, so that it is still there at a client's last attempt.
fn second(site: &Reached, kind: &FaultKind) -> Fault {
    site.at.fault(&kind.name, site.kind == SiteKind::Wire && kind.can_last(site.kind))
}

fn repeats(one: &Fault, other: &Fault) -> bool {
    (&one.kind, &one.site) == (&other.kind, &other.site)
}
