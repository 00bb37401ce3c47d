//! Builds a report up, case by case.

use super::{FaultTally, Finding, Phase, ReportData, ScenarioTally, Trigger};
use crate::fault::Fault;
use crate::history::{Origin, Record};
use crate::ids::Name;
use crate::judge::invariants::REPEATS;
use crate::judge::{Judgement, STATES};
use crate::scenario::{Kind, NamedFault, Scenario, SubjectProfile};
use crate::text::add_new;

const TRIGGERS_MAX: usize = 400;

impl Trigger {
    pub fn new(scenario: &Scenario, route: Option<Name>, faults: Vec<Fault>) -> Self {
        let tool = if let Kind::BuiltIn { for_tool } = &scenario.kind { for_tool } else { &None };
        let SubjectProfile { default_tool, usual_routes, .. } = &scenario.subject;
        let called =
            tool.as_ref().or(default_tool.as_ref()).or(route.as_ref()).or(usual_routes.first());
        let called = called.filter(|_| scenario.is_built_in()).cloned();
        let (scenario, tool) = (scenario.name.clone(), tool.clone());
        Self { scenario, tool, called, route, about: Vec::new(), faults }
    }

    /// Its scenario's name, were its tool the first on offer.
    pub fn scenario_for_any_tool(&self) -> Name {
        let part = self.tool.as_ref().map(|tool| format!(":{tool}"));
        part.map_or(self.scenario.clone(), |part| self.scenario.replacen(&part, "", 1).into())
    }

    /// As in `lost-reply + bare-502`.
    pub fn kinds(&self) -> String {
        Vec::from_iter(self.faults.iter().map(|fault| fault.kind.as_str())).join(" + ")
    }

    /// Whether it has a fault of the same kind at the same site, whatever the call.
    pub fn has(&self, fault: &Fault) -> bool {
        self.faults.iter().any(|own| is_alike(own, fault))
    }

    fn is_within(&self, faults: &[Fault]) -> bool {
        self.faults.iter().all(|own| faults.iter().any(|fault| is_alike(own, fault)))
    }
}

fn is_alike(one: &Fault, other: &Fault) -> bool {
    (&one.kind, &one.site) == (&other.kind, &other.site)
}

impl Finding {
    pub(crate) fn add_trigger(&mut self, trigger: Trigger) {
        let same = |other: &Trigger| {
            (&other.scenario, &other.route) == (&trigger.scenario, &trigger.route)
                && other.is_within(&trigger.faults)
                && trigger.about.iter().all(|name| other.about.contains(name))
        };
        if self.triggers.len() < TRIGGERS_MAX && !self.triggers.iter().any(same) {
            self.triggers.push(trigger);
        }
    }

    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.origin.iter().chain(&self.other_origins)
    }

    /// Whether the trigger is the first of its tool or route, whose code may have a mistake of its own.
    pub(crate) fn lacks_origin_for(&self, trigger: &Trigger) -> bool {
        self.origin.is_some()
            && self
                .triggers
                .iter()
                .all(|it| (&it.tool, &it.route) != (&trigger.tool, &trigger.route))
    }

    pub(crate) fn add_origin(&mut self, origin: Origin) {
        if self.origins().all(|it| it.to_blame() != origin.to_blame()) {
            self.other_origins.push(origin);
        }
    }
}

impl ReportData {
    pub fn note(&mut self, note: String) {
        add_new(&mut self.notes, &[note]);
    }

    pub(crate) fn scenario_mut(&mut self, name: &str) -> &mut ScenarioTally {
        let found = self.scenarios.iter_mut().find(|tally| tally.name == name);
        found.expect("the report was made for these scenarios")
    }

    pub(crate) fn count_case(&mut self, phase: Phase, record: &Record, judgement: &Judgement) {
        self.cases += 1;
        *self.stages.entry(phase).or_default() += 1;
        let tally = self.scenario_mut(&record.scenario.name);
        tally.cases += 1;
        if record.plan.faults.is_empty() {
            tally.clean_effects = record.effect_count();
        }
        tally.cut_short = tally.cut_short.take().or(judgement.cut_short.clone());
        for invariant in &judgement.held {
            tally.invariants.entry(Name::new_static(invariant.name)).or_default().held += 1;
        }
        for invariant in &judgement.on_claims {
            tally.invariants.entry(Name::new_static(invariant.name)).or_default().on_claims += 1;
        }
        tally.unfired.retain(|named| !has_fired(named, record));
        for (state, count) in STATES.iter().zip(judgement.states).filter(|(_, count)| *count > 0) {
            *tally.states.entry(Name::new_static(state.name)).or_default() += u64::from(count);
        }
        for kind in &judgement.fired {
            tally.faults.entry(kind.clone()).and_modify(|fault| fault.fired += 1);
        }
    }

    pub(crate) fn count_violation(&mut self, scenario: &str, invariant: &str, accepted: bool) {
        let tally = self.scenario_mut(scenario).invariants.entry(invariant.into()).or_default();
        *(if accepted { &mut tally.accepted } else { &mut tally.violated }) += 1;
    }

