//! Chooses the cases of one generated scenario, each by what those before it reached.

use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::pool::Ran;
use crate::fault::FaultKind;
use crate::history::Reached;
use crate::plan::{Address, Plan};
use crate::scenario::Scenario;
use crate::stage::{Case, rng};

/// Of each so many cases, one has its faults and delays drawn blindly.
const BLIND_EVERY: u8 = 5;
/// How many sites count as coming straight after a fault.
const NEAR: usize = 6;

pub struct Steering {
    pub scenario: Arc<Scenario>,
    rng: Rng,
    /// The plan of each case so far, with the sites that it reached after its last fault.
    branches: Vec<(Plan, Vec<Reached>)>,
    control_sites: FxHashSet<Address>,
}

impl Steering {
    pub fn new(scenario: Scenario, seed: u64) -> Self {
        let (branches, control_sites) = Default::default();
        Self { scenario: scenario.into(), rng: rng(seed, "steering"), branches, control_sites }
    }

    pub fn control(&mut self) -> Case {
        let plan = Plan { schedule: self.rng.u32(..), ..Plan::default() };
        Case { explores: true, ..Case::planned(&self.scenario, plan) }
    }

    pub fn next_case(&mut self, has_delays: bool) -> Case {
        let is_blind = has_delays && self.rng.u8(..BLIND_EVERY) == 0;
        let case = match self.longer_plan().filter(|_| !is_blind) {
            Some(plan) => Case::planned(&self.scenario, plan),
            None => Case::seeded(&self.scenario, self.rng.u64(..)),
        };
        Case { explores: true, ..case }
    }

    pub fn learn(&mut self, ran: &mut Ran) {
        let (plan, reached) = (ran.record.plan.clone(), std::mem::take(&mut ran.record.reached));
        if plan.faults.is_empty() {
            self.control_sites.extend(reached.iter().map(|site| site.at.clone()));
        }
        self.branches.extend((!reached.is_empty()).then_some((plan, reached)));
    }

    /// An earlier plan, with one more fault at a site that it reached.
    fn longer_plan(&mut self) -> Option<Plan> {
        let Self { scenario, rng, branches, control_sites } = self;
        let (plan, reached) = if rng.bool() { branches.first()? } else { rng.choice(&*branches)? };
        // Error paths are the least tried code, and a second fault bites most just after the first.
        let is_fresh =
            |(at, site): &(usize, &Reached)| *at < NEAR || !control_sites.contains(&site.at);
        let is_choosy = !plan.faults.is_empty() && rng.u8(..3) > 0;
        let sites = reached.iter().enumerate().filter(|it| !is_choosy || is_fresh(it));
        let (site, kind) = pick(scenario, &sites.map(|(_, site)| site).collect::<Vec<_>>(), rng)?;
        let mut plan = plan.clone();
        // A retry hides one outage.
        let lasts = rng.u8(..10) < if kind.meaning() == "outage" { 7 } else { 4 };
        plan.faults.push(site.at.fault(&kind.name, kind.can_last(site.kind) && lasts));
        Some(plan)
    }
}

/// Each sort of fault at each named site is as likely as any other, however often that is reached.
fn pick<'a>(
    scenario: &'a Scenario,
    sites: &[&'a Reached],
    rng: &mut Rng,
) -> Option<(&'a Reached, &'a FaultKind)> {
    let kinds =
        |site: &'a Reached| site.faults.iter().map(|it| &*scenario.faults[usize::from(*it)].kind);
    let all: Vec<_> =
        sites.iter().flat_map(|&site| kinds(site).map(move |kind| (site, kind))).collect();
    let sort = |(site, kind): &(&'a Reached, &'a FaultKind)| (&site.at.site, kind.meaning());
    let mut seen = FxHashSet::default();
    let chosen =
        rng.choice(all.iter().map(sort).filter(|it| seen.insert(*it)).collect::<Vec<_>>())?;
    rng.choice(all.into_iter().filter(|it| sort(it) == chosen).collect::<Vec<_>>())
}
