//! The faults that one scenario offers, as far as its runs have shown them.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::transactions::amid_transactions;
use crate::fault::{Address, Fault, FaultKind, Wire};
use crate::history::{Reached, Record};
use crate::scenario::Scenario;
use crate::stage::draws_a_fault;

pub struct Space {
    pub scenario: Arc<Scenario>,
    /// Each site that any run has reached; those of the control come first.
    pub sites: Vec<Reached>,
    numbers: FxHashMap<Address, u32>,
    pub control_sites: usize,
    /// The changes to files at which a kill shows nothing new.
    pub amid_transactions: BTreeSet<u32>,
    /// Each single fault, with the sites that its run reached afterwards.
    pub singles: Vec<(Fault, Vec<u32>)>,
    /// The faults that break an invariant by themselves.
    pub failing: Vec<Fault>,
    /// Plans that the runs so far have opened the way to.
    opened: Vec<Vec<Fault>>,
}

impl Space {
    pub fn new(scenario: &Arc<Scenario>, record: &mut Record) -> Self {
        let control = std::mem::take(&mut record.reached);
        Self {
            amid_transactions: amid_transactions(record),
            scenario: scenario.clone(),
            numbers: control.iter().map(|site| site.at.clone()).zip(0..).collect(),
            control_sites: control.len(),
            sites: control,
            singles: Vec::new(),
            failing: Vec::new(),
            opened: Vec::new(),
        }
    }

    pub fn kinds<'a>(&'a self, site: &'a Reached) -> impl Iterator<Item = &'a FaultKind> {
        let all = site.faults.iter().map(|&index| &*self.scenario.faults[usize::from(index)].kind);
        all.filter(|kind| !self.is_thinned_out(site, kind))
    }

    /// Every fault at every site of the control.
    pub fn singles(&self) -> Vec<Vec<Fault>> {
        let mut plans = Vec::new();
        for site in &self.sites[..self.control_sites] {
            let can_last = |kind: &FaultKind| kind.wire().is_some_and(Wire::can_last);
            // A fault that came once to all calls would only be the first call's.
            if self.is_of_all_calls(site) {
                plans
                    .extend(self.kinds(site).map(|it| vec![site.at.fault(&it.name, can_last(it))]));
            } else {
                // A retry hides a misread reply, so one kind of each class lasts without waiting to see one.
                let mut classes = FxHashSet::default();
                let firsts = self.kinds(site).filter(|it| can_last(it) && classes.insert(it.class));
                plans.extend(firsts.map(|kind| vec![site.at.fault(&kind.name, true)]));
                plans.extend(self.kinds(site).map(|kind| vec![site.at.fault(&kind.name, false)]));
            }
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

    /// Each late answer at each site of the control, held for minutes.
    pub fn overdue_singles(&self) -> Vec<Vec<Fault>> {
        let at_each = self.sites[..self.control_sites].iter().flat_map(|site| {
            let late = self.kinds(site).filter(|kind| kind.wire().is_some_and(Wire::is_late));
            late.map(|kind| vec![Fault { overdue: true, ..site.at.fault(&kind.name, false) }])
        });
        at_each.collect()
    }

    /// Learns from a run of `faults` that reached these sites after the last of them.
    pub fn learn(&mut self, faults: &[Fault], reached: Vec<Reached>) {
        let Some(last) = faults.last() else { return };
        let mut later = Vec::with_capacity(reached.len());
        for site in reached {
            let retry = Address { attempt: last.attempt + 1, ..site.at.clone() };
            let can_last =
                self.kinds(&site).any(|kind| kind.name == last.kind && kind.can_last(site.kind));
            if faults.len() == 1
                && can_last
                && site.at == retry
                && (&last.site, &last.call) == (&retry.site, &retry.call)
            {
                self.opened.extend(outages(last));
                let lasting = Fault { lasting: true, ..last.clone() };
                if self.singles.iter().all(|(single, _)| *single != lasting) {
                    self.opened.push(vec![lasting]);
                }
            }
            let number = *self.numbers.entry(site.at.clone()).or_insert(self.sites.len() as u32);
            if number as usize == self.sites.len() {
                let after =
                    |kind: &FaultKind| [faults, &[site.at.fault(&kind.name, false)]].concat();
                let plans = self.kinds(&site).map(after);
                let plans: Vec<_> = plans.filter(|plan| !self.is_left_for_later(plan)).collect();
                self.opened.extend(plans);
                self.sites.push(site);
            }
            later.push(number);
        }
        if let [single] = faults {
            self.singles.push((single.clone(), later));
        }
    }

    /// Whether a seed's case would be the control over again, in a world with no delays.
    pub fn is_idle_seed(&self, seed: u64) -> bool {
        let sites = self.sites[..self.control_sites].iter();
        let sites: Vec<_> = sites.filter(|site| !self.is_of_all_calls(site)).collect();
        !sites.is_empty() && !draws_a_fault(&self.scenario, seed, &sites)
    }

    fn is_of_all_calls(&self, site: &Reached) -> bool {
        self.scenario.subject.all_calls.as_ref() == Some(&site.at.call)
    }

    /// Every fault at each site that was first reached since this was last called.
    pub fn take_opened(&mut self) -> Vec<Vec<Fault>> {
        std::mem::take(&mut self.opened)
    }
}

/// The same failure on several attempts in a row, for an agent that starts over once its SDK gives up.
/// The shorter outlasts the SDKs that try up to three times. Those that try up to seven retry away
/// what is left of the longer.
fn outages(first: &Fault) -> Vec<Vec<Fault>> {
    let lengths: &[u32] =
        if ["model-500", "tool-500"].contains(&first.kind.as_str()) { &[3, 7] } else { &[] };
    let later = |by| Fault { attempt: first.attempt + by, ..first.clone() };
    lengths
        .iter()
        .filter(|_| !first.lasting)
        .map(|&length| (0..length).map(later).collect())
        .collect()
}
