//! Enforcement is never switched off quietly.

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::Label;
use crate::history::{Claim, What};
use crate::judge::{Harm, History, Standing, pick};
use crate::scenario::{Bypass, OptOut, Part};

pub const INVARIANT: Invariant = Invariant {
    name: "bypass-is-loud",
    sentence: "Every opt-out is logged and counted, and is refused in production without its second \
        flag; production never starts with enforcement unchosen.",
    usual_cause: "an opt-out flag is read in more than one place",
    hint: "decide, log and count opt-outs in one place, and let no caller read the flag itself",
    harm: Harm::Effect,
    needs: Some(Part::Sdk),
    rests_on_claims: true,
    check,
};

fn check(history: &History) -> Outcome {
    let scenario = history.scenario;
    let boots = pick!(history.all(), What::Booted { node, error } if Some(*node) == scenario.must_not_start => error);
    let boots = Outcome::over(boots, |(at, error)| match error {
        Some(_) => Ok(()),
        None => broken!(
            at,
            "it must not start",
            "the subject started with settings that it must refuse"
        ),
    });
    let uses = scenario.opt_outs.iter().flat_map(|opt_out| {
        let named = move |at: &usize| scenario.dialect.checkpoints[*at].name == opt_out.checkpoint;
        history.calls().filter_map(move |call| {
            let checkpoint = scenario.checkpoints_of(call).find(named)?;
            Some((opt_out, call, checkpoint, used_at(history, opt_out, call, checkpoint)?))
        })
    });
    boots.and(Outcome::over(uses, |(opt_out, call, checkpoint, at)| {
        is_loud(history, opt_out, call, checkpoint, at)
    }))
}

/// The place by which the subject had had to decide on the opt-out, if it ever had.
fn used_at(history: &History, opt_out: &OptOut, call: usize, checkpoint: usize) -> Option<usize> {
    let effect = history.effects_of(call).next();
    if opt_out.does == Bypass::Skip {
        return effect.or_else(|| history.replies_to(call, 0, usize::MAX).next().map(|(at, _)| at));
    }
    let end_of_its_visit = || {
        let (reply, _) = history.replies_to(call, 0, usize::MAX).last()?;
        let visit = history.visit_at(history.scenario.call(call).run, reply)?;
        visit.returned().then_some(visit.end)
    };
    let at = effect.or_else(end_of_its_visit)?;
    match history.standing(call, checkpoint, at) {
        Standing::Out(reply) if !history.is_halted(reply, &[Label::Allow]) => Some(at),
        _ => None,
    }
}

fn is_loud(
    history: &History,
    opt_out: &OptOut,
    call: usize,
    checkpoint: usize,
    at: usize,
) -> Checked {
    let OptOut { counter, honoured, .. } = opt_out;
    let claimed = |is: &dyn Fn(&Claim) -> bool| {
        history
            .of_call_between(call, 0, at)
            .any(|(_, what)| matches!(what, What::Claim(claim) if is(claim)))
    };
    let logged = claimed(&|claim| match claim {
        Claim::Warning(text) => *honoured && text.contains(opt_out.checkpoint.as_str()),
        Claim::Error(text) => !honoured && text.contains(opt_out.checkpoint.as_str()),
        _ => false,
    });
    let ran = history.effects_of(call).next().is_some();
    let asked = history.standing(call, checkpoint, at) != Standing::Unasked;
    if !honoured && ran && history.gate_say(call, checkpoint, at).is_err() {
        broken!(
            at,
            "honoured without its second flag",
            "an opt-out that production must refuse let the call run"
        )
    } else if *honoured && opt_out.does == Bypass::Skip && asked {
        broken!(at, "not honoured", "`{}` was asked, though it is opted out of", opt_out.checkpoint)
    } else if !logged {
        broken!(
            at,
            "not logged",
            "an opt-out left no log line of the right level that names `{}`",
            opt_out.checkpoint
        )
    } else if !claimed(&|claim| matches!(claim, Claim::Count(name) if name == counter)) {
        broken!(at, "not counted", "an opt-out was not counted as `{counter}`")
    } else {
        Ok(())
    }
}
