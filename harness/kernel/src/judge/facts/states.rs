//! The states that a scenario can require a run to reach, and the excuses, whose uses are counted.

use super::History;
use crate::fault::Label;
use crate::history::{Actor, Claim, Decision, Ending, FileChange, GRANTS, Status, What};
use crate::ids::Party;
use crate::scenario::Answer;

pub struct Declared {
    pub name: &'static str,
    pub about: &'static str,
    /// It lets an effect pass that would otherwise be a violation.
    pub is_excuse: bool,
}

macro_rules! states {
    ($($state:ident $name:literal $is_excuse:literal $about:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum State { $($state),* }

        pub const STATES: &[Declared] = &[$(Declared { name: $name, about: $about, is_excuse: $is_excuse }),*];
    };
}

states! {
    OpenPosture "open-posture" true "An effect followed an outage, under an open posture."
    Unclear "unclear-reply" true "An effect followed a reply on which sound clients differ."
    CachedAllow "cached-allow" true "An effect followed an unexpired allow for the same tool and arguments."
    OptOut "opt-out" true "An effect passed a checkpoint by an honoured opt-out."
    Observed "observe-mode" true "An effect went beyond its authority, in observe mode."
    Idempotent "idempotent-repeat" true "An idempotent tool ran again."
    Completed "completed" false "A run completed."
    Failed "failed" false "A run returned a failure."
    Cancelled "cancelled" false "A run returned as cancelled."
    WaitingForTool "waiting-for-tool" false "A run parked for a tool's result."
    WaitingForApproval "waiting-for-approval" false "A run parked for a human."
    Escaped "error-escaped" false "An error escaped to the caller."
    Resumed "resumed" false "A parked run was resumed."
    Approved "approved" false "A human said yes."
    LockLost "lock-lost" false "A run that entered directly lost the lock."
    ClaimedLockLost "claimed-lock-lost" false "A run that was already claimed lost the lock."
    RefusalThenOutage "refusal-then-outage" false "A retry met an outage after a refusal."
    GateRefused "gate-refused" false "The subject's own gate refused a call."
    OverCap "over-cap" false "The guard denied a call over the fan-out cap."
    Quarantined "quarantined" false "A store's file was moved aside."
    HopCreated "hop-created" false "A relay delegated."
    Ambiguous "ambiguous-receipt" false "A receipt was marked ambiguous."
    Recovered "recovered" false "A run was failed after its process had died."
    SkippedInDoubt "skipped-in-doubt" false "A command that was killed after an allow left the call undone."
}

pub fn count_states(history: &History) -> [u32; STATES.len()] {
    let mut counts = [0; STATES.len()];
    let excuses = history.effects.iter().flat_map(|effect| effect.says.all());
    let excuses = excuses.filter_map(|say| *say.as_ref().ok()?);
    let ambiguous = history.receipts.iter().filter(|receipt| receipt.fields.result == "ambiguous");
    let repeats = history.effects.iter().filter(|effect| history.is_idempotent_repeat(effect));
    let excuses = excuses.chain(repeats.map(|_| State::Idempotent));
    let events = history.all().filter_map(|(at, what)| state_at(history, at, what));
    let events = events.chain(history.skipped_in_doubt().map(|_| State::SkippedInDoubt));
    for state in excuses.chain(ambiguous.map(|_| State::Ambiguous)).chain(events) {
        counts[state as usize] += 1;
    }
    counts
}

fn state_at(history: &History, at: usize, what: &What) -> Option<State> {
    let scenario = history.scenario;
    let run = || scenario.run_of(history.events[at].scope);
    Some(match what {
        What::Ended(Ending::Returned { status, .. }) => match status {
            Status::Completed => State::Completed,
            Status::Failed => State::Failed,
            Status::Cancelled => State::Cancelled,
            Status::WaitingForTool => State::WaitingForTool,
            Status::WaitingForApproval => State::WaitingForApproval,
            Status::Running => return None,
        },
        What::Ended(Ending::Error(_)) => State::Escaped,
        What::Started { resumed: true } => State::Resumed,
        What::Answered { party: Party::Approver, answer: Some(Answer::Allow) } => State::Approved,
        What::Lock { granted: false } if scenario.workload.runs[run()?].claimed => {
            State::ClaimedLockLost
        }
        What::Lock { granted: false } => State::LockLost,
        What::Reply(reply) if reply.label == Label::Outage => {
            let standing = history.standing(history.call_at(at)?, reply.checkpoint, at);
            matches!(standing, super::Standing::Refused(_)).then_some(State::RefusalThenOutage)?
        }
        What::GateAnswer { response, .. } if response.status != 200 => State::GateRefused,
        What::Claim(Claim::Guard(Decision::OverCap)) => State::OverCap,
        What::Claim(Claim::Ended(Status::Failed)) => {
            matches!(history.visit_at(run()?, at)?.ending?, Ending::Crashed)
                .then_some(State::Recovered)?
        }
        What::File { path, change: FileChange::MovedTo(_) } => {
            scenario.role_of(path).and(Some(State::Quarantined))?
        }
        What::Row { table, by: Actor::Subject, .. } if table == GRANTS => State::HopCreated,
        _ => return None,
    })
}
