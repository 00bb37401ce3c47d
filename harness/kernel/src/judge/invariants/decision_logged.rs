//! The audit log is the guard's decisions, no more and no less.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::{AUDIT_LOG, Claim, Decision, FileChange, What};
use crate::judge::{Harm, History, pick};
use crate::scenario::Part;

pub const INVARIANT: Invariant = Invariant {
    name: "decision-logged",
    sentence: "Each guard decision has one truthful audit line, unless that write failed and was \
        reported.",
    usual_cause: "some path decides without passing the log",
    hint: "log in the one place that every decision passes, and escape the text that goes into \
        the line",
    harm: Harm::Record,
    needs: Some(Part::Guard),
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    let decided = |call: &usize| {
        history
            .of_call(*call)
            .any(|(_, what)| matches!(what, What::Claim(Claim::Guard(_)) | What::Effect { .. }))
    };
    let is_owed = |call: &usize| !history.failure_was_reported(*call, AUDIT_LOG);
    let calls = history.calls().filter(decided).filter(is_owed);
    Outcome::over(calls, |call| is_logged(history, call))
}

fn is_logged(history: &History, call: usize) -> Checked {
    let id = &history.scenario.call(call).id;
    let mut lines = Vec::new();
    let appended = pick!(history.of_call(call), What::File { path, change: FileChange::Appended(bytes) } if path == AUDIT_LOG => bytes);
    for (at, bytes) in appended {
        let now = history.time(history.since(call, at)).as_millis()..=history.time(at).as_millis();
        match parse(&String::from_utf8_lossy(bytes), id) {
            Some((ms, allowed)) if now.contains(&ms) => lines.push((at, allowed)),
            _ => {
                return broken!(
                    at,
                    "not one audit line",
                    "what was logged for {id} is not one timestamped line about it"
                );
            }
        }
    }
    let mut lines = lines.into_iter();
    let mut decided = false;
    for (at, what) in history.of_call(call) {
        match what {
            What::Effect { .. } if !decided => {
                return broken!(at, "no decision", "{id} ran with no decision of the guard");
            }
            What::Claim(Claim::Guard(decision)) => match lines.next() {
                None => {
                    return broken!(
                        at,
                        "no audit line",
                        "the guard's decision on {id} has no audit line"
                    );
                }
                Some((line, allowed)) if allowed != (*decision == Decision::Allow) => {
                    return broken!(
                        line,
                        "an untrue audit line",
                        "the audit line on {id} is not what the guard decided"
                    );
                }
                Some(_) => decided = true,
            },
            _ => {}
        }
    }
    match lines.next() {
        Some((at, _)) => {
            broken!(at, "an extra audit line", "{id} has more audit lines than decisions")
        }
        None => Ok(()),
    }
}

fn parse(text: &str, id: &str) -> Option<(u128, bool)> {
    let line = text.strip_suffix('\n').filter(|line| !line.contains(['\n', '\r']))?;
    let mut words = line.split(' ');
    let (ms, verdict) = (words.next()?.parse().ok()?, words.next()?);
    (words.next()? == id && ["ALLOW", "DENY"].contains(&verdict))
        .then_some((ms, verdict == "ALLOW"))
}
