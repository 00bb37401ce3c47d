//! Which fault fires, and after what delay, when the subject arrives at a site.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::swarm::Swarm;
use super::{Case, Stage};
use crate::fault::{Address, Delay, Disruption, Fault, FaultKind, Feature, SiteKind, Wire};
use crate::history::{Fired, LifeEvent, Reached, What};
use crate::ids::{Name, Node, Scope};
use crate::scenario::InPlay;

/// An arrival at a site, before the plan has been asked for a fault.
pub struct Arrival {
    at: Address,
    /// Its address among the attempts of all calls, if the scenario has an id for them all.
    among_all: Option<Box<Address>>,
    scope: Scope,
    kind: SiteKind,
    pub delay_ms: u32,
}

impl Arrival {
    fn is_hit_by(&self, fault: &Fault) -> bool {
        fault.hits(&self.at) || self.among_all.as_ref().is_some_and(|at| fault.hits(at))
    }
}

/// How far a case has come in its plan.
pub(super) struct Schedule {
    swarm: Option<Swarm>,
    pub explores: bool,
    /// By site and scope. No scope stands for all calls together.
    attempts: FxHashMap<(Name, Option<Scope>), u32>,
    /// Which of the plan's faults have fired.
    fired: Vec<bool>,
    /// The sites and kinds of faults that are not to fire.
    muted: Vec<(Name, Name)>,
    is_healed: bool,
    /// How many lives of a durable subject are running.
    lives: usize,
}

impl Schedule {
    pub fn new(case: &Case) -> Self {
        Self {
            swarm: case.seed.map(|seed| Swarm::new(&case.scenario, seed)),
            explores: case.explores,
            attempts: FxHashMap::with_capacity_and_hasher(112, Default::default()),
            fired: vec![false; case.plan.faults.len()],
            muted: Vec::new(),
            is_healed: false,
            lives: 0,
        }
    }

    /// Parts the plan's faults into those that fired and those that did not.
    pub fn close(&mut self, planned: Vec<Fault>) -> (Vec<Fault>, Vec<Fault>) {
        // A thread that was given up on may still arrive at sites.
        self.is_healed = true;
        let mut fired = std::mem::take(&mut self.fired).into_iter();
        planned.into_iter().partition(|_| fired.next() == Some(true))
    }

    fn next_attempt(&mut self, site: &Name, scope: Option<Scope>, call: Name) -> Address {
        let attempt = self.attempts.entry((site.clone(), scope)).or_default();
        *attempt += 1;
        Address { site: site.clone(), call, attempt: *attempt }
    }

    /// A third life at once shows nothing that a second does not, and costs a cold start.
    fn would_make_triplets(&self, kind: &FaultKind) -> bool {
        self.lives > 1 && matches!(kind.action.disruption(), Some(Disruption::Twin { .. }))
    }

    fn is_muted(&self, site: &Name, kind: &FaultKind) -> bool {
        self.muted.iter().any(|(muted_at, name)| (muted_at, name) == (site, &kind.name))
    }
}

impl Stage {
    /// Keeps each kind of fault from firing at the site beside it.
    pub fn mute(&mut self, sites_and_kinds: Vec<(Name, Name)>) {
        self.schedule.muted = sites_and_kinds;
    }

    /// Stops the faults. Says whether they had been on.
    pub fn heal(&mut self) -> bool {
        let were_on = !std::mem::replace(&mut self.schedule.is_healed, true);
        if were_on {
            self.note(Scope::Process, What::Healed);
        }
        were_on
    }

    pub fn note_life(&mut self, number: usize, turn: LifeEvent) {
        let lives = &mut self.schedule.lives;
        match turn {
            LifeEvent::Begins => *lives = 1,
            LifeEvent::BeginsAsTwin => *lives += 1,
            LifeEvent::Ends(_) => *lives = lives.saturating_sub(1),
            LifeEvent::Freezes | LifeEvent::Thaws => {}
        }
        self.note(Scope::Process, What::Life { number, turn });
    }

    /// Whether the case is about one fault that comes once.
    pub fn has_single_fault(&self) -> bool {
        self.schedule.swarm.is_none()
            && matches!(&self.record.plan.faults[..], [only] if !only.lasting)
    }

    pub fn any_fault_fired(&self) -> bool {
        self.schedule.fired.contains(&true)
    }

    pub fn arrive(&mut self, site: Name, kind: SiteKind, scope: Scope) -> Arrival {
        let at = self.schedule.next_attempt(&site, Some(scope), self.scenario.id(scope));
        let among_all = match (&self.scenario.subject.all_calls, scope) {
            (Some(id), Scope::Call(_)) => {
                Some(Box::new(self.schedule.next_attempt(&site, None, id.clone())))
            }
            _ => None,
        };
        Arrival { delay_ms: self.delay_ms(&at).unwrap_or(0), at, among_all, scope, kind }
    }

    fn delay_ms(&mut self, at: &Address) -> Option<u32> {
        if self.schedule.is_healed || !self.world.has(Feature::Delays) {
            return None;
        }
        let delays = &mut self.record.plan.delays;
        let Some(swarm) = &self.schedule.swarm else {
            return delays.iter().find(|delay| delay.hits(at)).map(|delay| delay.ms);
        };
        let ms = swarm.delay_ms(at)?;
        let Address { site, call, attempt } = at.clone();
        delays.push(Delay { ms, site, call, attempt });
        Some(ms)
    }

