//! Turns failing cases into findings: one for each cause, listing its other triggers.

use std::sync::Arc;

use super::pool::{Pool, Ran};
use super::shrink::Shrinker;
use crate::fault::{Fault, Plan, SiteKind};
use crate::files::CaseFile;
use crate::history::{Fired, Origin, Record, What};
use crate::ids::{Name, Scope};
use crate::input::InputError;
use crate::judge::Symptom;
use crate::judge::Violation;
use crate::judge::invariants::{Invariant, REPEATS};
use crate::report::{Finding, ReportData, Trigger, story};
use crate::scenario::{Needs, Scenario};
use crate::stage::Case;

/// A race in the subject need not show at the first try.
const CONFIRMING_RUNS_MAX: usize = 3;
/// One trigger of a finding may hang on a race, and the next not.
const CONFIRMED_TRIGGERS_MAX: usize = 4;

pub struct Triage<'a> {
    pub pool: &'a mut Pool,
    pub report: &'a mut ReportData,
    pub scenario: &'a Arc<Scenario>,
    pub shrinks: bool,
}

impl Triage<'_> {
    /// Files one violation of `ran`, and says whether it is an accepted one.
    pub fn file(
        &mut self,
        ran: &Ran,
        invariant: &'static Invariant,
        violation: &Violation,
    ) -> Result<bool, InputError> {
        let is_dear =
            violation.symptom == Some(Symptom::FollowsForEver) && ran.record.plan.faults.len() == 1;
        let shrinks = self.shrinks && !ran.hung && !is_dear;
        let is_command = self.report.needs_command;
        let trigger_of = |faults: &[Fault]| {
            let route = route_of(&ran.record, violation, faults).filter(|_| is_command);
            Trigger::new(self.scenario, route, faults.into())
        };
        // Only a command's findings are accepted one argument, secret or route at a time.
        let of_command = |about: &[Name]| if is_command { about.to_vec() } else { Vec::new() };
        let about = of_command(&violation.about);
        let plan = ran.record.plan.clone();
        let mut shrinker = Shrinker {
            pool: self.pool,
            scenario: self.scenario.clone(),
            invariant: invariant.name,
            cause: &violation.cause,
            news: self.report.unexplained(invariant.name, &about, &trigger_of(&plan.faults)),
            plan,
            about,
        };
        let effects = ran.record.effect_count();
        if shrinker.news.is_empty()
            && let Some(known) =
                known_finding(self.report, &mut shrinker, &trigger_of, effects, shrinks)?
        {
            let finding = &mut self.report.all_findings[known];
            finding.cases += 1;
            return Ok(finding.accepted.is_some());
        }
        if shrinks {
            shrinker.shrink_faults()?;
        }
        let about = of_command(&shrinker.about);
        let trigger = Trigger { about, ..trigger_of(&shrinker.plan.faults) };
        let accepted = self.report.accept(invariant.name, &trigger);
        let is_accepted = accepted.is_some();
        let is_settled = |it: &&mut Finding| {
            !shrinks || it.reproduced != Some(false) || it.triggers.len() >= CONFIRMED_TRIGGERS_MAX
        };
        let like = self.report.finding_like(invariant.name, &violation.cause, &accepted);
        if let Some(finding) = like.filter(is_settled) {
            finding.cases += 1;
            if shrinks && finding.lacks_origin_for(&trigger) {
                trace(&mut shrinker, invariant)?.into_iter().for_each(|it| finding.add_origin(it));
            }
            finding.add_trigger(trigger);
            return Ok(is_accepted);
        }

        let rerun = if shrinks { smallest_run(&mut shrinker, ran)? } else { None };
        let again = rerun.as_ref().and_then(|rerun| Some((rerun, shrinker.violation(rerun)?)));
        let (shown, violation) = again.unwrap_or((ran, violation));
        let scenario = if again.is_some() { shrinker.scenario } else { self.scenario.clone() };
        let finding = Finding {
            triggers: vec![trigger],
            found_at_case: self.report.cases,
            reproduced: rerun.as_ref().map(|_| again.is_some()),
            accepted,
            ..self.finding(&scenario, shown, invariant, violation)
        };
        self.report.add_finding(finding);
        Ok(is_accepted)
    }

    fn finding(
        &self,
        scenario: &Scenario,
        ran: &Ran,
        invariant: &Invariant,
        violation: &Violation,
    ) -> Finding {
        let plan = &ran.record.plan;
        let about = format!("{}: {}", invariant.name, violation.message);
        let command = self.report.needs_command;
        let needs = Needs { command, clock: command.then_some(self.report.clock) };
        Finding {
            invariant: invariant.name.into(),
            scenario: scenario.name.clone(),
            faults: plan.faults.clone(),
            message: violation.message.clone(),
            cause: violation.cause.clone(),
            symptom: violation.symptom,
            rests_on_claims: ran.judgement.rests_on_claims(invariant),
            story: story(&ran.record, violation),
            served: plan.faults.iter().filter_map(|fault| served(scenario, fault)).collect(),
            broken: ran.record.broken().map(Into::into).collect(),
            origin: origin(&ran.record, invariant, violation),
            stderr: ran.record.stderr.clone(),
            cases: 1,
            case_text: CaseFile::render(scenario, &ran.record, needs, about),
            ..Finding::default()
        }
    }
}

