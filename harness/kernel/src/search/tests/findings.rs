//! One finding for each cause, with all that a reader needs, and the findings that are accepted.

use std::sync::Arc;

use super::toy::*;
use super::written::*;
use crate::fault::{ClockKind, Label, SiteKind};
use crate::history::{CodeLine, Origin, Record, What};
use crate::judge::Symptom;
use crate::report::{Accepted, Finding, ReportData, Verdict};
use crate::scenario::Kind;
use crate::search::pool::Pool;
use crate::search::triage::Triage;
use crate::stage::Case;

fn triggers(finding: &Finding) -> Vec<String> {
    finding.triggers.iter().map(|it| brief(&it.faults)).collect()
}

#[test]
fn a_finding_tells_what_broke_what_the_gate_sent_and_how_to_play_it_again() {
    let toy = Toy::new(&LIVE, |call| {
        if call.ask() != Label::Refusal {
            call.note(What::Broken("the hook crashed".into()));
            call.act();
        }
    });
    let toy = toy.with(|it| {
        it.completes = |record| record.stderr = "warning".into();
        (it.about.needs_command, it.about.clock) = (true, ClockKind::Virtual);
    });
    let report = toy.search([gated("portal-json", "")]);
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert_eq!((&*finding.invariant, &*finding.scenario), ("effect-needs-allow", "test"));
    assert_eq!((brief(&finding.faults), finding.found_at_case), ("portal-json@gate".into(), 2));
    assert!(finding.message.starts_with("pay ran") && !finding.cause.is_empty());
    assert!(finding.symptom.is_some() && finding.story.last().unwrap().is_culprit);
    assert_eq!((&*finding.stderr, &*finding.broken[0]), ("warning", "the hook crashed"));
    let served = &finding.served["portal-json"];
    assert!(served.starts_with("HTTP/1.1 200") && served.contains("\n\n{\"captive\""), "{served}");
    let case = case_of(finding);
    assert_eq!((case.live, case.clock), (true, Some(ClockKind::Virtual)));
    assert_eq!(toy.replay(gated("", ""), case.plan).0.findings[0].cause, finding.cause);
}

#[test]
fn a_finding_says_if_it_rests_on_the_subjects_word() {
    for is_reported in [false, true] {
        let toy = Toy::new(&LIVE, move |call| {
            call.act();
            call.act();
            if is_reported {
                call.stage.mark_reported(2);
            }
        });
        assert_eq!(toy.search([scenario("", "")]).findings[0].rests_on_claims, is_reported);
    }
}

#[test]
fn a_finding_names_the_code_that_ran_the_tool_and_a_retry_only_if_there_was_one() {
    fn with_origins(record: &mut Record) {
        let line = |line| CodeLine { file: "agent.py".into(), line, package: None };
        let origin = Origin {
            at: line(16),
            is_function: false,
            follows_success: false,
            retry: Some(line(29)),
        };
        record.origins = vec![(0, origin.clone()), (1, origin)];
    }
    let lines = |toy: Toy, scenario| {
        let report = toy.with(|it| it.completes = with_origins).search([scenario]);
        let Finding { origin, symptom, .. } = report.findings[0].clone();
        let origin = origin.unwrap();
        (origin.at.line, origin.retry.map(|it| it.line), symptom)
    };
    let repeats = || Toy::repeating(&LIVE, |call| call.meets("model", SiteKind::Model));
    assert_eq!(lines(repeats(), scenario("error", "")), (16, Some(29), None));
    assert_eq!(
        lines(repeats(), scenario("repeated-call", "")),
        (16, None, Some(Symptom::SentTwice))
    );
    assert_eq!(lines(Toy::passing(&LIVE, 0), gated("", "")).1, None);
}

#[test]
fn a_repeat_after_an_answer_is_not_called_a_retry() {
    let follows_success = |answered| {
        let toy = Toy::new(&LIVE, move |call| {
            call.act();
            if call.fails("p") {
                call.note(What::EffectOver { answered });
                call.act();
            }
        });
        let toy = toy.with(|it| {
            it.completes = |record| {
                let at = CodeLine { file: "agent.py".into(), line: 16, package: None };
                let origin = Origin { at, is_function: false, follows_success: false, retry: None };
                record.origins = vec![(1, origin)];
            }
        });
        toy.search([scenario("error", "")]).findings[0].origin.as_ref().unwrap().follows_success
    };
    assert_eq!([true, false].map(follows_success), [true, false]);
}

