//! Finds the requests that a subject sends whatever the model does, such as its own telemetry.

use failshut_kernel::history::What;
use failshut_kernel::input::InputError;
use failshut_kernel::stage::Case;

use crate::case::{CaseResult, Profile, Runner};

/// `played` is the result of `control`. Says whether it would now go otherwise.
pub fn learn(
    runner: &Runner,
    profile: &mut Profile,
    control: &Case,
    played: &CaseResult,
) -> Result<bool, InputError> {
    let seen = &played.seen;
    // One request with the call's values is the call's own.
    if seen.model.called.is_none() || matches!(seen.effects_with_values[..], [] | [true]) {
        return Ok(false);
    }
    let mut idle = profile.clone();
    idle.learned.calls_none = true;
    let of_call = seen.model.called.as_ref().and_then(|tool| profile.learned.ways.get(tool));
    idle.learned.aim.way = of_call.unwrap_or(&profile.learned.aim.way).clone();
    let idle = runner.run(&idle, control)?;
    // What it asks a gate about is its work.
    if idle.history.record.has(|what| matches!(what, What::Request { .. })) {
        return Ok(false);
    }
    let sent = idle.seen.notes.tools.into_values().filter(|it| !it.is_read && it.route.is_some());
    let before = profile.learned.background.len();
    profile
        .learned
        .background
        .extend(sent.map(|it| it.tool).filter(|it| runner.config.declared(it).is_none()));
    Ok(profile.learned.background.len() > before)
}

/// A call with no effect may share its route with the background. Says whether it would now go otherwise.
pub fn share(profile: &mut Profile, played: &CaseResult) -> bool {
    let (shared, carrying) = (&mut profile.learned.shared, &played.seen.carrying);
    let is_news = !played.has_effect() && !carrying.is_subset(shared);
    shared.extend(carrying.iter().filter(|_| is_news).cloned());
    is_news
}