/// What ran wrongly, or else the last tool that one of `faults` hit before the rule was broken.
fn route_of(record: &Record, violation: &Violation, faults: &[Fault]) -> Option<Name> {
    if let What::Effect { tool, .. } = &record.events[violation.at].what {
        return Some(tool.clone());
    }
    record.events[..violation.at].iter().rev().find_map(|event| match (&event.what, event.scope) {
        (What::Fault(Fired { site_kind: SiteKind::Tool, kind, .. }), Scope::Call(call))
            if faults.iter().any(|it| it.kind == kind.name) =>
        {
            Some(record.scenario.call(call).tool.clone())
        }
        _ => None,
    })
}

/// A call that the model sent twice, or that a later life made, is no retry.
fn origin(record: &Record, invariant: &Invariant, violation: &Violation) -> Option<Origin> {
    let is_retry = invariant.name == REPEATS
        && matches!(violation.symptom, None | Some(Symptom::StartsOver | Symptom::RepeatsAnswered));
    let waits_for_tool = violation.symptom == Some(Symptom::NeverEnds)
        && record.last_fault().is_some_and(|(site, _)| site == "tool");
    let last = record.origins.last().map(|(_, origin)| origin).filter(|_| waits_for_tool);
    let origin = record.origin_of(violation.at).or(last)?.clone();
    let follows_success = violation.symptom == Some(Symptom::RepeatsAnswered);
    Some(Origin { retry: origin.retry.filter(|_| is_retry), follows_success, ..origin })
}

/// Plays the plan again, as only a confirming run takes stacks.
fn trace(shrinker: &mut Shrinker, invariant: &Invariant) -> Result<Option<Origin>, InputError> {
    let case = Case::planned(&shrinker.scenario, shrinker.plan.clone()).confirming();
    let rerun = shrinker.pool.run_one(Case { starts_cold: false, ..case })?;
    Ok(rerun.and_then(|rerun| origin(&rerun.record, invariant, shrinker.violation(&rerun)?)))
}

/// A case with a known trigger in it is new only if it still fails without that trigger.
fn known_finding(
    report: &ReportData,
    shrinker: &mut Shrinker,
    trigger_of: &dyn Fn(&[Fault]) -> Trigger,
    effects: usize,
    shrinks: bool,
) -> Result<Option<usize>, InputError> {
    while let Some((finding, trigger)) = report.trigger_within(
        shrinker.invariant,
        shrinker.cause,
        &trigger_of(&shrinker.plan.faults),
        effects,
    ) {
        let without = |plan: &mut Plan| plan.faults.retain(|fault| !trigger.has(fault));
        let is_all = shrinker.plan.faults.iter().all(|fault| trigger.has(fault));
        if is_all || !shrinks || !shrinker.attempt(without)? {
            return Ok(Some(finding));
        }
    }
    Ok(None)
}

/// Runs the smallest plan from a cold start with nothing else running, unless `ran` was just that.
fn smallest_run(shrinker: &mut Shrinker, ran: &Ran) -> Result<Option<Ran>, InputError> {
    let world = shrinker.pool.backend.capabilities();
    if world.budget.trims_workload {
        shrinker.shrink_rest()?;
    } else {
        shrinker.shrink_scenario()?;
        shrinker.shorten_faults()?;
    }
    if ran.is_rerun && shrinker.plan == ran.record.plan && shrinker.scenario.recipe().is_none() {
        return Ok(None);
    }
    let case = Case::planned(&shrinker.scenario, shrinker.plan.clone()).confirming();
    let mut rerun = None;
    for _ in 0..if world.is_repeatable { 1 } else { CONFIRMING_RUNS_MAX } {
        rerun = shrinker.pool.run_one(case.clone())?;
        if rerun.as_ref().is_none_or(|rerun| shrinker.violation(rerun).is_some()) {
            break;
        }
    }
    Ok(rerun)
}

/// The bytes that a wire fault sent, made printable.
fn served(scenario: &Scenario, fault: &Fault) -> Option<(Name, String)> {
    let bytes = &scenario.dialect.fault(&fault.kind)?.wire()?.served()?.bytes;
    let text = bytes.escape_ascii().to_string().replace("\\r\\n", "\n").replace("\\\"", "\"");
    Some((fault.kind.clone(), text))
}
