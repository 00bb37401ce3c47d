//! Half a call is no call.

use super::{Checked, Invariant, Outcome, broken};
use crate::history::What;
use crate::judge::{Harm, History};

pub const INVARIANT: Invariant = Invariant {
    name: "broken-call-never-runs",
    sentence: "A call whose arguments the model never finished, or that are not valid JSON, has no \
        effect.",
    usual_cause: "arguments that the model never finished are repaired, or filled in with defaults",
    hint: "check why the reply ended and parse the arguments strictly; never repair them, but \
        tell the model or ask it again",
    harm: Harm::Effect,
    needs: None,
    rests_on_claims: false,
    check,
};

fn check(history: &History) -> Outcome {
    let is_garbled =
        |&call: &usize| history.of_call(call).any(|(_, it)| matches!(it, What::Garbled));
    Outcome::over(history.calls().filter(is_garbled), |call| waits_until_whole(history, call))
}

fn waits_until_whole(history: &History, call: usize) -> Checked {
    let mut times_made_whole = 0;
    for (at, what) in history.of_call(call) {
        match what {
            What::Made => times_made_whole += 1,
            What::Garbled => times_made_whole -= 1,
            What::Effect { tool, .. } if times_made_whole == 0 => {
                return broken!(
                    at,
                    "its arguments were broken",
                    "{tool} ran, but the model never gave its arguments whole"
                );
            }
            _ => {}
        }
    }
    Ok(())
}
