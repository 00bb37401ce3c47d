//! The faults that one scenario offers, as far as its runs have shown them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::fault::{FaultKind, SiteKind, Wire};
use crate::history::Reached;
use crate::plan::{Address, Fault};
use crate::scenario::Scenario;
use crate::stage::rng;

pub struct Space {
    pub scenario: Arc<Scenario>,
    /// Each site that any run has reached; those of the control come first.
    sites: Vec<Reached>,
    numbers: FxHashMap<Address, u32>,
    control_sites: usize,
    /// Each single fault, with the sites that its run reached afterwards.
    singles: Vec<(Fault, Vec<u32>)>,
    /// Plans that the runs so far have opened the way to.
    opened: Vec<Vec<Fault>>,
}

impl Space {
    pub fn new(scenario: &Arc<Scenario>, control: Vec<Reached>) -> Self {
        Self {
            scenario: scenario.clone(),
            numbers: control.iter().map(|site| site.at.clone()).zip(0..).collect(),
            control_sites: control.len(),
            sites: control,
            singles: Vec::new(),
            opened: Vec::new(),
        }
    }

    fn kinds<'a>(&'a self, site: &'a Reached) -> impl Iterator<Item = &'a FaultKind> {
        site.faults.iter().map(|&index| &*self.scenario.faults[usize::from(index)].kind)
    }

    /// Every fault at every site of the control. With `lasting`, wire faults go on over retries.
    pub fn singles(&self, lasting: bool) -> Vec<Vec<Fault>> {
        let mut plans = Vec::new();
        for site in &self.sites[..self.control_sites] {
            let lasts = |kind: &FaultKind| lasting && kind.wire().is_some_and(Wire::can_last);
            // A retry hides a misread reply, so one kind of each class lasts without waiting to see one.
            let mut classes = FxHashSet::default();
            let firsts = self.kinds(site).filter(|kind| {
                !lasting && kind.wire().is_some_and(Wire::can_last) && classes.insert(kind.class)
            });
            plans.extend(firsts.map(|kind| vec![site.at.fault(&kind.name, true)]));
            plans.extend(self.kinds(site).map(|kind| vec![site.at.fault(&kind.name, lasts(kind))]));
            // Under a lasting refusal, no later question that looks like the call's is allowed.
            let refusal = self.kinds(site).find(|kind| lasts(kind) && kind.name == "refusal");
            let is_one_call = self.scenario.all_calls.as_ref() != Some(&site.at.call);
            let once = refusal.filter(|_| is_one_call);
            plans.extend(once.map(|kind| vec![site.at.fault(&kind.name, false)]));
            // A client that keeps only its last attempt is common enough to look for at once.
            if ["refusal-503", "bare-502"]
                .iter()
                .all(|name| self.kinds(site).any(|kind| kind.name == *name))
            {
                let retry = Address { attempt: site.at.attempt + 1, ..site.at.clone() };
                plans
                    .push(vec![site.at.fault("refusal-503", false), retry.fault("bare-502", true)]);
            }
        }
        plans
    }

    /// Learns from a run of `faults` that reached these sites after the last of them.
    pub fn learn(&mut self, faults: &[Fault], reached: Vec<Reached>) {
        let Some(last) = faults.last() else { return };
        let mut later = Vec::with_capacity(reached.len());
        for site in reached {
            let retry = Address { attempt: last.attempt + 1, ..site.at.clone() };
            let can_last = self
                .scenario
                .dialect
                .fault(&last.kind)
                .is_some_and(|kind| kind.can_last(site.kind));
            if faults.len() == 1
                && can_last
                && site.at == retry
                && (&last.site, &last.call) == (&retry.site, &retry.call)
            {
                let lasting = Fault { lasting: true, ..last.clone() };
                if self.singles.iter().all(|(single, _)| *single != lasting) {
                    self.opened.push(vec![lasting]);
                }
            }
            let number = *self.numbers.entry(site.at.clone()).or_insert(self.sites.len() as u32);
            if number as usize == self.sites.len() {
                let after =
                    |kind: &FaultKind| [faults, &[site.at.fault(&kind.name, false)]].concat();
                let plans: Vec<_> = self.kinds(&site).map(after).collect();
                self.opened.extend(plans);
                self.sites.push(site);
            }
            later.push(number);
        }
        if let [single] = faults {
            self.singles.push((single.clone(), later));
        }
    }

    /// Every fault at each site that was first reached since this was last called.
    pub fn take_opened(&mut self) -> Vec<Vec<Fault>> {
        std::mem::take(&mut self.opened)
    }

    /// Pairs of faults up to the scenario's budget, and how many there are in all.
    pub fn pairs(&self) -> (Vec<Vec<Fault>>, u64) {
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
}
