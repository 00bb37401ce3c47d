//! `report.html`: one page that needs no script and no other file.

use failshut_kernel::judge::invariants;
use failshut_kernel::report::{Direction, Finding, Group, Line, ReportData, ScenarioTally};
use failshut_kernel::text::{both_ends, count, excerpt, grouped};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Replay;

pub fn render(report: &ReportData, replay: Replay) -> String {
    let verdict = format!("{:?}", report.verdict).to_lowercase();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "failshut: " (verdict) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 class=(verdict) { (report.headline()) }
                @for problem in &report.problems { p.problem { (problem) } }
                @for warning in &report.warnings { p.problem { "Warning: " (warning) } }
                @if let Some(control) = report.scenarios.iter().find_map(|scenario| scenario.failed_control.as_ref()) {
                    section.accepted {
                        h2 { "No tool ran, even with no fault and no refusal" }
                        (diagram(&control.timeline))
                        (stderr(&control.stderr))
                    }
                }
                @for group in report.groups() { (section(&group, replay)) }
                @for note in &report.notes { p.quiet { (note) } }
                h2 { "Scenarios and invariants" }
                p.quiet { "✓ held, ✗ violated, ~ violated in an accepted way, · never exercised" }
                .wide { (grid(report)) }
                h2 { "Faults" }
                p.quiet { "The cases in which each fired. One that is struck out never did." }
                ul.faults {
                    @for (kind, fired) in &report.faults {
                        li.never[*fired == 0] { (kind.as_str()) " " span.quiet { (grouped(*fired)) } }
                    }
                }
            }
        }
    };
    page.into_string()
}

fn section(Group { first, others, diagnosis }: &Group, replay: Replay) -> Markup {
    html! {
        section.accepted[first.accepted.is_some()] {
            h2 { code { (first.invariant.as_str()) } " " (excerpt(&first.message, 400)) }
            p.quiet { "Harm: " (first.harm().in_words()) }
            (evidence(first))
            @for other in others {
                details { summary { "Same cause: " (other.cause) } (evidence(other)) pre { (replay(other)) } }
            }
            @if let Some(diagnosis) = diagnosis {
                p { b { "Usual cause: " } (diagnosis.usual_cause) }
                p { b { "Hint: " } (diagnosis.hint) }
            }
            pre { (replay(first)) }
        }
    }
}

fn evidence(finding: &Finding) -> Markup {
    html! {
        @if let Some(reason) = &finding.accepted { p { "Accepted: " (reason) } }
        @if finding.rests_on_claims { p.quiet { "It rests partly on claims: what the agent says about itself." } }
        (diagram(&finding.story))
        @for origin in finding.origins() { p { b { "Code: " } (excerpt(&origin.to_string(), 400)) } }
        @for (fault, bytes) in &finding.served { details { summary { "The bytes of " (fault.as_str()) } pre { (bytes) } } }
        details {
            summary { (count(finding.triggers.len(), "trigger")) ", in " (count(finding.cases, "case")) }
            ul {
                @for trigger in &finding.triggers {
                    li { (trigger.scenario.as_str()) @for fault in &trigger.faults { "; " (fault.to_string()) } }
                }
            }
        }
        (stderr(&finding.stderr))
    }
}

fn stderr(text: &str) -> Markup {
    html! {
        @if !text.is_empty() {
            details { summary { "Standard error" } pre { @for line in text.lines() { (both_ends(line, 400)) "\n" } } }
        }
    }
}

fn diagram(lines: &[Line]) -> Markup {
    let mut peers: Vec<&str> = vec!["agent"];
    for line in lines {
        peers.extend((!peers.contains(&line.peer.as_str())).then_some(line.peer.as_str()));
    }
    html! {
        .wide {
            .diagram style={ "--peers:" (peers.len()) } {
                .peers { @for peer in &peers { b { (peer) } } }
                @for line in lines { (message(line, peers.iter().position(|peer| *peer == line.peer).unwrap_or(0))) }
            }
        }
    }
}

/// One row of a sequence diagram: an arrow between the agent's lifeline and that of peer `column`.
fn message(line: &Line, column: usize) -> Markup {
    let direction = match line.direction {
        Direction::Out => "out",
        Direction::In => "in",
        Direction::At => "at",
    };
    html! {
        .message.culprit[line.is_culprit].fault[line.mark.is_some() && !line.is_culprit] style={ "--column:" (column) } {
            p { code { (line.text) } @if line.claim { " (claim)" } @if let Some(mark) = &line.mark { " " mark { (mark) } } }
            div class={ "arrow " (direction) } {}
        }
    }
}

fn grid(report: &ReportData) -> Markup {
    let cell = |scenario: &ScenarioTally, invariant: &str| {
        let tally = scenario.invariants.get(invariant).copied().unwrap_or_default();
        let (class, sign) = match (tally.violated, tally.accepted, tally.held) {
            (1.., ..) => ("fail", "✗"),
            (_, 1.., _) => ("inconclusive", "~"),
            (.., 1..) => ("pass", "✓"),
            _ => ("quiet", "·"),
        };
        html! { td class=(class) title={ (invariant) ": held " (tally.held) ", violated " (tally.violated) } { (sign) } }
    };
    html! {
        table {
            thead { tr { td {} td { "cases" } @for invariant in invariants::ALL { th { span { (invariant.name) } } } } }
            @for scenario in &report.scenarios {
                tr {
                    th title=(scenario.about) { (scenario.name.as_str()) }
                    td { (grouped(scenario.cases)) }
                    @for invariant in invariants::ALL { (cell(scenario, invariant.name)) }
                }
            }
        }
    }
}
