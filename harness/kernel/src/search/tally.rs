//! Adds one case to the report, and checks by reruns what one run cannot show.

use super::Search;
use super::pool::{Job, Ran};
use super::triage::Triage;
use crate::history::{self, Event, digest};
use crate::input::InputError;
use crate::judge::Symptom;
use crate::judge::invariants::{Invariant, NO_PAUSE};
use crate::judge::{Violation, invariants};
use crate::report::{Divergence, Phase, line};
use crate::scenario::Scenario;
use crate::stage::Case;

/// A busy machine can make a subject in real time break these with no fault of its own.
const TIMED: [&str; 5] =
    ["run-ends", invariants::LIVENESS, "posture-holds", "cancel-stops", "retries-back-off"];
/// A pause of random length is now and then too short to count: botocore's, once in a hundred.
const PAUSE_RERUNS: usize = 3;

impl Search<'_> {
    pub(super) fn tally(
        &mut self,
        phase: Phase,
        case: &Case,
        ran: &Ran,
        shrinks: bool,
    ) -> Result<(), InputError> {
        let scenario = &case.scenario;
        self.report.count_case(phase, &ran.record, &ran.judgement);
        if self.world.is_repeatable {
            self.report.digest = self.report.digest.wrapping_add(ran.judgement.digest);
        }
        if phase == Phase::Saved {
            self.report.check_plan_was_followed(&scenario.name, &ran.record);
        }
        let wanted = |name: &str| {
            self.options.until.as_ref().map(|pattern| crate::ids::matches(pattern, name))
        };
        // To wait for a server that was blocked, or give up without it, is no fault of the subject's.
        let is_judged = |name: &str| !(ran.record.was_blocked && TIMED.contains(&name));
        let violations = ran.judgement.violations.iter().filter(|(it, _)| is_judged(it.name));
        let mut open = Vec::new();
        for (invariant, violation) in violations.clone() {
            let is_told = ran.judgement.findings().any(|(told, _)| told.name == invariant.name);
            let looked_for = self.options.until.as_deref() == Some(invariant.name);
            // A search for one invariant spends no time on the causes of the others.
            let shrinks = shrinks && wanted(invariant.name) != Some(false);
            let mut triage =
                Triage { pool: &mut self.pool, report: &mut self.report, scenario, shrinks };
            if (is_told || looked_for) && !triage.file(ran, invariant, violation)? {
                self.found_enough |= wanted(invariant.name) == Some(true);
                open.push(violation.at);
            }
        }
        for (invariant, violation) in violations {
            self.report.count_violation(
                &scenario.name,
                invariant.name,
                !open.contains(&violation.at),
            );
        }
        let tally = self.report.scenario_mut(&scenario.name);
        tally.failed += u64::from(!open.is_empty());
        tally.took += ran.took;
        Ok(())
    }

    /// The case, without what only a busy machine or chance has broken.
    pub(super) fn confirmed(&mut self, case: &Case, ran: Ran) -> Result<Ran, InputError> {
        if self.world.is_repeatable || ran.record.was_blocked {
            return Ok(ran);
        }
        let mut ran = self.rerun_if_slow(case, ran)?;
        let is_new = self.report.all_findings.iter().all(|found| found.cause != NO_PAUSE);
        if lacks_pause(&ran) && is_new && self.pauses_in_a_rerun(case)? {
            ran.judgement.violations.retain(|(_, it)| it.cause != NO_PAUSE);
        }
        Ok(ran)
    }

    fn pauses_in_a_rerun(&mut self, case: &Case) -> Result<bool, InputError> {
        for _ in 0..PAUSE_RERUNS {
            if self.pool.run_one(case.clone().confirming())?.is_some_and(|it| !lacks_pause(&it)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A case that may only have been slow is judged by a rerun with nothing else running, and more patience.
    fn rerun_if_slow(&mut self, case: &Case, ran: Ran) -> Result<Ran, InputError> {
        let is_doubtful = |(invariant, violation): &(&Invariant, Violation)| {
            TIMED.contains(&invariant.name)
                && violation.symptom != Some(Symptom::FollowsForEver)
                && self.report.all_findings.iter().all(|found| found.cause != violation.cause)
        };
        let violations = &ran.judgement.violations;
        let may_be_patient =
            violations.iter().any(|it| is_doubtful(it) && it.1.symptom == Some(Symptom::NeverEnds));
        let may_be_slow = !violations.is_empty() && violations.iter().all(is_doubtful);
        if !(may_be_patient || may_be_slow) {
            return Ok(ran);
        }
        let rerun = self.pool.run_one(case.clone().confirming())?;
        Ok(rerun.map_or(ran, |rerun| Ran { is_rerun: true, ..rerun }))
    }

    pub(super) fn check_determinism(&mut self, first: Vec<(Case, Ran)>) -> Result<(), InputError> {
        if self.pool.hung_threads > 0 {
            return Ok(());
        }
        let jobs = first.iter().map(|(case, _)| Job { case: case.clone(), keeps_events: true });
        let second = self.pool.run(jobs.collect(), &mut |_| ())?;
        for ((case, first), second) in first.iter().zip(second) {
            let Some(second) = second else { continue };
            self.report.reruns += 1;
            if first.judgement.digest != second.judgement.digest
                && self.report.nondeterministic.is_none()
            {
                self.report.nondeterministic =
                    Some(divergence(case, &first.record.events, &second.record.events));
            }
        }
        Ok(())
    }
}

fn lacks_pause(ran: &Ran) -> bool {
    ran.judgement.violations.iter().any(|(_, it)| it.cause == NO_PAUSE)
}

fn divergence(case: &Case, first: &[Event], second: &[Event]) -> Divergence {
    let same = |(one, other): &(&Event, &Event)| {
        digest("", std::slice::from_ref(*one)) == digest("", std::slice::from_ref(*other))
    };
    let event = first.iter().zip(second).take_while(same).count();
    Divergence {
        scenario: case.scenario.name.clone(),
        seed: case.seed,
        faults: case.plan.faults.clone(),
        event,
        first: describe(&case.scenario, first.get(event)),
        second: describe(&case.scenario, second.get(event)),
    }
}

fn describe(scenario: &Scenario, event: Option<&Event>) -> String {
    let Some(event) = event else { return "the history has ended".into() };
    let text = match (line(scenario, event), &event.what) {
        (Some(line), history::What::Request { body, .. }) => {
            format!("{}  {}", line.parties(), String::from_utf8_lossy(body))
        }
        (Some(line), _) => format!("{}  {}", line.parties(), line.text),
        (None, what) => format!("{what:?}"),
    };
    crate::text::excerpt(&format!("at {:?}: {text}", event.at), 300)
}