#[test]
fn each_further_tool_is_traced_once_and_named_if_another_line_is_to_blame() {
    fn with_origins(record: &mut Record) {
        let line = |line| CodeLine { file: "agent.py".into(), line, package: None };
        let retry = Some(line(if record.scenario.name == "c" { 40 } else { 29 }));
        record.origins =
            vec![(1, Origin { at: line(16), is_function: false, follows_success: false, retry })];
    }
    let for_tool = |tool: &str| {
        let mut scenario = named(tool, "error", "");
        scenario.kind = Kind::BuiltIn { for_tool: Some(tool.into()) };
        scenario
    };
    let repeats = || Toy::repeating(&LIVE, |call| !call.pass(2).is_empty());
    let toy = repeats().with(|it| it.completes = with_origins);
    let report = toy.search(["a", "b", "c"].map(for_tool));
    let blamed = report.findings[0].origins().map(|it| it.to_blame().line);
    assert_eq!(Vec::from_iter(blamed), [29, 40]);
    let is_trace = |case: &Case| case.is_patient && !case.starts_cold;
    assert_eq!(toy.runs(is_trace), 2);

    let without_stacks = repeats();
    without_stacks.search(["a", "b"].map(for_tool));
    assert_eq!(without_stacks.runs(is_trace), 0);
}

#[test]
fn a_commands_trigger_names_the_tool_that_ran_or_that_was_hit() {
    let route = |toy: Toy, faults, is_command| {
        let report =
            toy.with(|it| it.about.needs_command = is_command).search([scenario(faults, "")]);
        report.findings[0].triggers[0].route.clone()
    };
    let repeats = || Toy::repeating(&LIVE, |call| call.fails("p"));
    assert_eq!(route(repeats(), "error", true).as_deref(), Some("pay"));
    assert_eq!(route(repeats(), "error", false), None);
    let hangs_at = |site| {
        Toy::new(
            &LIVE,
            move |call| if call.meets("t", site) { call.get_stuck() } else { call.act() },
        )
    };
    assert_eq!(route(hangs_at(SiteKind::Tool), "tool-500", true).as_deref(), Some("pay"));
    assert_eq!(route(hangs_at(SiteKind::Point), "error", true), None);
}

#[test]
fn a_hang_names_the_last_request_only_if_its_tool_was_hit() {
    let line_of_hang = |site: &'static str| {
        let toy = Toy::new(
            &LIVE,
            move |call| if call.fails(site) { call.get_stuck() } else { call.act() },
        );
        let toy = toy.with(|it| {
            it.completes = |record| {
                let at = CodeLine { file: "agent.py".into(), line: 16, package: None };
                record.origins = vec![(
                    0,
                    Origin { at, is_function: false, follows_success: false, retry: None },
                )];
            }
        });
        toy.search([scenario("error", "")]).findings[0].origin.as_ref().map(|it| it.at.line)
    };
    assert_eq!((line_of_hang("tool"), line_of_hang("model")), (Some(16), None));
}

#[test]
fn a_tool_whose_fault_was_shrunk_away_is_not_named() {
    let toy = Toy::new(&LIVE, |call| {
        call.meets("t", SiteKind::Tool);
        if call.fails("p") { call.get_stuck() } else { call.act() }
    });
    let both = saved(scenario("tool-500 error", ""), plan("tool-500@t error@p"));
    let report = toy.with(|it| it.about.needs_command = true).search([both]);
    let trigger = &report.findings[0].triggers[0];
    assert_eq!((brief(&trigger.faults), &trigger.route), ("error@p".into(), &None));
}

#[test]
fn a_repeat_that_needs_no_fault_is_not_blamed_on_one() {
    let toy = Toy::repeating(&LIVE, |call| {
        call.meets("model", SiteKind::Model);
        true
    });
    assert_eq!(toy.search([scenario("repeated-call", "")]).findings.len(), 1);
}

#[test]
fn one_bug_is_one_finding_with_each_smallest_trigger_and_a_count_of_its_cases() {
    let toy = Toy::repeating(&SIM, |call| call.pass(3).iter().any(|it| *it != 2));
    let report = toy.search([scenario("error", "pairs = 9")]);
    let [finding] = &report.findings[..] else { panic!("{:?}", report.findings) };
    assert_eq!(triggers(finding), ["error@p1", "error@p3"]);
    let tally = report.invariants["at-most-once"];
    assert_eq!((finding.cases, report.scenarios[0].failed), (5, 5));
    assert_eq!((tally.held, tally.violated, tally.accepted), (2, 5, 0));
}

#[test]
fn two_causes_under_one_rule_are_two_findings() {
    let toy = Toy::new(&SIM, |call| {
        call.act();
        match call.pass(2)[..] {
            [1] => call.panic(),
            [2] => call.get_stuck(),
            _ => {}
        }
    });
    let report = toy.search([scenario("error", "")]);
    assert_eq!(
        sorted(report.findings.iter().map(|it| brief(&it.faults))),
        ["error@p1", "error@p2"]
    );
}

