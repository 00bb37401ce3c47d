//! `junit.xml`: a suite for each scenario, and in it a test for each invariant that was exercised.

use std::fs;
use std::path::Path;
use std::time::Duration;

use failshut_core::InputError;
use failshut_kernel::report::{ReportData, ScenarioTally, out, render_finding};
use failshut_kernel::text::excerpt;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::Replay;

/// So that no sum of times that were read overflows.
const TIME_MAX: Duration = Duration::from_secs(1 << 32);

pub fn render(report: &ReportData, replay: Replay) -> Result<String, InputError> {
    let mut junit = Report::new("failshut");
    junit.add_test_suites(report.scenarios.iter().map(|it| suite(report, it, replay)));
    junit.add_test_suites((!report.problems.is_empty()).then(|| problems(report)));
    junit.set_time(report.scenarios.iter().map(|it| it.took).sum());
    junit.to_string().map_err(|error| InputError::new(format!("cannot render junit.xml: {error}")))
}

/// Takes the times, which `report.json` lacks, from the `junit.xml` in `folder`, if that was kept.
pub fn restore_times(report: &mut ReportData, folder: &Path) {
    let text = fs::read_to_string(folder.join(out::JUNIT)).unwrap_or_default();
    let Ok(junit) = Report::deserialize_from_str(&text) else { return };
    for (scenario, suite) in report.scenarios.iter_mut().zip(junit.test_suites) {
        scenario.took = suite.time.unwrap_or_default().min(TIME_MAX);
    }
}

fn suite(report: &ReportData, scenario: &ScenarioTally, replay: Replay) -> TestSuite {
    let name = excerpt(&scenario.name, 200);
    let mut suite = TestSuite::new(&name);
    suite.set_time(scenario.took);
    for (invariant, tally) in &scenario.invariants {
        let mut status = TestCaseStatus::success();
        if tally.violated > 0 {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status
                .set_message(format!("violated in {} of {} cases", tally.violated, scenario.cases))
                .set_description(stories(report, &scenario.name, invariant, replay));
        }
        let mut test = TestCase::new(excerpt(invariant, 200), status);
        // The invariants are judged on the same cases, so each has an equal share of their time.
        test.set_classname(&name).set_time(scenario.took / scenario.invariants.len() as u32);
        suite.add_test_case(test);
    }
    suite
}

fn stories(report: &ReportData, scenario: &str, invariant: &str, replay: Replay) -> String {
    let mut text = String::new();
    for finding in report.findings.iter().filter(|finding| finding.invariant == invariant) {
        if finding.triggers.iter().any(|trigger| trigger.scenario == scenario) {
            // Writing to a string cannot fail.
            let _ = render_finding(&mut text, finding, &replay(finding));
        }
    }
    text
}

/// Without these, a run that is inconclusive would read as all green.
fn problems(report: &ReportData) -> TestSuite {
    let mut suite = TestSuite::new("problems");
    suite.set_time(Duration::ZERO);
    for problem in &report.problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(excerpt(problem, 1000));
        let mut test = TestCase::new(excerpt(problem, 100), status);
        test.set_time(Duration::ZERO);
        suite.add_test_case(test);
    }
    suite
}
