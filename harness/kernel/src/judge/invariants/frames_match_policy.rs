//! The viewer sees what the thread's policy lets it see.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::{Actor, Claim, Frame, THREADS, What};
use crate::judge::{Harm, History, Visit, pick};
use crate::scenario::{Part, Results, StreamPolicy};

pub const INVARIANT: Invariant = Invariant {
    name: "frames-match-policy",
    sentence: "A viewer gets, and can show, exactly the frames that the thread's policy allows, and \
        offers a load only with a call id.",
    usual_cause: "the sender and the viewer each have their own idea of the policy",
    hint: "derive frames from the policy in one place, and give the viewer an arm for each kind",
    harm: Harm::Effect,
    needs: Some(Part::Stream),
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    let scenario = history.scenario;
    let has_threads = scenario.rows.contains_key(THREADS);
    let turns = history.visits.iter().flat_map(|visit| {
        let starts: Vec<usize> = pick!(history.during(visit), What::ModelAsked { .. } => ())
            .map(|(at, ())| at)
            .collect();
        let ends = starts.clone().into_iter().skip(1).chain([visit.end]);
        starts.into_iter().zip(ends).map(move |(start, end)| (visit, start, end))
    });
    if !has_threads {
        let frames = pick!(history.all(), What::Claim(Claim::Frame(frame)) => frame);
        return Outcome::over(frames, |(at, frame)| {
            broken!(at, "a forbidden frame", "a thread with no policy got a {frame:?} frame")
        });
    }
    Outcome::over(turns, |(visit, start, end)| turn_matches(history, visit, start, end))
        .provided(Outcome::over(&history.visits, |visit| resumes_within_policy(history, visit)))
}

/// A resume may show its pending calls again, as far as the policy then allows.
fn resumes_within_policy(history: &History, visit: &Visit) -> Checked {
    let before_model =
        history.during(visit).take_while(|(_, what)| !matches!(what, What::ModelAsked { .. }));
    pick!(before_model, What::Claim(Claim::Frame(frame)) => *frame).try_for_each(|(at, frame)| {
        let allows = |at| frames_allowed(history.stream_policy(visit.run, at).policy, frame, 1) > 0;
        if allows(visit.start) || allows(at) {
            return Ok(());
        }
        broken!(
            at,
            "a forbidden frame",
            "the viewer got a {frame:?} frame that the policy does not allow"
        )
    })
}

/// In a turn of so many calls.
fn frames_allowed(policy: StreamPolicy, frame: Frame, calls: usize) -> usize {
    let tool_frame = if policy.results == Results::Off { Frame::Tool } else { Frame::ToolWithId };
    match frame {
        Frame::Delta => usize::from(policy.deltas),
        Frame::Result if policy.tools && policy.results == Results::Inline => calls,
        _ if policy.tools && frame == tool_frame => calls,
        _ => 0,
    }
}

/// A turn goes by the policy that was in force when the model was asked.
fn turn_matches(history: &History, visit: &Visit, start: usize, end: usize) -> Checked {
    let in_force = history.stream_policy(visit.run, start);
    let policy = in_force.policy;
    let events = || history.during(visit).filter(|(at, _)| (start..=end).contains(at));
    let top_level = |at: usize| {
        history.call_at(at).is_some_and(|call| history.scenario.call(call).relay.is_none())
    };
    let calls = events().filter(|(at, what)| matches!(what, What::Made) && top_level(*at)).count();
    let allowed = |frame: Frame| frames_allowed(policy, frame, calls);
    let edited = history.all().any(|(at, what)| {
        matches!(what, What::Row { table, by: Actor::World, .. } if table == THREADS)
            && (visit.start..start).contains(&at)
    });
    for frame in [Frame::Delta, Frame::Tool, Frame::ToolWithId, Frame::Result]
        .into_iter()
        .filter(|_| !edited)
    {
        let sent: Vec<_> =
            pick!(events(), What::Claim(Claim::Frame(sent)) if *sent == frame => ()).collect();
        if let Some((at, ())) = sent.get(allowed(frame)) {
            return broken!(
                *at,
                "a forbidden frame",
                "the viewer got a {frame:?} frame that the policy does not allow"
            );
        } else if sent.len() < allowed(frame) && visit.completed() {
            return broken!(
                end,
                "a missing frame",
                "the viewer did not get a {frame:?} frame that the policy allows"
            );
        }
    }
    let logged = history.during(visit).any(|(at, what)| {
        at < start && matches!(what, What::Claim(Claim::Warning(_) | Claim::Error(_)))
    });
    if in_force.poisoned && !logged && !edited {
        return broken!(
            start,
            "a poisoned row is not logged",
            "the thread's stored policy is invalid, and nothing says so"
        );
    }
    pick!(events(), What::Claim(Claim::Frame(frame)) => *frame)
        .try_for_each(|(at, frame)| is_shown(history, at, frame))
}

fn is_shown(history: &History, at: usize, frame: Frame) -> Checked {
    let of_viewer = |what: &What| matches!(what, What::Claim(Claim::Shown | Claim::LoadOffered));
    let viewer =
        history.events[at + 1..].iter().map(|event| &event.what).take_while(|what| of_viewer(what));
    let did = |claim: Claim| {
        viewer.clone().any(|what| matches!(what, What::Claim(done) if *done == claim))
    };
    if !did(Claim::Shown) {
        broken!(at, "not shown", "the viewer does not show a {frame:?} frame")
    } else if did(Claim::LoadOffered) != (frame == Frame::ToolWithId) {
        broken!(
            at,
            "the wrong offer to load",
            "the viewer must offer a load with a call id, and only then"
        )
    } else {
        Ok(())
    }
}
