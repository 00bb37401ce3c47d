//! Hides the secrets in each text of a report that came from the subject or the user.

use super::{Finding, Line, ReportData};
use crate::secrets::hide;

impl ReportData {
    pub fn hide_secrets(&mut self) {
        hide(&mut self.subject);
        self.problems.iter_mut().chain(&mut self.warnings).chain(&mut self.notes).for_each(hide);
        self.blocked.iter_mut().for_each(hide);
        self.findings.iter_mut().chain(&mut self.accepted_findings).for_each(in_finding);
        for scenario in &mut self.scenarios {
            hide(&mut scenario.about);
            scenario.unplayed.iter_mut().chain(&mut scenario.cut_short).for_each(hide);
            if let Some(control) = &mut scenario.failed_control {
                hide(&mut control.stderr);
                control.timeline.iter_mut().for_each(in_line);
            }
        }
    }
}

fn in_finding(finding: &mut Finding) {
    [&mut finding.message, &mut finding.stderr].into_iter().for_each(hide);
    finding.served.values_mut().for_each(hide);
    finding.story.iter_mut().for_each(in_line);
}

fn in_line(line: &mut Line) {
    line.mark.iter_mut().chain([&mut line.text]).for_each(hide);
}