    pub(crate) fn check_plan_was_followed(&mut self, scenario: &str, record: &Record) {
        for fault in &record.missed {
            self.note(format!("{scenario} left its plan: it never came to {fault}."));
        }
        self.scenario_mut(scenario).left_plan =
            record.plan.faults.is_empty() && !record.missed.is_empty();
    }

    /// One case cannot show what a whole search must.
    pub(crate) fn only_replays(&mut self) {
        for tally in &mut self.scenarios {
            (tally.must_reach, tally.unfired, tally.is_one_case) = (Vec::new(), Vec::new(), true);
        }
        self.accepted.iter_mut().for_each(|entry| entry.seen = true);
    }

    /// Those of `about` that no trigger which `larger` contains is about.
    pub(crate) fn unexplained(
        &self,
        invariant: &str,
        about: &[Name],
        larger: &Trigger,
    ) -> Vec<Name> {
        let findings = self.all_findings.iter().filter(|it| it.invariant == invariant);
        let triggers = findings.flat_map(|it| &it.triggers);
        let within =
            triggers.filter(|it| it.scenario == larger.scenario && it.is_within(&larger.faults));
        let explained = Vec::from_iter(within.flat_map(|it| &it.about));
        about.iter().filter(|name| !explained.contains(name)).cloned().collect()
    }

    /// A finding with this cause, and a trigger of it that `larger` contains, whose case had so many `effects`.
    pub(crate) fn trigger_within(
        &self,
        invariant: &str,
        cause: &str,
        larger: &Trigger,
        effects: usize,
    ) -> Option<(usize, Trigger)> {
        let is_within = |it: &Trigger| {
            it.scenario == larger.scenario
                && (it.route.is_none() || it.route == larger.route)
                && it.is_within(&larger.faults)
        };
        // A repeat is worded by the faults before it, of which some may have had no part in it. They
        // had one if they added an effect to a repeat that needs no fault.
        let has_no_more =
            |it: &ScenarioTally| it.name == larger.scenario && effects <= it.clean_effects;
        let may_be_reworded = |it: &Trigger| {
            invariant == REPEATS
                && (!it.faults.is_empty() || self.scenarios.iter().any(has_no_more))
        };
        let mut all =
            self.all_findings.iter().enumerate().filter(|(_, it)| it.invariant == invariant);
        all.find_map(|(index, finding)| {
            let mut within = finding.triggers.iter().filter(|it| is_within(it));
            Some((index, within.find(|it| finding.cause == cause || may_be_reworded(it))?.clone()))
        })
    }

    /// One that a rerun has shown again takes the place of one with its cause that none has.
    pub(crate) fn add_finding(&mut self, mut new: Finding) {
        let like = self.place_of(&new.invariant, &new.cause, &new.accepted);
        if let Some(mut other) = like.map(|at| self.all_findings.remove(at)) {
            new.found_at_case = other.found_at_case;
            if new.reproduced == Some(false) {
                std::mem::swap(&mut new, &mut other);
            }
            new.cases += other.cases;
            other.triggers.into_iter().for_each(|it| new.add_trigger(it));
        }
        self.all_findings.push(new);
    }

    pub(crate) fn finding_like(
        &mut self,
        invariant: &str,
        cause: &str,
        accepted: &Option<String>,
    ) -> Option<&mut Finding> {
        self.place_of(invariant, cause, accepted).map(|at| &mut self.all_findings[at])
    }

    fn place_of(&self, invariant: &str, cause: &str, accepted: &Option<String>) -> Option<usize> {
        let mut all = self.all_findings.iter();
        all.position(|it| {
            it.invariant == invariant && it.cause == cause && it.accepted == *accepted
        })
    }
}

fn has_fired(named: &NamedFault, record: &Record) -> bool {
    record.plan.faults.iter().any(|fault| {
        let kind = record.scenario.dialect.fault(&fault.kind);
        kind.is_some_and(|kind| named.names(kind)) && named.covers_site(&fault.site)
    })
}

impl ScenarioTally {
    pub(crate) fn new(scenario: &Scenario) -> Self {
        let is_in_play = |name: &Name| match scenario.saved() {
            Some(plan) => plan.faults.iter().any(|fault| fault.kind == *name),
            None => scenario.faults.iter().any(|fault| fault.kind.name == *name),
        };
        let kinds = scenario.dialect.faults.iter().filter(|kind| is_in_play(&kind.name));
        let unfired = |family: &str| FaultTally { family: family.into(), fired: 0 };
        let is_one_case = scenario.saved().is_some();
        let SubjectProfile { has_only_reads, is_like_another, .. } = scenario.subject;
        let owes_nothing =
            is_one_case || is_like_another || has_only_reads && scenario.is_built_in();
        Self {
            name: scenario.name.clone(),
            about: scenario.about.clone(),
            faults: kinds.map(|kind| (kind.name.clone(), unfired(kind.family))).collect(),
            must_reach: if owes_nothing { Vec::new() } else { scenario.reach.clone() },
            is_one_case,
            unfired: scenario.named_faults().to_vec(),
            unplayed: scenario.subject.unplayed.clone(),
            ..Self::default()
        }
    }
}
