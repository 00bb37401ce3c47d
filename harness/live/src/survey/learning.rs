//! Plays a control again for as long as it shows something new of the subject's tools.

use failshut_kernel::input::InputError;
use failshut_kernel::stage::Case;

use super::{background, local, replies};
use crate::case::{CaseResult, Profile, Runner};

/// Each adds a field to a reply, at the least.
const ROUNDS_MAX: usize = 12;

/// `played` is the result of `control`. Gives the result once nothing more is learned.
pub fn settle(
    runner: &Runner,
    profile: &mut Profile,
    control: &Case,
    mut played: CaseResult,
) -> Result<CaseResult, InputError> {
    for _ in (0..ROUNDS_MAX).filter(|_| control.plan.faults.is_empty()) {
        let has_learned = replies::learn(profile, &played)
            || local::learn(runner, profile, control, &played)?
            || background::share(profile, &played);
        if !has_learned {
            break;
        }
        played = runner.run(profile, control)?;
    }
    Ok(played)
}

pub fn play(
    runner: &Runner,
    profile: &mut Profile,
    control: &Case,
) -> Result<CaseResult, InputError> {
    let played = runner.run(profile, control)?;
    settle(runner, profile, control, played)
}
