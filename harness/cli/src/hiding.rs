//! Hides the secrets in each text of a report that came from the subject or the user.

use failshut_kernel::history::Origin;
use failshut_kernel::ids::Name;
use failshut_kernel::report::{Finding, Line, ReportData, Trigger};
use failshut_kernel::secrets::{IN_ITS_PLACE, hidden, hide};

pub fn hide_secrets(report: &mut ReportData) {
    hide(&mut report.subject);
    report.problems.iter_mut().chain(&mut report.warnings).chain(&mut report.notes).for_each(hide);
    report.blocked.iter_mut().chain(&mut report.questions).for_each(hide);
    report.findings.iter_mut().chain(&mut report.accepted_findings).for_each(in_finding);
    for scenario in &mut report.scenarios {
        hide(&mut scenario.about);
        scenario.unplayed.iter_mut().chain(&mut scenario.cut_short).for_each(hide);
        if let Some(control) = &mut scenario.failed_control {
            hide(&mut control.stderr);
            control.timeline.iter_mut().for_each(in_line);
        }
    }
}

fn in_finding(finding: &mut Finding) {
    [&mut finding.message, &mut finding.stderr].into_iter().for_each(hide);
    finding.served.values_mut().chain(&mut finding.broken).for_each(hide);
    for Origin { at, retry, .. } in finding.origin.iter_mut().chain(&mut finding.other_origins) {
        retry.iter_mut().chain([at]).for_each(|it| hide(&mut it.file));
    }
    // With no `..`, a new field must be decided on here.
    for Trigger { called, route, about, scenario: _, tool: _, faults: _ } in &mut finding.triggers {
        called.iter_mut().chain(route).chain(about).for_each(in_route);
    }
    finding.story.iter_mut().for_each(in_line);
}

/// A route may have a secret in its path. As a pattern, it still fits once `accept` has written it down.
fn in_route(route: &mut Name) {
    *route = hidden(route).replace(IN_ITS_PLACE, "*").into();
}

fn in_line(line: &mut Line) {
    line.mark.iter_mut().chain([&mut line.text]).for_each(hide);
}
