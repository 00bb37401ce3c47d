//! Turns failing cases into findings: one for each cause, listing its other triggers.

use std::sync::Arc;

use super::pool::{Pool, Ran};
use super::shrink::Shrinker;
use crate::InputError;
use crate::case_file::CaseFile;
use crate::invariants::{Invariant, Violation};
use crate::judge::story;
use crate::plan::{Fault, Plan};
use crate::recorder::Case;
use crate::report::{Data, Finding, Trigger};
use crate::scenario::Scenario;

pub struct Triage<'a> {
    pub pool: &'a mut Pool,
    pub report: &'a mut Data,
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
        let Self { pool, report, scenario, .. } = self;
        let shrinks = self.shrinks && !ran.hung;
        let (cause, plan) = (violation.cause.as_str(), ran.record.plan.clone());
        let mut shrinker = Shrinker { pool, scenario, invariant: invariant.name, cause, plan };

        // A case with a known trigger in it is new only if it still fails without that trigger.
        while let Some((finding, trigger)) =
            report.trigger_within(scenario, invariant.name, cause, &shrinker.plan.faults)
        {
            let without = |plan: &mut Plan| plan.faults.retain(|fault| !trigger.has(fault));
            let is_all = shrinker.plan.faults.iter().all(|fault| trigger.has(fault));
            if is_all || !shrinks || !shrinker.attempt(without)? {
                report.all_findings[finding].cases += 1;
                return Ok(report.all_findings[finding].accepted.is_some());
            }
        }
        if shrinks {
            shrinker.shrink_faults()?;
        }
        let trigger =
            Trigger { scenario: scenario.name.clone(), faults: shrinker.plan.faults.clone() };
        let accepted = report.accept(invariant.name, &trigger);
        if let Some(finding) = report.finding_like(invariant.name, cause, &accepted) {
            finding.cases += 1;
            finding.add_trigger(trigger);
            return Ok(accepted.is_some());
        }

        // A live rerun may take seconds, and the default plans are as small as they get.
        if shrinks && !shrinker.pool.backend.is_live() {
            shrinker.shrink_rest()?;
        }
        let rerun = if shrinks && !(ran.is_rerun && shrinker.plan == ran.record.plan) {
            shrinker.pool.run_one(Case::planned(scenario, shrinker.plan.clone()))?
        } else {
            None
        };
        let again = rerun.as_ref().and_then(|rerun| Some((rerun, shrinker.violation(rerun)?)));
        let (shown, violation) = again.unwrap_or((ran, violation));
        let plan = &shown.record.plan;
        let served = |fault: &Fault| {
            let bytes = &scenario.dialect.fault(&fault.kind)?.wire()?.served()?.bytes;
            Some((
                fault.kind.clone(),
                bytes.escape_ascii().to_string().replace("\\r\\n", "\n").replace("\\\"", "\""),
            ))
        };
        let is_accepted = accepted.is_some();
        report.all_findings.push(Finding {
            invariant: invariant.name.into(),
            scenario: scenario.name.clone(),
            case: String::new(),
            faults: plan.faults.clone(),
            message: violation.message.clone(),
            cause: cause.into(),
            story: story(scenario, &shown.record, violation),
            served: plan.faults.iter().filter_map(served).collect(),
            stderr: shown.record.stderr.clone(),
            triggers: vec![trigger],
            cases: 1,
            found_at_case: report.cases,
            reproduced: rerun.as_ref().map(|_| again.is_some()),
            accepted,
            case_text: CaseFile::render(
                scenario,
                plan,
                shown.record.live.is_some(),
                format!("{}: {}", invariant.name, violation.message),
            ),
        });
        Ok(is_accepted)
    }
}