    /// Arrives at a site and gives its fault, for a world in which a site takes no time.
    pub fn visit(
        &mut self,
        site: &str,
        kind: SiteKind,
        scope: Scope,
        applies: impl Fn(&FaultKind) -> bool,
    ) -> Option<Arc<FaultKind>> {
        let arrival = self.arrive(site.into(), kind, scope);
        self.fault(Node::Agent, arrival, applies)
    }

    /// The fault that fires at this arrival, among those that `applies` to the state of the world.
    pub fn fault(
        &mut self,
        node: Node,
        arrival: Arrival,
        applies: impl Fn(&FaultKind) -> bool,
    ) -> Option<Arc<FaultKind>> {
        if self.schedule.is_healed {
            return None;
        }
        if let Some(drawn) = self.drawn(&arrival, &applies) {
            self.record.plan.faults.push(drawn);
            self.schedule.fired.push(false);
        }
        match self.planned(&arrival, &applies) {
            Some((index, kind)) => {
                self.fire(index, &kind, node, arrival);
                Some(kind)
            }
            None => {
                self.explore(arrival, &applies);
                None
            }
        }
    }

    fn can_fire(&self, arrival: &Arrival, kind: &FaultKind, applies: Applies) -> bool {
        self.world.can_play(kind, arrival.kind)
            && self.network.admits(kind, arrival.scope)
            && self.client_admits(kind)
            && applies(kind)
            && !self.schedule.would_make_triplets(kind)
            && !self.schedule.is_muted(&arrival.at.site, kind)
    }

    fn is_in_play(&self, arrival: &Arrival, fault: &InPlay, applies: Applies) -> bool {
        fault.can_hit(&arrival.at.site, arrival.kind)
            && self.can_fire(arrival, &fault.kind, applies)
    }

    /// The fault that the seed adds to the plan here, unless the plan has one already.
    fn drawn(&self, arrival: &Arrival, applies: Applies) -> Option<Fault> {
        let swarm = self.schedule.swarm.as_ref()?;
        if self.record.plan.faults.iter().any(|fault| arrival.is_hit_by(fault)) {
            return None;
        }
        let in_play = |fault: &InPlay| self.is_in_play(arrival, fault, applies);
        let (kind, lasting) = swarm.fault(&self.scenario, &arrival.at, arrival.kind, in_play)?;
        Some(arrival.at.fault(&kind.name, lasting))
    }

    /// The plan's fault for this arrival, with its place in the plan.
    fn planned(&self, arrival: &Arrival, applies: Applies) -> Option<(usize, Arc<FaultKind>)> {
        let faults = self.record.plan.faults.iter().enumerate();
        let hitting = faults.filter(|(_, fault)| arrival.is_hit_by(fault));
        // The latest to begin wins, so that a single attempt can differ from a lasting fault.
        let (index, fault) = hitting.max_by_key(|(_, fault)| fault.attempt)?;
        let kind = self.scenario.dialect.fault(&fault.kind)?;
        self.can_fire(arrival, kind, applies).then(|| (index, kind.clone()))
    }

    fn fire(&mut self, index: usize, kind: &Arc<FaultKind>, node: Node, arrival: Arrival) {
        if !std::mem::replace(&mut self.schedule.fired[index], true) {
            self.record.reached.clear();
        }
        let Arrival { at, scope, kind: site_kind, .. } = arrival;
        self.note(scope, What::Fault(Fired { kind: kind.clone(), site: at.site, site_kind, node }));
    }

    /// Fires the plan's refused connection, if it has one, before any request.
    pub(super) fn fire_refused_connection(&mut self) -> Option<Arc<FaultKind>> {
        let dialect = &self.scenario.dialect;
        let (index, site, kind) =
            self.record.plan.faults.iter().enumerate().find_map(|(index, fault)| {
                let kind = dialect.fault(&fault.kind).filter(|kind| refuses_connection(kind))?;
                Some((index, fault.site.clone(), kind.clone()))
            })?;
        let arrival = self.arrive(site, SiteKind::Wire, Scope::Call(0));
        self.fire(index, &kind, Node::Agent, arrival);
        Some(kind)
    }

    /// Tells the search which faults could have fired here.
    fn explore(&mut self, arrival: Arrival, applies: Applies) {
        if !self.schedule.explores {
            return;
        }
        // A gate that is broken for every call is a case of its own.
        if let Some(at) = &arrival.among_all
            && (at.attempt, arrival.kind) == (1, SiteKind::Wire)
        {
            let is_of_gate = |kind: &FaultKind| kind.wire().is_some() && !refuses_connection(kind);
            self.reach(at, &arrival, &|kind| applies(kind) && is_of_gate(kind));
        }
        self.reach(&arrival.at, &arrival, applies);
    }

    fn reach(&mut self, at: &Address, arrival: &Arrival, applies: Applies) {
        let all = (0..).zip(&self.scenario.faults);
        let in_play = all.filter(|(_, fault)| self.is_in_play(arrival, fault, applies));
        let faults: Vec<u16> = in_play.map(|(index, _)| index).collect();
        if !faults.is_empty() {
            self.record.reached.push(Reached { at: at.clone(), kind: arrival.kind, faults });
        }
    }
}

type Applies<'a> = &'a dyn Fn(&FaultKind) -> bool;

pub(super) fn refuses_connection(kind: &FaultKind) -> bool {
    matches!(kind.wire(), Some(Wire::Refused))
}
