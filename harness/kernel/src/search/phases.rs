//! The cases of each phase between the controls and the seeds.

use std::sync::Arc;

use super::Search;
use super::order::novel_first;
use super::pool::Ran;
use super::space::Space;
use crate::fault::{Fault, Feature, Plan};
use crate::input::InputError;
use crate::report::Phase;
use crate::stage::Case;

impl Search<'_> {
    pub(super) fn saved_cases(&mut self, spaces: &[Space]) -> Result<(), InputError> {
        let scenarios = spaces.iter().map(|space| &space.scenario);
        let cases = scenarios.filter_map(|it| Some(Case::planned(it, it.saved().cloned()?)));
        self.run_phase(Phase::Saved, cases.collect(), &mut |_, _| ())
    }

    pub(super) fn singles(&mut self, spaces: &mut [Space]) -> Result<(), InputError> {
        if let Some(changes) = spaces.iter().filter_map(Space::many_changes).max() {
            self.report.note(format!(
                "The subject makes {changes} changes to its files, so each fault hit only some, and a kill all but those amid a transaction. \
                 --full plays them all."
            ));
        }
        let holds_long = self.world.has(Feature::Overdue);
        self.explore(Phase::Singles, spaces, |space| {
            let overdue = holds_long.then(|| space.overdue_singles());
            [space.singles(), overdue.unwrap_or_default()].concat()
        })
    }

    pub(super) fn opened_sites(&mut self, spaces: &mut [Space]) -> Result<(), InputError> {
        (1..self.world.budget.depth)
            .try_for_each(|_| self.explore(Phase::Opened, spaces, Space::take_opened))
    }

    /// Runs each space's `plans`, and has it learn the sites that they reach.
    fn explore(
        &mut self,
        phase: Phase,
        spaces: &mut [Space],
        plans: impl Fn(&mut Space) -> Vec<Vec<Fault>>,
    ) -> Result<(), InputError> {
        let mut cases = Vec::new();
        for space in spaces.iter_mut() {
            let plans = plans(space);
            cases.extend(cases_of(space, plans).map(|case| Case { explores: true, ..case }));
        }
        self.run_phase(phase, novel_first(cases), &mut |case, ran| learn(spaces, case, ran))
    }

    pub(super) fn pairs(&mut self, spaces: &[Space]) -> Result<(), InputError> {
        let mut cases = Vec::new();
        for space in spaces {
            let (pairs, possible) = if self.world.budget.draws_pairs {
                space.drawn_pairs()
            } else {
                space.likeliest_pairs()
            };
            self.report.pairs_possible += possible;
            cases.extend(cases_of(space, pairs));
        }
        self.run_phase(Phase::Pairs, novel_first(cases), &mut |_, _| ())
    }
}

fn cases_of(space: &Space, plans: Vec<Vec<Fault>>) -> impl Iterator<Item = Case> {
    plans.into_iter().map(|faults| Case::planned(&space.scenario, Plan::of(faults)))
}

fn learn(spaces: &mut [Space], case: &Case, ran: &mut Ran) {
    let space = spaces.iter_mut().find(|space| Arc::ptr_eq(&space.scenario, &case.scenario));
    if let Some(space) = space.filter(|_| ran.record.missed.is_empty()) {
        space.learn(&case.plan.faults, std::mem::take(&mut ran.record.reached));
        if let ([single], [_, ..]) = (&case.plan.faults[..], &ran.judgement.violations[..]) {
            space.failing.push(single.clone());
        }
    }
}
