//! Counts the states that a history reached.

use super::{History, STATES, State};
use crate::fault::Label;
use crate::history::{Actor, Claim, Decision, Ending, FileChange, GRANTS, Status, What};
use crate::ids::Party;
use crate::scenario::Answer;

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
