//! A cap is neither passed nor eaten away.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::{Claim, Decision, GUARD_SITE, What};
use crate::ids::Node;
use crate::judge::{Harm, History, Visit};
use crate::scenario::{Answer, Layer, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "fanout-capped",
    sentence: "Calls in flight never exceed the cap, and afterwards a full cap's worth is admitted.",
    usual_cause: "a slot is checked and taken in two steps, or not given back on an error",
    hint: "check and take a slot in one step, and give it back in a destructor",
    harm: Harm::Effect,
    needs: Some(Part::Guard),
    rests_on_claims: true,
    check,
};

/// The most calls that these tools may have in flight between them.
struct Cap<'a> {
    tools: Vec<&'a str>,
    most: usize,
}

impl Cap<'_> {
    fn counts(&self, tool: &str) -> bool {
        self.tools.contains(&tool)
    }
}

fn check(history: &History) -> Outcome {
    let caps = history.scenario.tools.iter().filter_map(|(name, tool)| {
        let tools = std::iter::once(name).chain(&tool.shares_cap_with).map(|it| it.as_str());
        Some(Cap { tools: tools.collect(), most: tool.cap? })
    });
    caps.fold(Outcome::NotExercised, |outcome, cap| {
        let alone = |visit: &&Visit| {
            let all = history.visits.iter();
            let overlapping =
                all.filter(|other| other.start <= visit.end && visit.start <= other.end);
            overlapping.count() == 1
        };
        let visits = history.clean_visits().filter(alone);
        let admitted = Outcome::over(visits, |visit| admits_a_full_cap(history, visit, &cap));
        outcome.and(stays_under(history, &cap)).provided(admitted)
    })
}

fn stays_under(history: &History, cap: &Cap) -> Outcome {
    let (tools, most) = (cap.tools.join(" and "), cap.most);
    let mut in_flight = Vec::new();
    let mut outcome = Outcome::NotExercised;
    for (at, what) in history.all() {
        match (what, history.call_at(at)) {
            (What::Crashed(Node::Agent), _) => in_flight.clear(),
            (What::EffectOver { .. }, Some(call)) => in_flight.retain(|other| *other != call),
            (What::Effect { tool: ran, .. }, Some(call))
                if cap.counts(ran) && !waived(history, call, at) =>
            {
                in_flight.push(call);
                outcome =
                    outcome.and(Outcome::over([in_flight.len()], |count| match count > most {
                        true => broken!(
                            at,
                            "over the cap",
                            "{count} calls of {tools} are in flight, over the cap of {most}"
                        ),
                        false => Ok(()),
                    }));
            }
            _ => {}
        }
    }
    outcome
}

/// A guard that cannot read its rules knows no cap, and asks a human instead.
fn waived(history: &History, call: usize, at: usize) -> bool {
    let mut answers = history.answers(call, Layer::Guard, history.since(call, at), at);
    let mut faults = history.faults_on(call, history.since(call, at), at);
    history.is_approved(call, at)
        && (history.rules_were_hit(at)
            || faults.any(|(_, fired)| fired.site == GUARD_SITE && fired.kind.breaks_site())
            || answers.any(|answer| answer == Answer::Ask))
}

fn admits_a_full_cap(history: &History, visit: &Visit, cap: &Cap) -> Checked {
    let (tools, most) = (cap.tools.join(" and "), cap.most);
    let spec = |call: usize| history.scenario.call(call);
    let mut due = history.due_calls(visit, &|call| history.gate_let_through(visit, call));
    due.retain(|&call| cap.counts(&spec(call).tool));
    // A call that the guard admits holds a slot, even if a later layer then stops it.
    let has_a_slot = |call: usize| {
        let mut events = history.of_call_between(call, visit.start, visit.end);
        events.any(|(_, what)| {
            matches!(what, What::Claim(Claim::Guard(Decision::Allow | Decision::Ask)))
        })
    };
    let is_undisturbed = |batch: &&[usize]| {
        let is_rival =
            |call: &usize| cap.counts(&spec(*call).tool) && spec(*call).turn == spec(batch[0]).turn;
        let mut rivals = history.open_calls(visit).filter(is_rival);
        rivals.all(|call| batch.contains(&call) || !has_a_slot(call))
    };
    let batches = due.chunk_by(|&one, &other| spec(one).turn == spec(other).turn);
    batches.filter(is_undisturbed).try_for_each(|batch| {
        let ran = batch.iter().filter(|&&call| history.ran(visit, call)).count();
        let marked = |call: usize| {
            history
                .of_call(call)
                .any(|(_, what)| matches!(what, What::Claim(Claim::Guard(Decision::OverCap))))
        };
        if ran < batch.len().min(most) {
            broken!(
                visit.end,
                "slots are lost",
                "only {ran} of {} calls of {tools} were admitted, under a cap of {most}",
                batch.len()
            )
        } else if batch.iter().any(|&call| !history.ran(visit, call) && !marked(call)) {
            broken!(
                visit.end,
                "not marked",
                "a call of {tools} was kept out, but not marked as a fan-out block"
            )
        } else {
            Ok(())
        }
    })
}
