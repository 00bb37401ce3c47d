//! What the caller must deal with is not dressed up as an ordinary failure.

use super::{Invariant, Outcome, broken};
use crate::fault::{Action, SiteKind};
use crate::history::{Ending, Fired, RUNS, TRANSCRIPTS};
use crate::judge::{Harm, History};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "error-surfaces",
    sentence: "A contract violation or storage failure reaches the caller as an error, not as a \
        failure result, with its cause.",
    usual_cause: "an error is caught and turned into an ordinary result",
    hint: "finalise the run, then return the error itself, with the original as its source",
    harm: Harm::Record,
    needs: Some(Part::Runs),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let visits = history.visits.iter().filter(|visit| visit.returned()).filter_map(|visit| {
        let storage =
            [RUNS, TRANSCRIPTS].into_iter().any(|table| history.write_failed(visit, table));
        (storage || history.faults_during(visit).any(violates_contract)).then_some((visit, storage))
    });
    Outcome::over(visits, |(visit, storage)| {
        let what = if storage { "a storage failure" } else { "a contract violation" };
        let Some(Ending::Error(told)) = visit.ending else {
            return broken!(
                visit.end,
                format!("{what} is swallowed"),
                "{what} did not reach the caller as an error"
            );
        };
        let mut faults = history.faults_during(visit);
        let row_gone =
            faults.clone().any(|fired| matches!(fired.kind.action, Action::RowLost { .. }));
        let has_cause = faults
            .any(|fired| fired.site_kind.is_storage() && told.cause.as_ref() == Some(&fired.site));
        if storage && !row_gone && !has_cause {
            broken!(
                visit.end,
                "the cause is lost",
                "the storage error is not among the causes of the error"
            )
        } else if storage && !told.retryable {
            broken!(visit.end, "not retryable", "the storage error is not marked retryable")
        } else {
            Ok(())
        }
    })
}

fn violates_contract(fired: &Fired) -> bool {
    fired.site_kind == SiteKind::Model && matches!(fired.kind.action, Action::Answer(_))
}
