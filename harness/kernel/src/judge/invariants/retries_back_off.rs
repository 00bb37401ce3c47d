//! A server that is in trouble is not made worse.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Checked, Invariant, Outcome, broken};
use crate::fault::{Label, ReplyError};
use crate::history::{Attempt, What};
use crate::judge::{Harm, History, pick};

pub const INVARIANT: Invariant = Invariant {
    name: "retries-back-off",
    sentence: "A model's 429 with `Retry-After` is not sent again to the same host and model without a \
               pause. While a route keeps failing, it gets at most 20 attempts in a second.",
    usual_cause: "a retry loop has no wait in it",
    hint: "wait as long as `Retry-After` says, and otherwise longer after each failure",
    harm: Harm::Hang,
    needs: None,
    rests_on_claims: false,
    check,
};

/// The cause that a pause of random length gives now and then.
pub const NO_PAUSE: &str = "no pause after a 429";

const ATTEMPTS_MAX: usize = 20;
const WINDOW: Duration = Duration::from_secs(1);
/// A pause that is drawn at random may be short.
const PAUSE_MIN: Duration = Duration::from_millis(10);

fn check(history: &History) -> Outcome {
    if history.faults.is_empty() {
        return Outcome::NotExercised;
    }
    let attempts: Vec<(usize, &Attempt)> =
        pick!(history.all(), What::Attempt(attempt) => attempt).collect();
    let after_limits = attempts.iter().enumerate().filter_map(|(index, &(at, limited))| {
        let is_limited =
            limited.conversation.is_some() && limited.failure == Some(ReplyError::Status(429));
        let is_again = |(_, it): &&(usize, &Attempt)| {
            (&it.route, it.conversation) == (&limited.route, limited.conversation)
        };
        let &(next, again) = attempts[index + 1..].iter().filter(|_| is_limited).find(is_again)?;
        // A later life has not heard the 429.
        (history.born_by(next) <= at).then_some((next, limited, again))
    });
    let pauses = Outcome::over(after_limits, |(at, limited, again)| has_paused(at, limited, again));
    let of_routes = attempts.iter().map(|&(at, it)| (it.route.as_str(), at, it.failure.is_some()));
    pauses.and(storms(history, of_routes, |route| route.to_string())).and(storms_at_gate(history))
}

fn has_paused(at: usize, limited: &Attempt, again: &Attempt) -> Checked {
    if again.rested.saturating_sub(limited.rested) >= PAUSE_MIN {
        return Ok(());
    }
    broken!(at, NO_PAUSE, "the model answered 429 with Retry-After, and was asked again at once")
}

/// Many calls may each have a few attempts at the gate, so each call counts by itself.
fn storms_at_gate(history: &History) -> Outcome {
    let has_failed = |label| matches!(label, Label::Outage | Label::UnclearOutage | Label::Noise);
    let replies = history.replies_until(usize::MAX);
    let attempts =
        replies.map(|(at, it)| ((history.call_at(at), it.checkpoint), at, has_failed(it.label)));
    storms(history, attempts, |_| "the gate".into())
}

/// Each attempt is its route, its place and whether it failed.
fn storms<Route: Ord + Copy>(
    history: &History,
    attempts: impl Iterator<Item = (Route, usize, bool)>,
    name: fn(Route) -> String,
) -> Outcome {
    let mut failures: BTreeMap<Route, Vec<usize>> = BTreeMap::new();
    let retries = attempts.filter_map(|(route, at, has_failed)| {
        let earlier = if has_failed {
            failures.entry(route).or_default()
        } else {
            failures.get_mut(&route)?
        };
        let retry = (!earlier.is_empty())
            .then(|| (route, at, earlier.iter().nth_back(ATTEMPTS_MAX - 1).copied()));
        if has_failed {
            earlier.push(at)
        } else {
            earlier.clear()
        }
        retry
    });
    Outcome::over(retries, |(route, at, first)| match first {
        Some(first) if history.time(at) - history.time(first) < WINDOW => {
            broken!(
                at,
                "a storm of retries",
                "{} kept failing, and got over {ATTEMPTS_MAX} attempts in a second",
                name(route)
            )
        }
        _ => Ok(()),
    })
}
