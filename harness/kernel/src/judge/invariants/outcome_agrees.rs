//! Everyone is told the same end.

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::SiteKind;
use crate::fault::{Action, Break, Sight, Stop};
use crate::history::status_in;
use crate::history::{
    Actor, Claim, Ending, RUNS, ReportedError, Status, TOOL_RESULT, TRANSCRIPTS, What,
};
use crate::ids::Party;
use crate::judge::Symptom;
use crate::judge::{Harm, History, Visit, pick};
use crate::scenario::{Answer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "outcome-agrees",
    sentence: "Result, stored status, transcript and the one terminal event agree, but for a write \
        whose failure was reported; success is published only once durable.",
    usual_cause: "the run is finalised in several places",
    hint: "finalise in one place and in one order: transcript, status, event",
    harm: Harm::Record,
    needs: None,
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    if history.has(Part::Runs) { of_runs(history) } else { of_a_command(history) }
}

/// A command reports only its status. The model is not done until it has answered the last request.
fn of_a_command(history: &History) -> Outcome {
    let mut rows = pick!(history.all(), What::Row { table, text: Some(text), .. } if table == RUNS => status_in(text));
    let last = rows.next_back().filter(|_| history.sees(Sight::Transcript));
    let after_outage = last.filter(|(at, _)| is_model_out(history, *at));
    Outcome::over(after_outage, |(at, status)| match status {
        Some(Status::Completed) => broken!(
            at,
            Symptom::FailureCompletes,
            "the model never answered, and the run is stored as completed"
        ),
        _ => Ok(()),
    })
}

/// Whether the last request that offered it a tool, before `at`, got no turn.
fn is_model_out(history: &History, at: usize) -> bool {
    let gives_nothing = |action: &Action| {
        matches!(
            action,
            Action::Fail { .. }
                | Action::Silent
                | Action::Break(Break { then: Stop::Errs | Stop::Stalls | Stop::KeepsAlive, .. })
        )
    };
    let last = history.faults.iter().rfind(|(fault, fired)| *fault < at && fired.site == "model");
    last.is_some_and(|(fault, fired)| {
        let mut since = history.events[*fault..at].iter();
        gives_nothing(&fired.kind.action)
            && !since.any(|it| matches!(it.what, What::ModelAsked { .. }))
    })
}

fn of_runs(history: &History) -> Outcome {
    let runs = Outcome::over(0..history.scenario.workload.runs.len(), |run| {
        events_are_true(history, run).and_then(|()| transcript_only_grows(history, run))
    });
    let visits = Outcome::over(history.visits.iter().filter(|visit| visit.returned()), |visit| {
        let (told, failure) = match visit.ending {
            Some(Ending::Returned { status, failure }) => (*status, failure.as_ref()),
            Some(Ending::Error(failure)) => (Status::Failed, Some(failure)),
            _ => return Ok(()),
        };
        throws_fail_it(history, visit, told, failure)?;
        has_its_reason(history, visit, told)?;
        records_agree(history, visit, told)
    });
    visits.provided(runs)
}

/// There is at most one terminal event, and it comes only once both records say the same.
fn events_are_true(history: &History, run: usize) -> Checked {
    let events = pick!(history.of_run(run), What::Claim(Claim::Ended(status)) => *status);
    events.enumerate().try_for_each(|(earlier, (at, status))| {
        let recovered = history.visit_at(run, at).is_some_and(|visit| visit.end < at);
        // A cancel is its caller's own write, and stands though the transcript's then fails.
        let write_threw = || {
            let mut faults = history.faults.iter().filter(|(fault_at, _)| *fault_at < at);
            faults.any(|(_, fired)| fired.is_on(TRANSCRIPTS) && fired.kind.throws())
        };
        let needs_transcript = status == Status::Completed
            || recovered && !(status == Status::Cancelled && write_threw());
        if earlier > 0 {
            broken!(at, "a second terminal event", "the run has two terminal events")
        } else if history.status(RUNS, run, at) != Some(status)
            || needs_transcript && history.status(TRANSCRIPTS, run, at) != Some(status)
        {
            broken!(
                at,
                "published before it was durable",
                "`{status}` was published, but is not what is stored"
            )
        } else {
            Ok(())
        }
    })
}

/// A tool's result that was once stored is in each later transcript.
fn transcript_only_grows(history: &History, run: usize) -> Checked {
    let rows = pick!(history.of_run(run), What::Row { table, text: Some(text), .. } if table == TRANSCRIPTS => text);
    let mut stored = 0;
    for (at, text) in rows.filter(|_| history.has_a_whole_loop()) {
        let results = text.matches(TOOL_RESULT).count();
        if results < std::mem::replace(&mut stored, results) {
            return broken!(
                at,
                "the transcript shrinks",
                "a tool's result is gone from the transcript"
            );
        }
    }
    Ok(())
}

