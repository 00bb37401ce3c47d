//! The controls: each scenario with no fault. A subject that runs nothing then proves nothing.

use std::sync::Arc;

use super::Search;
use super::batch::Place;
use super::pool::{Job, Ran};
use super::space::Space;
use crate::history::Ending;
use crate::history::What;
use crate::input::InputError;
use crate::judge::Symptom;
use crate::judge::invariants::LIVENESS;
use crate::report::{FailedControl, Phase, timeline};
use crate::scenario::{Origin, Scenario};
use crate::stage::Case;

const NEVER_ENDS: &str =
    "even with no fault it never ends, which is accepted, so no fault was played";
const TIMELINE_LINES_MAX: usize = 12;

impl Search<'_> {
    /// The scenarios whose control had an effect, or needed none.
    pub(super) fn controls(
        &mut self,
        scenarios: &[Arc<Scenario>],
    ) -> Result<Vec<Space>, InputError> {
        let cases: Vec<Case> = scenarios.iter().map(Case::control).collect();
        let place = Place { phase: Phase::Controls, done: 0, total: Some(cases.len() as u64) };
        let jobs = cases.iter().map(|case| Job { case: case.clone(), keeps_events: true });
        let results = self.run_jobs(place, jobs.collect())?;

        let (mut spaces, mut reruns) = (Vec::new(), Vec::new());
        for (case, ran) in cases.into_iter().zip(results) {
            let is_ours = self.next_is_ours();
            let Some(ran) = ran.filter(|_| !self.found_enough) else { continue };
            let mut ran = self.confirmed(&case, ran)?;
            // If even this case never ends, every other would only wait out its limit too.
            let mut violations = ran.judgement.violations.iter();
            let ends =
                violations.all(|(_, violation)| violation.symptom != Some(Symptom::NeverEnds));
            let fits = !ran.record.has(|what| matches!(what, What::Ended(Ending::TooLarge(_))));
            if self.passes(&case.scenario, &mut ran)? && ends && fits {
                spaces.push(Space::new(&case.scenario, &mut ran.record));
            }
            if is_ours {
                self.tally(Phase::Controls, &case, &ran, true)?;
                let tally = self.report.scenario_mut(&case.scenario.name);
                tally.unplayed.extend((!ends && tally.failed == 0).then(|| NEVER_ENDS.into()));
                reruns.extend(self.world.is_repeatable.then_some((case, ran)));
            }
        }
        self.check_determinism(reruns)?;
        Ok(spaces)
    }

    pub(super) fn control_has_effect(
        &mut self,
        scenario: &Arc<Scenario>,
    ) -> Result<bool, InputError> {
        match self.pool.run_one(Case::control(scenario))? {
            Some(mut ran) => self.passes(scenario, &mut ran),
            None => Ok(false),
        }
    }

    /// A control with no effect is inconclusive, so it loses its violation of liveness.
    fn passes(&mut self, scenario: &Scenario, ran: &mut Ran) -> Result<bool, InputError> {
        for event in ran.record.events.iter().filter(|_| scenario.must_not_start.is_none()) {
            if let What::BadSettings(error) = &event.what {
                return Err(InputError::new(error));
            }
        }
        let violations = &mut ran.judgement.violations;
        let owes_an_effect = repeats_own_calls(scenario)
            || violations.iter().any(|(invariant, _)| invariant.name == LIVENESS);
        if ran.judgement.any_effect || !owes_an_effect {
            return Ok(true);
        }
        violations.retain(|(invariant, _)| invariant.name != LIVENESS);
        let mut timeline = timeline(&ran.record, [].into_iter());
        timeline.drain(..timeline.len().saturating_sub(TIMELINE_LINES_MAX));
        let stderr = ran.record.stderr.clone();
        self.report.scenario_mut(&scenario.name).failed_control =
            Some(FailedControl { timeline, stderr });
        Ok(false)
    }
}

/// Whether the control is one in which the subject has made calls by itself before. If it now makes
/// none, no invariant is broken, as none is owed until it is asked about.
fn repeats_own_calls(scenario: &Scenario) -> bool {
    let calls = &scenario.workload.calls;
    calls.iter().any(|call| call.origin == Origin::Own && !call.optional)
        && calls.iter().all(|call| call.expect.is_empty() && call.after.is_empty())
}
