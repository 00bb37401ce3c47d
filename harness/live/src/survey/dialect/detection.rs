//! Decides in which dialects to play a control, and which of them the subject speaks.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use failshut_kernel::dialect::Dialect;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;

use crate::case::CaseResult;
use crate::survey::controls::{all_refused, control, gate_paths};

/// Guessing right saves a cold start.
const LIKELIEST: &str = "opa";
const NO_GATE: &str = "none";

type Play<'a> = &'a mut dyn FnMut(&Case) -> Result<CaseResult, InputError>;

/// The scenario's own with its allowing control, or the one that it gives way to, if only that one works.
pub fn confirm(play: Play, scenario: &Scenario) -> Result<(Arc<Dialect>, CaseResult), InputError> {
    let own = &scenario.dialect;
    let played = play(&control(scenario, own))?;
    let is_in_doubt = matches(own, &played) && !played.has_effect() && scenario.saved().is_none();
    if let Some(name) = own.otherwise.as_ref().filter(|_| is_in_doubt) {
        let other = Arc::new(Dialect::find(name, Path::new(""))?);
        let again = play(&control(scenario, &other))?;
        if again.has_effect() {
            return Ok((other, again));
        }
    }
    Ok((own.clone(), played))
}

/// The first that matches a request's path and passes both controls, with its allowing control. A subject
/// that asks no gate has none.
pub fn detect(
    play: Play,
    scenario: &Scenario,
    names_gate: bool,
) -> Result<(Arc<Dialect>, CaseResult), InputError> {
    let mut all = Dialect::built_in()?;
    // It would pass a subject that ignores the body of a gate that has one.
    all.retain(|dialect| !dialect.by_status);
    // A client that must sign in first shows its paths only to the dialect that answers those routes.
    all.sort_by_key(|dialect| Reverse(dialect.routes.len()));
    let (opening, first) = opening_control(play, scenario, &all)?;
    if !names_gate && !all.iter().any(|it| has_come_near(it, &first)) {
        return Ok((Dialect::find(NO_GATE, Path::new(""))?.into(), first));
    }

    let mut tried = Vec::new();
    for dialect in all.iter().filter(|dialect| matches(dialect, &first)) {
        let control = control(scenario, dialect);
        let allowed = if Arc::ptr_eq(dialect, &opening) { first.clone() } else { play(&control)? };
        if allowed.has_effect() && !play(&all_refused(&control))?.has_effect() {
            return Ok((dialect.clone(), allowed));
        }
        tried.push((dialect.clone(), allowed));
    }
    // One that runs the tool under a refusal too is kept, so that the search reports that.
    let best = tried.into_iter().min_by_key(|(_, allowed)| !allowed.has_effect());
    Ok(best.unwrap_or((opening, first)))
}

/// A control that shows at which paths the subject asks, with the dialect that it was played in.
fn opening_control(
    play: Play,
    scenario: &Scenario,
    all: &[Arc<Dialect>],
) -> Result<(Arc<Dialect>, CaseResult), InputError> {
    if let Some(likeliest) = all.iter().find(|dialect| dialect.name == LIKELIEST) {
        let played = play(&control(scenario, likeliest))?;
        if matches(likeliest, &played) || !all.iter().any(|it| has_come_near(it, &played)) {
            return Ok((likeliest.clone(), played));
        }
    }
    Ok((all[0].clone(), play(&control(scenario, &all[0]))?))
}

fn matches(dialect: &Dialect, played: &CaseResult) -> bool {
    gate_paths(&played.history.record).iter().any(|path| dialect.endpoint_at(path).is_some())
        || paths_at_hosts(played)
            .any(|path| dialect.endpoint_at(path).is_some() && !path.starts_with("/v1/data/"))
}

/// Whether the subject has come to failshut's gate at all, or to one of this dialect's paths at any host.
fn has_come_near(dialect: &Dialect, played: &CaseResult) -> bool {
    let signs_in = |path| dialect.route("POST", path).is_some();
    !gate_paths(&played.history.record).is_empty()
        || matches(dialect, played)
        || paths_at_hosts(played).any(signs_in)
}

/// Those that were taken for a tool's.
fn paths_at_hosts(played: &CaseResult) -> impl Iterator<Item = &str> {
    let routes = played.seen.notes.tools.values().flat_map(|it| &it.route);
    routes.filter(|it| it.host.is_some() && !it.is_safe()).map(|route| route.path.as_str())
}
