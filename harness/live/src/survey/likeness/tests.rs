use std::sync::Arc;

use failshut_kernel::attribution::{CallProfile, Names};
use failshut_kernel::history::What;
use failshut_kernel::scenario::Scenario;

use super::{PathKind, thinned};
use crate::survey::controls::Controls;
use crate::testing::{effect, function, human_asked, place, played, question, row, scenario};
use crate::world::call_path::CallPath;
use crate::world::{Learned, Way};

/// `asker` is the function that was traced as asking about the call.
fn kind(
    tool: &str,
    before: &[What],
    asker: Option<&str>,
    mut learned: Learned,
) -> Option<PathKind> {
    let mut first = played(&[before, &[effect(tool, "{}")]].concat(), &[]);
    first.seen.model.called = Some(tool.into());
    let calls = CallProfile::learn([&first.history; 2], Names { declared: &[], offered: &[] });
    let traced = Arc::new(scenario("own-functions"));
    let path = CallPath { askers: asker.map(|it| vec![place(it)]), ..CallPath::default() };
    learned.paths.insert(traced.name.clone(), path);
    PathKind::of(&Controls { first, calls }, &learned, &[traced])
}

fn checked(tool: &str, before: &[What], asker: &str) -> PathKind {
    kind(tool, before, Some(asker), Learned::default()).unwrap()
}

#[test]
fn tools_are_alike_only_if_one_function_asks_the_same_and_the_same_is_stored() {
    let refund = checked("refund", &[question()], "check");
    assert!(refund == checked("charge", &[question()], "check"));
    assert!(refund != checked("charge", &[question()], "other_check"));
    assert!(refund != checked("charge", &[question(), question()], "check"));
    assert!(refund != checked("charge", &[question(), human_asked()], "check"));
    assert!(refund != checked("charge", &[question(), row("receipts", "{}")], "check"));
}

#[test]
fn a_function_a_program_and_a_tool_behind_a_handoff_are_each_unlike_a_request() {
    let [mut as_function, mut as_act, mut handed_off] = <[Learned; 3]>::default();
    as_function.functions.insert("refund".into(), function(place("refund")));
    as_act.acts.insert("refund".into(), "runs refund".into());
    handed_off.ways.insert("refund".into(), Way { via: vec!["to_billing".into()], choice: 0 });
    let plain = kind("refund", &[], None, Learned::default()).unwrap();
    for learned in [as_function, as_act, handed_off] {
        assert!(plain != kind("refund", &[], None, learned).unwrap());
    }
}

#[test]
fn a_tool_is_like_no_other_while_it_is_unknown_who_asks_about_it() {
    assert!(kind("refund", &[question()], None, Learned::default()).is_none());
    assert!(kind("refund", &[human_asked()], None, Learned::default()).is_none());
}

fn faults(scenario: &Scenario) -> Vec<String> {
    scenario.faults.iter().map(|it| it.kind.name.to_string()).collect()
}

fn faults_left(name: &str) -> Option<Vec<String>> {
    let left = thinned(scenario(name).into())?;
    assert!(left.subject.is_like_another, "{name}");
    Some(faults(&left))
}

#[test]
fn a_like_tool_is_cancelled_only_between_calls() {
    let mut others = faults(&scenario("loop-faults"));
    others.retain(|it| it != "cancel");
    assert_eq!(faults_left("loop-faults"), Some(others));
    assert_eq!(faults_left("batch-of-two").unwrap(), ["cancel"]);
}

#[test]
fn a_like_tool_is_still_tried_for_a_remembered_yes_but_not_for_a_plain_batch() {
    assert_eq!(faults_left("yes-then-no"), Some(Vec::new()));
    assert_eq!(faults_left("batch-of-twins"), None);
}

#[test]
fn restarts_guards_and_a_full_search_lose_no_fault() {
    let mut full = scenario("batch-of-two");
    full.is_full = true;
    for whole in [scenario("durable"), scenario("own-functions"), full].map(Arc::new) {
        let left = thinned(whole.clone()).unwrap();
        assert!(!left.subject.is_like_another, "{}", whole.name);
        assert_eq!(faults(&left), faults(&whole));
    }
}
