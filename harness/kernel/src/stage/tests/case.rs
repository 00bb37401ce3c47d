//! How a case is set up, and what it records.

use super::*;

#[test]
fn a_case_starts_cold_only_when_it_is_made_to() {
    let case = Case::control(&scenario(CALLS, ""));
    assert_eq!((case.starts_cold, case.clone().cold().starts_cold), (false, true));
}

#[test]
fn a_finding_is_confirmed_cold_and_with_patience() {
    let case = Case::control(&scenario(CALLS, ""));
    assert!(!case.is_patient);
    let confirming = case.confirming();
    assert!(confirming.starts_cold && confirming.is_patient);
}

#[test]
fn an_event_is_stamped_with_the_worlds_time() {
    let mut stage = planned(CALLS, Vec::new());
    stage.note(A, What::Made);
    assert_eq!([stage.now(), stage.events()[0].at], [Duration::from_millis(5); 2]);
}

#[test]
fn forgetting_spares_earlier_events_and_those_that_are_kept() {
    let mut stage = planned(CALLS, Vec::new());
    (0..4).for_each(|step| stage.note(RUN, What::Step(step)));
    stage.forget_events(1, |what| matches!(what, What::Step(2)));
    assert!(matches!(
        stage.events(),
        [Event { what: What::Step(0), .. }, Event { what: What::Step(2), .. }]
    ));
}

#[test]
fn only_a_planned_fault_that_comes_once_and_alone_is_a_single_fault() {
    let is_single = |lasting: &[bool], seed| {
        let faults = lasting.iter().map(|&lasts| at("p", "a", 1).fault("error", lasts));
        let case = Case::planned(&scenario(CALLS, ""), Plan::of(faults.collect()));
        stage_of(&Case { seed, ..case }, &BLIND).has_single_fault()
    };
    assert!(is_single(&[false], None));
    assert!(!is_single(&[], None));
    assert!(!is_single(&[true], None));
    assert!(!is_single(&[false, false], None));
    assert!(!is_single(&[false], Some(1)));
}
