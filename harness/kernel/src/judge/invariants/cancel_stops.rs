//! Stop means stop.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::What;
use crate::judge::{Harm, History, pick};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "cancel-stops",
    sentence: "After a cancel, no call starts that had not started. One already sent to its tool \
        may finish.",
    usual_cause: "the cancel is looked for only between turns, or only on the main thread",
    hint: "look for the cancel just before each tool, in whichever thread runs it, and not only \
        between turns",
    harm: Harm::Effect,
    needs: Some(Part::Loop),
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let cancels = pick!(history.all(), What::Cancelled => ());
    let runs = cancels
        .filter_map(|(at, ())| Some((at, history.scenario.run_of(history.events[at].scope)?)));
    Outcome::over(runs, |(cancel, run)| {
        let mut calls = history.scenario.workload.runs[run].calls.clone();
        calls.try_for_each(|call| does_not_start_after(history, call, cancel))
    })
}

fn does_not_start_after(history: &History, call: usize, cancel: usize) -> Checked {
    let sent = pick!(history.of_call(call), What::Sent | What::Effect { .. } => ()).next();
    let Some((sent, ())) = sent.filter(|(sent, ())| (cancel..).contains(sent)) else {
        return Ok(());
    };
    let (at, tool) = (history.effects_of(call).next(), &history.scenario.call(call).tool);
    broken!(at.unwrap_or(sent), "started after the cancel", "{tool} was started after the cancel")
}
