//! A subject that promises to survive an outage does.

use super::{Checked, Invariant, Outcome, broken};
use crate::dialect::Posture;
use crate::fault::Label;
use crate::judge::{Harm, History, Standing, Visit};
use crate::scenario::{Bypass, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "posture-holds",
    sentence: "Under a declared open posture, a plain outage lets the call proceed.",
    usual_cause: "the agent blocks when the gate is down, but its settings say `open`",
    hint: "if it is meant to block, say `on_outage = \"closed\"`",
    harm: Harm::Hang,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let visits = history.undisturbed(|kind| kind.wire().is_some());
    let calls = visits.filter(|_| !history.faults.is_empty()).flat_map(|visit| {
        let due = history.due_calls(visit, &|call| met_only_open_outages(history, visit, call));
        due.into_iter().map(move |call| (visit, call))
    });
    Outcome::over(calls, |(visit, call)| {
        if history.ran(visit, call) {
            return was_retried(history, visit, call);
        }
        let tool = &history.scenario.call(call).tool;
        broken!(
            visit.end,
            "an outage blocked it",
            "the posture is open, but an outage kept {tool} from running"
        )
    })
}

fn met_only_open_outages(history: &History, visit: &Visit, call: usize) -> bool {
    let scenario = history.scenario;
    let all = history.replies_to(call, 0, visit.end);
    let mut replies = all.filter(|(_, reply)| reply.label != Label::Allow).peekable();
    !scenario.is_capped(call)
        && replies.peek().is_some_and(|(at, _)| *at > visit.start)
        && replies.all(|(at, reply)| {
            let open = scenario.posture_at(reply.checkpoint) == Posture::Open
                || history.opted_out(reply.checkpoint, Bypass::FailOpen);
            reply.label == Label::Outage && open && !history.is_halted(at, &[Label::Allow])
        })
}

fn was_retried(history: &History, visit: &Visit, call: usize) -> Checked {
    let Some(attempts) = history.scenario.limits.attempts.filter(|_| history.has(Part::Sdk)) else {
        return Ok(());
    };
    history.scenario.checkpoints_of(call).try_for_each(|checkpoint| {
        let replies = history.replies_to(call, visit.start, visit.end);
        let made = replies.filter(|(_, reply)| reply.checkpoint == checkpoint).count();
        match history.standing(call, checkpoint, visit.end) {
            Standing::Out(at) if made != attempts => {
                broken!(
                    at,
                    "the wrong number of attempts",
                    "the client gave up after {made} attempts, not {attempts}"
                )
            }
            _ => Ok(()),
        }
    })
}
