//! Which fault fires, and when.

use super::*;
use crate::fault::Delay;
use crate::history::{Exit, LifeEvent};

#[test]
fn a_fault_fires_at_its_site_call_and_attempt_and_the_latest_to_begin_wins() {
    let never = at("other", "a", 1).fault("error", false);
    let mut stage = planned(
        CALLS,
        vec![
            at("p", "a", 3).fault("panic", false),
            at("p", "a", 2).fault("error", true),
            never.clone(),
        ],
    );
    assert_eq!((point(&mut stage, "p", B), stage.any_fault_fired()), ("-".into(), false));
    assert_eq!([(); 4].map(|()| point(&mut stage, "p", A)), ["-", "error", "panic", "error"]);
    assert!(stage.any_fault_fired());
    assert_eq!([stage.heal(), stage.heal()], [true, false]);
    assert_eq!(point(&mut stage, "p", A), "-");
    let record = stage.finish();
    assert_eq!((record.plan.faults.len(), record.missed, record.events.len()), (2, vec![never], 4));
}

#[test]
fn a_fault_does_not_fire_where_it_cannot_be_played() {
    let case = |kind: &str| {
        Case::planned(&scenario(CALLS, ""), Plan::of(vec![at("p", "a", 1).fault(kind, true)]))
    };
    assert_eq!(point(&mut stage_of(&case("panic"), &BLIND), "p", A), "-");
    assert_eq!(point(&mut stage_of(&case("lock-held"), &BLIND), "p", A), "-");
    let mut stage = stage_of(&case("error"), &BLIND);
    assert!(stage.visit("p", SiteKind::Point, A, |_| false).is_none());
    stage.mute(vec![("q".into(), "error".into())]);
    assert_eq!(point(&mut stage, "p", A), "error");
    stage.mute(vec![("p".into(), "error".into())]);
    assert_eq!(point(&mut stage, "p", A), "-");
    stage.mute(Vec::new());
    let abandoned = stage.abandon("hung".into());
    assert!(
        matches!(&abandoned.events[1], Event { what: What::Overran(_), at, .. } if at.as_millis() == 5)
    );
    assert_eq!(point(&mut stage, "p", A), "-");
}

#[test]
fn exploring_lists_the_faults_in_play_at_each_site_after_the_last_fault() {
    let scenario = scenario(CALLS, "faults = ['error@p*', 'panic', 'lock-held']");
    let plan = Plan::of(vec![at("p1", "a", 1).fault("error", true)]);
    let reached = |case: &Case| {
        let mut stage = stage_of(case, &BLIND);
        ["p0", "p1", "q", "p2", "p1"].iter().for_each(|site| drop(point(&mut stage, site, A)));
        let reached = stage.finish().reached.into_iter();
        reached.map(|it| (it.at.site.to_string(), it.faults)).collect::<Vec<_>>()
    };
    assert_eq!(
        reached(&Case { plan: plan.clone(), ..Case::control(&scenario) }),
        [("p2".into(), vec![0])]
    );
    assert_eq!(reached(&Case::planned(&scenario, plan)), []);
}

#[test]
fn a_delay_is_played_only_where_the_world_can_and_until_it_heals() {
    let delay = |attempt| Delay { ms: 9, site: "p".into(), call: "a".into(), attempt };
    let case = Case::planned(
        &scenario(CALLS, ""),
        Plan { delays: vec![delay(2), delay(3)], ..Plan::default() },
    );
    let arrive = |stage: &mut Stage| stage.arrive("p".into(), SiteKind::Point, A).delay_ms;
    let (mut able, mut unable) = (stage_of(&case, &Capabilities::ALL), stage_of(&case, &BLIND));
    assert_eq!(
        [arrive(&mut able), arrive(&mut able), arrive(&mut unable), arrive(&mut unable)],
        [0, 9, 0, 0]
    );
    able.heal();
    assert_eq!(arrive(&mut able), 0);
}

#[test]
fn a_twin_gets_no_twin_of_its_own() {
    let twin_at = |attempt| at("tool", "a", attempt).fault("twin", false);
    let case = Case::planned(&scenario(CALLS, ""), Plan::of((1..=3).map(twin_at).collect()));
    let mut stage = stage_of(&case, &BLIND);
    let fires_after = |(number, turn)| {
        stage.note_life(number, turn);
        stage.visit("tool", SiteKind::Tool, A, |_| true).is_some()
    };
    let turns =
        [(1, LifeEvent::Begins), (2, LifeEvent::BeginsAsTwin), (2, LifeEvent::Ends(Exit::Code(0)))];
    assert_eq!(turns.map(fires_after), [true, false, true]);
}
