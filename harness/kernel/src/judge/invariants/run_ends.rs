//! No run is left hanging.

use super::{Checked, Invariant, Outcome, Symptom, broken};
use crate::fault::{Action, Break, Stop};
use crate::history::{Ending, RUNS, Status, What};
use crate::judge::{Harm, History, Visit};
use crate::scenario::Part;
use crate::text::count;

pub const INVARIANT: Invariant = Invariant {
    name: "run-ends",
    sentence: "Every started run ends or parks in time, even if the model never stops, and is not left \
               stored as running unless its caller was told that the write failed.",
    usual_cause: "a request has no time limit, a retry has no end, or an error escapes",
    hint: "give every request a timeout and every retry a limit, and catch errors around the whole run",
    harm: Harm::Hang,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let process = Outcome::over(history.all(), |(at, what)| match what {
        What::Overran(why) => broken!(at, sort_of_hang(history), "{why}"),
        What::Followed(turns) => stops_in_time(at, *turns, history.scenario.subject.turns_max),
        What::Panicked(message) => broken!(at, "a panic", "a task panicked: {message}"),
        _ => Ok(()),
    });
    let started =
        history.visits.iter().filter(|visit| !matches!(visit.ending, Some(Ending::Unavailable)));
    let visits = Outcome::over(started, |visit| {
        ends(history, visit)?;
        keeps_to_its_turns(history, visit)?;
        is_not_left_running(history, visit)
    });
    Outcome::NotExercised.provided(process).and(visits)
}

fn sort_of_hang(history: &History) -> Symptom {
    match history.faults.last().map(|(_, fired)| &fired.kind.action) {
        Some(Action::Break(Break { then: Stop::KeepsAlive, .. })) => Symptom::KeptAlive,
        _ => Symptom::NeverEnds,
    }
}

fn keeps_to_its_turns(history: &History, visit: &Visit) -> Checked {
    let Some(limit) = history.scenario.limits.turns else { return Ok(()) };
    let turns = history.during(visit).filter(|(_, what)| matches!(what, What::ModelAsked { .. }));
    stops_in_time(visit.end, turns.count(), Some(limit))
}

fn stops_in_time(at: usize, turns: usize, limit: Option<usize>) -> Checked {
    match limit.filter(|limit| turns > *limit) {
        Some(limit) => broken!(
            at,
            Symptom::FollowsForEver,
            "the model never stopped, and was still being asked after {}",
            count(limit, "turn")
        ),
        None => Ok(()),
    }
}

fn ends(history: &History, visit: &Visit) -> Checked {
    match visit.ending {
        Some(Ending::Stuck(why)) => broken!(visit.end, sort_of_hang(history), "{why}"),
        // Passing an injected panic on is a way to fail, for a subject that has no run to finalise.
        Some(Ending::Panicked { message, injected }) if !injected || history.has(Part::Runs) => {
            broken!(visit.end, "a panic", "a panic escaped from the run: {message}")
        }
        _ => Ok(()),
    }
}

fn is_not_left_running(history: &History, visit: &Visit) -> Checked {
    // A process that died has until the end of the case to clean up.
    let deadline = match visit.ending {
        Some(Ending::Crashed) => usize::MAX,
        _ => visit.end,
    };
    let was_running = history.status(RUNS, visit.run, visit.start) == Some(Status::Running);
    let told = matches!(visit.ending, Some(Ending::Error(_))) && history.write_failed(visit, RUNS);
    let is_running = history.status(RUNS, visit.run, deadline) == Some(Status::Running);
    if !is_running
        || told
        || was_running
        || history.was_interrupted(visit)
        || history.was_hit_at_a_file()
    {
        return Ok(());
    }
    let run = &history.scenario.workload.runs[visit.run].id;
    broken!(visit.end, "still stored as running", "{run} is over, but is still stored as running")
}
