//! `junit.xml`: a suite for each scenario, and in it a test for each invariant that was exercised.

use failshut_core::InputError;
use failshut_kernel::report::{Data, render_finding};
use failshut_kernel::text::excerpt;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::Replay;

pub fn render(report: &Data, replay: Replay) -> Result<String, InputError> {
    let mut junit = Report::new("failshut");
    for scenario in &report.scenarios {
        let name = excerpt(&scenario.name, 200);
        let mut suite = TestSuite::new(&name);
        for (invariant, tally) in &scenario.invariants {
            let mut status = TestCaseStatus::success();
            if tally.violated > 0 {
                let (mut story, here) = (String::new(), |trigger: &str| trigger == scenario.name);
                let findings =
                    report.findings.iter().filter(|finding| finding.invariant == *invariant);
                for finding in findings.filter(|finding| {
                    finding.triggers.iter().any(|trigger| here(&trigger.scenario))
                }) {
                    // Writing to a string cannot fail.
                    let _ = render_finding(&mut story, finding, &replay(finding));
                }
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status
                    .set_message(format!(
                        "violated in {} of {} cases",
                        tally.violated, scenario.cases
                    ))
                    .set_description(story);
            }
            let mut test = TestCase::new(invariant.as_str(), status);
            test.set_classname(&name);
            suite.add_test_case(test);
        }
        junit.add_test_suite(suite);
    }
    // Without these, a run that is inconclusive would read as all green.
    let mut problems = TestSuite::new("problems");
    for problem in &report.problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(excerpt(problem, 1000));
        problems.add_test_case(TestCase::new(excerpt(problem, 100), status));
    }
    junit.add_test_suites((!report.problems.is_empty()).then_some(problems));
    junit.to_string().map_err(|error| InputError::new(format!("cannot render junit.xml: {error}")))
}
