//! One run at a time works on a conversation.

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::SiteKind;
use crate::history::{Actor, Claim, Ending, RUNS, Status, TRANSCRIPTS, What};
use crate::judge::{Harm, History, Visit};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "lock-discipline",
    sentence: "A lock is released once, by its holder; the loser of contention does no work and \
        changes nothing of the winner's.",
    usual_cause: "an error path skips the release, or the loser of the lock goes on",
    hint: "release the lock on every path, after the terminal event, and only if it was taken",
    harm: Harm::Effect,
    needs: Some(Part::Lock),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    Outcome::over(history.visits.iter().filter(|visit| visit.returned()), |visit| {
        holds_while_working(history, visit)?;
        leaves_no_worker(history, visit)?;
        if history.lost_lock(visit) { loses_cleanly(history, visit) } else { Ok(()) }
    })
}

fn holds_while_working(history: &History, visit: &Visit) -> Checked {
    let threw = |site| {
        history.faults_during(visit).any(|fired| fired.site_kind == site && fired.kind.throws())
    };
    let may_meet_recovery = history.may_meet_recovery(visit);
    let (mut holds, mut released) = (false, false);
    for (at, what) in history.during(visit) {
        let needs_lock = match what {
            What::ModelAsked { .. } | What::Effect { .. } => true,
            _ if may_meet_recovery => false,
            What::Row { table, by: Actor::Subject, .. } => {
                table == TRANSCRIPTS || table == RUNS && released
            }
            What::Claim(Claim::Ended(_)) => released,
            _ => false,
        };
        match what {
            _ if needs_lock && !holds => {
                return broken!(
                    at,
                    "work without the lock",
                    "the run worked without holding the lock"
                );
            }
            What::Lock { granted } => holds = *granted,
            What::Unlock { held: true } => (holds, released) = (false, true),
            // After a throw, the run cannot know whether it got the lock.
            What::Unlock { held: false } if !threw(SiteKind::Lock) => {
                return broken!(
                    at,
                    "released by another",
                    "the run released a lock that it did not hold"
                );
            }
            _ => {}
        }
    }
    if holds && !threw(SiteKind::Unlock) {
        return broken!(visit.end, "never released", "the run ended and kept the lock");
    }
    Ok(())
}

fn leaves_no_worker(history: &History, visit: &Visit) -> Checked {
    let later = history.of_run(visit.run).skip_while(|(at, _)| *at <= visit.end);
    let mut until_next = later.take_while(|(_, what)| !matches!(what, What::Started { .. }));
    match until_next.find(|(_, what)| matches!(what, What::Effect { .. })) {
        Some((at, _)) => broken!(at, "work without the lock", "a tool ran after its run was over"),
        None => Ok(()),
    }
}

fn loses_cleanly(history: &History, visit: &Visit) -> Checked {
    let claimed = history.scenario.workload.runs[visit.run].claimed && !visit.resumed;
    let record = history.during(visit).find(
        |(_, what)| matches!(what, What::Row { table, by: Actor::Subject, .. } if table == RUNS),
    );
    if let Some((at, _)) = record.filter(|_| !claimed && !history.may_meet_recovery(visit)) {
        return broken!(at, "the loser left a record", "a run that lost the lock left a record");
    }
    match visit.ending {
        Some(Ending::Returned { failure: Some(told), .. } | Ending::Error(told))
            if told.retryable =>
        {
            Ok(())
        }
        Some(Ending::Returned { status: Status::Cancelled, .. })
            if history.was_cancelled(visit) =>
        {
            Ok(())
        }
        _ => broken!(
            visit.end,
            "the loser is not told to retry",
            "a run that lost the lock did not fail as retryable"
        ),
    }
}