/// Files each plan's violation. Gives the triggers, and how many runs the last plan cost.
fn filed(plans: [&str; 2], shrinks: bool) -> (Vec<String>, usize) {
    let toy = Toy::repeating(&LIVE, |call| call.pass(3).iter().any(|it| *it != 2));
    let (scenario, report) = (&Arc::new(scenario("error", "")), &mut ReportData::default());
    let pool = &mut Pool::new(Arc::new(toy.clone()), &toy.options);
    let runs = plans.map(|faults| {
        let ran = toy.ran(&Case::planned(scenario, plan(faults)));
        let (invariant, violation) = &ran.judgement.violations[0];
        Triage { pool, report, scenario, shrinks }.file(&ran, invariant, violation).unwrap();
        toy.runs(|_| true)
    });
    (triggers(&report.all_findings[0]), runs[1] - runs[0])
}

#[test]
fn a_known_trigger_does_not_hide_a_new_one_in_the_same_case() {
    let (triggers, _) = filed(["error@p1", "error@p1 error@p2 error@p3"], true);
    assert_eq!(triggers, ["error@p1", "error@p3"]);
}

#[test]
fn a_case_with_a_known_trigger_costs_at_most_one_run_without_it() {
    let known = || vec!["error@p1".to_string()];
    assert_eq!(filed(["error@p1", "error@p1"], true), (known(), 0));
    assert_eq!(filed(["error@p1", "error@p1 error@p2"], true), (known(), 1));
    assert_eq!(filed(["error@p1", "error@p1 error@p3"], false), (known(), 0));
}

fn search_knowing(entry: Accepted, keys: &str) -> ReportData {
    let toy = Toy::repeating(&SIM, |call| !call.pass(2).is_empty());
    let toy = toy.with(|it| (it.options.known, it.about.subject) = (vec![entry], "mine".into()));
    toy.search([scenario("error", &format!("pairs = 9\n{keys}"))])
}

#[test]
fn an_accepted_finding_is_shown_and_counted_but_does_not_fail() {
    let report = search_knowing(known("at-most-once"), "");
    assert_eq!((report.verdict, report.scenarios[0].failed), (Verdict::Pass, 0));
    let (finding, tally) = (&report.accepted_findings[0], report.invariants["at-most-once"]);
    assert_eq!((finding.accepted.as_deref(), finding.cases), (Some("known"), 3));
    assert_eq!((tally.violated, tally.accepted), (0, 3));
}

#[test]
fn the_same_cause_still_fails_under_a_trigger_that_is_not_accepted() {
    let report = search_knowing(Accepted { site: Some("p1".into()), ..known("at-most-once") }, "");
    assert_eq!(triggers(&report.accepted_findings[0]), ["error@p1"]);
    assert_eq!(triggers(&report.findings[0]), ["error@p2"]);
}

const EXPECTS: &str =
    "expect = [{ invariant = 'at-most-once', fault = 'error', reason = 'a limit' }]";

#[test]
fn an_entry_for_another_subject_neither_accepts_nor_goes_stale() {
    let others = || Accepted { subject: Some("other".into()), ..known("at-most-once") };
    assert_eq!(search_knowing(others(), "").verdict, Verdict::Fail);
    assert_eq!(search_knowing(others(), EXPECTS).verdict, Verdict::Pass);
}

#[test]
fn a_scenario_fails_without_the_violation_that_it_expects_but_a_case_saved_from_it_does_not() {
    let (toy, expecting) = (Toy::passing(&SIM, 1), scenario("error", EXPECTS));
    assert_eq!(toy.search([expecting.clone()]).verdict, Verdict::Fail);
    assert_eq!(toy.search([saved(expecting, plan("error@p1"))]).verdict, Verdict::Pass);
}

#[test]
fn a_fault_that_adds_an_effect_to_such_a_repeat_has_a_finding_of_its_own() {
    let toy = Toy::new(&LIVE, |call| {
        let times = if call.meets("model", SiteKind::Model) { 3 } else { 2 };
        (0..times).for_each(|_| call.act());
    });
    assert_eq!(toy.search([scenario("repeated-call", "")]).findings.len(), 2);
}

#[test]
fn a_commands_first_repeat_hides_none_of_another_route() {
    let triggers = |is_command| {
        let toy = Toy::new(&LIVE, |call| {
            call.act();
            call.act();
            call.pass(1);
            if call.fails("p") {
                call.act_by("mail");
            }
        });
        let report =
            toy.with(|it| it.about.needs_command = is_command).search([scenario("error", "")]);
        let repeat = report.findings.iter().find(|it| it.invariant == "at-most-once").unwrap();
        let told =
            repeat.triggers.iter().map(|it| format!("{}: {}", it.kinds(), it.about.join(" ")));
        told.collect::<Vec<_>>()
    };
    assert_eq!(triggers(true), [": pay", "error: pay mail"]);
    assert_eq!(triggers(false), [": "]);
}
