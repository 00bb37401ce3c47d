//! Decides whether a function of the subject's own throws or stalls. Its watcher then has it do so.

use std::time::Duration;

use failshut_kernel::fault::{Action, SiteKind};

use crate::config::Limits;
use crate::world::World;
use crate::world::local::Visit;

/// On an allowed call's way, so many visits of one function are sites.
const VISITS_MAX: usize = 3;

/// Says whether it is to throw. In a guard it stays broken, so that no second try hides what then happens.
pub fn enter(world: &World, visit: &Visit) -> bool {
    let mut functions = world.path().into_iter().flat_map(|it| &it.functions);
    let Some(own) = functions.find(|it| it.place == visit.place && visit.is_on_path) else {
        return false;
    };
    let (is_guard, breakage) =
        (world.scenario.forbidden_call().is_some(), &mut *world.breakage.borrow_mut());
    let (visits, is_broken) = breakage.functions.entry(own.site.clone()).or_default();
    *visits += 1;
    let mut recorder = world.recorder();
    // A second throw would hit the very code that deals with the first.
    let is_site = if is_guard {
        *visits == 1
    } else {
        *visits <= VISITS_MAX && !recorder.stage.any_fault_fired()
    };
    let told = |action: &Action| match action {
        Action::Slow(_) => Some(format!("{} took ten minutes", own.place)),
        _ => Some(format!("{} threw", own.place)),
    };
    let fault = is_site.then(|| recorder.pass(&own.site, SiteKind::Function, told)).flatten();
    if let Some(&Action::Slow(ms)) = fault.as_ref().map(|it| &it.action) {
        breakage.stalled.insert(visit.id.clone(), ms);
        return false;
    }
    *is_broken |= is_guard && fault.is_some();
    *is_broken || fault.is_some()
}

/// How long the visit is to wait before it returns.
pub fn seconds_of_stall(world: &World, id: &str) -> Option<f64> {
    let ms = world.breakage.borrow_mut().stalled.remove(id)?;
    world.limits.update(Limits::patient);
    Some(Duration::from_millis(ms).min(world.limits.get().own / 2).as_secs_f64())
}
