//! Chooses the cases of one generated scenario, each by what those before it reached.

use std::sync::Arc;

use fastrand::Rng;
use rustc_hash::FxHashSet;

use super::pool::Ran;
use crate::fault::{Address, Fault, FaultKind, OUTAGE, Plan, SiteKind};
use crate::history::Reached;
use crate::ids::Name;
use crate::scenario::{Act, CallSpec, Scenario};
use crate::stage::{Case, rng};

/// Of each so many cases, one has its faults and delays drawn blindly.
const BLIND_EVERY: u8 = 5;
/// Of each so many lasting faults, one hits all later calls too.
const SPREADS_EVERY: u8 = 4;
/// Of each so many cases about recovery, one tries a crash at a new site.
const CRASHES_EVERY: u8 = 4;
const CRASH: &str = "crash";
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
        let is_stormy = has_delays && self.rng.u8(..100) < self.wire_share() / 2;
        let plan = match is_stormy {
            true => Some(storm(&self.scenario, &mut self.rng)),
            false => self.plan_for_recovery().or_else(|| self.longer_plan()),
        };
        let case = match plan.filter(|_| !is_blind) {
            Some(plan) => Case::planned(&self.scenario, plan),
            None => Case::seeded(&self.scenario, self.rng.u64(..)),
        };
        Case { explores: true, ..case }
    }

    /// The percentage of the families in play that are of the wire.
    fn wire_share(&self) -> u8 {
        let kinds = self.scenario.faults.iter().map(|it| &it.kind);
        let families: FxHashSet<_> = kinds.map(|it| (it.family, it.wire().is_some())).collect();
        let of_wire = families.iter().filter(|(_, is_of_wire)| *is_of_wire).count();
        (100 * of_wire / families.len().max(1)) as u8
    }

    pub fn learn(&mut self, ran: &Ran) {
        // A copy has no spare room. These lists are most of a search's memory.
        let (plan, reached) = (ran.record.plan.clone(), ran.record.reached.clone());
        if plan.faults.is_empty() {
            self.control_sites.extend(reached.iter().map(|site| site.at.clone()));
        }
        self.branches.extend((!reached.is_empty()).then_some((plan, reached)));
    }

    /// A crash, or after one a fault in what only the next process does. Recovery is code that a
    /// single fault never breaks, and two drawn anywhere hardly ever.
    fn plan_for_recovery(&mut self) -> Option<Plan> {
        let steps = &self.scenario.workload.steps;
        // Only then are the faults still on when a lease lapses.
        if !matches!(steps.last()?.act, Act::Wait(_)) {
            return None;
        }
        let wants_new_crash = self.rng.u8(..CRASHES_EVERY) == 0;
        let after_crash = if wants_new_crash { None } else { self.fault_after_crash() };
        after_crash.or_else(|| self.crash())
    }

    fn crash(&mut self) -> Option<Plan> {
        let (control, reached) = self.branches.first()?;
        let is_crash = |fault: &u16| self.scenario.faults[usize::from(*fault)].kind.name == CRASH;
        let sites = Vec::from_iter(reached.iter().filter(|site| site.faults.iter().any(is_crash)));
        let faults = vec![self.rng.choice(sites)?.at.fault(CRASH, false)];
        Some(Plan { faults, ..control.clone() })
    }

    /// At a site of the run that was cut off, or of no run.
    fn fault_after_crash(&mut self) -> Option<Plan> {
        let Self { scenario, rng, branches, .. } = self;
        let is_crash = |plan: &Plan| matches!(&plan.faults[..], [only] if only.kind == CRASH);
        let (plan, reached) = branches.iter().rfind(|(plan, _)| is_crash(plan))?;
        let run_of = |id: &Name| scenario.run_of(scenario.scope(id));
        let is_of_recovery = |site: &&Reached| {
            run_of(&site.at.call).is_none_or(|run| Some(run) == run_of(&plan.faults[0].call))
        };
        let (site, kind) =
            pick(scenario, &Vec::from_iter(reached.iter().filter(is_of_recovery)), rng)?;
        let mut plan = plan.clone();
        plan.faults.push(site.at.fault(&kind.name, kind.can_last(site.kind) && rng.bool()));
        Some(plan)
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
        let fault = site.at.fault(&kind.name, kind.can_last(site.kind) && lasts(kind, rng));
        let spreads = fault.lasting && rng.u8(..SPREADS_EVERY) == 0;
        plan.faults.extend(if spreads { from_then_on(scenario, fault) } else { vec![fault] });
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

/// A retry hides one outage.
fn lasts(kind: &FaultKind, rng: &mut Rng) -> bool {
    rng.u8(..100) < if kind.meaning() == OUTAGE { 70 } else { 40 }
}

/// The fault, and the same for each later call, as when a link or a store is down for good.
fn from_then_on(scenario: &Scenario, fault: Fault) -> Vec<Fault> {
    let later = scenario.workload.calls.iter().skip_while(|call| call.id != fault.call).skip(1);
    let same = |call: &CallSpec| Fault { call: call.id.clone(), attempt: 1, ..fault.clone() };
    std::iter::once(fault.clone()).chain(later.map(same)).collect()
}

/// Faults on most requests to the gate. A client remembers, so what it does wrong may take several.
fn storm(scenario: &Scenario, rng: &mut Rng) -> Plan {
    let of_wire = scenario.faults.iter().map(|it| &*it.kind).filter(|it| it.wire().is_some());
    let weight = |kind: &FaultKind| if kind.meaning() == OUTAGE { 3 } else { 1 };
    let kinds: Vec<_> = of_wire.flat_map(|kind| std::iter::repeat_n(kind, weight(kind))).collect();
    let mut faults = Vec::new();
    for call in &scenario.workload.calls {
        for checkpoint in &scenario.dialect.checkpoints {
            for attempt in 1..=[0, 0, 1, 1, 1, 2][rng.usize(..6)] {
                let at = Address { site: checkpoint.name.clone(), call: call.id.clone(), attempt };
                let Some(kind) = rng.choice(&kinds) else { break };
                faults
                    .push(at.fault(&kind.name, kind.can_last(SiteKind::Wire) && lasts(kind, rng)));
            }
        }
    }
    Plan { schedule: rng.u32(..), ..Plan::of(faults) }
}