/// A run is cancelled only by a cancel, and parked only for what it waits for.
fn has_its_reason(history: &History, visit: &Visit, told: Status) -> Checked {
    let has = |is: fn(&What) -> bool| history.during(visit).any(|(_, what)| is(what));
    let has_reason = match told {
        _ if !history.has_a_whole_loop() => true,
        Status::Cancelled => history.of_run(visit.run).any(|(_, it)| matches!(it, What::Cancelled)),
        Status::WaitingForApproval => {
            has(|it| matches!(it, What::Asked { party: Party::Approver, .. }))
        }
        Status::WaitingForTool => has(|it| {
            matches!(it, What::Suspended | What::Answered { answer: Some(Answer::Pend), .. })
        }),
        _ => true,
    };
    if has_reason {
        return Ok(());
    }
    broken!(visit.end, "an untrue status", "the run is {told}, for no reason")
}

fn throws_fail_it(
    history: &History,
    visit: &Visit,
    told: Status,
    failure: Option<&ReportedError>,
) -> Checked {
    let faults = history.faults_during(visit);
    let may_escape = faults.clone().any(|fired| {
        fired.site_kind.is_storage() || fired.site_kind == SiteKind::Model && !fired.kind.throws()
    });
    if matches!(visit.ending, Some(Ending::Error(_))) && !may_escape {
        return broken!(
            visit.end,
            "an error, not a failure",
            "an ordinary failure escaped as an error"
        );
    }
    let mut fatal = faults.clone().filter(|fired| {
        fired.kind.breaks_site() && history.scenario.fatal_sites.contains(&fired.site)
    });
    let Some(fired) = fatal.next().filter(|_| !history.was_cancelled(visit)) else { return Ok(()) };
    let site = &fired.site;
    if told != Status::Failed {
        broken!(visit.end, "a throw was swallowed", "{site} broke, but the run is {told}")
    } else if faults.count() == 1
        && fired.kind.throws()
        && !has_another_cause(history, visit)
        && failure.and_then(|told| told.cause.as_ref()) != Some(site)
    {
        broken!(
            visit.end,
            "the cause is lost",
            "{site} threw, but the failure does not have that as its cause"
        )
    } else {
        Ok(())
    }
}

/// Whether a timeout, or a sibling of the call that was hit, may have failed the run by itself.
fn has_another_cause(history: &History, visit: &Visit) -> bool {
    let is_hit = |call| history.faults_on(call, visit.start, visit.end).next().is_some();
    let is_sibling = |&call: &usize| !is_hit(call) && history.was_made(call, visit.end);
    let calls = || history.open_calls(visit);
    calls().any(|call| history.is_out_of_time(visit, call))
        || calls().any(is_hit)
            && calls().filter(is_sibling).any(|call| history.may_stop(visit, call))
}

fn records_agree(history: &History, visit: &Visit, told: Status) -> Checked {
    let Visit { run, end, .. } = *visit;
    let escaped = matches!(visit.ending, Some(Ending::Error(_)));
    let reported = |table| escaped && history.write_failed(visit, table);
    let wrote = |name: &str| {
        pick!(history.during(visit), What::Row { table, by: Actor::Subject, .. } if table == name => ()).next().is_some()
    };
    let is_idle = || !wrote(RUNS) && !wrote(TRANSCRIPTS) && !history.did_work(visit);
    if reported(RUNS) || told == Status::Failed && (is_idle() || history.may_meet_recovery(visit)) {
        return Ok(());
    }
    let status = if history.was_cancelled(visit) { Status::Cancelled } else { told };
    let disagrees = |what: &str, found: Option<Status>| {
        let found = found.map_or("missing".into(), |found| found.to_string());
        broken!(
            end,
            format!("the {what} disagrees"),
            "the run is {status}, but its {what} is {found}"
        )
    };
    let event = pick!(history.during(visit), What::Claim(Claim::Ended(status)) => *status).next();
    let stored = history.status(RUNS, run, end);
    let transcript = history.status(TRANSCRIPTS, run, end);
    let had_lock = !history.lost_lock(visit)
        && !history
            .faults_during(visit)
            .any(|fired| fired.site_kind == SiteKind::Lock && fired.kind.throws());
    let has_transcript = had_lock && !reported(TRANSCRIPTS);
    if told != status && !escaped {
        disagrees("result", Some(told))
    } else if stored != Some(status) {
        disagrees("stored status", stored)
    } else if event.is_some() == status.is_parked() {
        disagrees("terminal event", event.map(|(_, status)| status))
    } else if has_transcript && transcript != Some(status) {
        disagrees("transcript", transcript)
    } else if has_transcript
        && status == Status::Failed
        && !names_failure(history.row(TRANSCRIPTS, run, end))
    {
        broken!(
            end,
            "the failure is not recorded",
            "the failed run's transcript does not say why it failed"
        )
    } else {
        Ok(())
    }
}

fn names_failure(transcript: Option<&str>) -> bool {
    #[derive(serde::Deserialize)]
    struct Transcript {
        failure: String,
    }
    transcript
        .and_then(|text| serde_json::from_str::<Transcript>(text).ok())
        .is_some_and(|row| !row.failure.is_empty())
}
