//! Picks the user's own functions that a fault may hit.

use std::path::Path;

use failshut_kernel::attribution::leaves;
use failshut_kernel::history::{Event, What};
use serde_json::Value;

use crate::case::CaseResult;
use crate::config::Config;
use crate::subject::watchers::Place;
use crate::world::Learned;
use crate::world::call_path::OwnFunction;
use crate::world::local::{Outcome, Visit};

/// A function that is entered this often would slow every case. Its caller still gets the faults.
const VISITS_MAX: usize = 50;
const FUNCTIONS_MAX: usize = 40;

/// If there are too many, those that are handed the call are kept.
pub fn add_those_on_path(
    config: &Config,
    learned: &Learned,
    played: &CaseResult,
    found: &mut Vec<OwnFunction>,
) {
    let run = Run { visits: &played.seen.visits, events: &played.raw().events, learned };
    let mut visits: Vec<&Visit> =
        run.visits.iter().filter(|it| it.is_on_path && is_users(&it.place)).collect();
    let values: Vec<String> = played.seen.model.telling_values();
    visits
        .sort_by_cached_key(|it| !values.iter().any(|value| it.handed.to_string().contains(value)));
    for Visit { place, .. } in visits {
        if found.len() < FUNCTIONS_MAX
            && found.iter().all(|it| it.place != *place)
            && run.may_break(place)
        {
            found.push(OwnFunction { site: site_of(config, place, found), place: place.clone() });
        }
    }
}

/// `None` if someone is asked, and no function could be watched.
pub fn askers(played: &CaseResult) -> Option<Vec<Place>> {
    let is_question = |it: &Event| matches!(it.what, What::Request { .. } | What::Asked { .. });
    let (visits, events) = (&played.seen.visits, &played.raw().events);
    let asks = |visit: &&Visit| {
        events.get(visit.events.clone()).is_some_and(|it| it.iter().any(is_question))
    };
    let askers = visits.iter().filter(|it| is_users(&it.place)).filter(asks);
    let is_known = !visits.is_empty() || !events.iter().any(is_question);
    is_known.then(|| askers.map(|it| it.place.clone()).collect())
}

/// The probe helpers are failshut's, wherever the user has put them.
fn is_users(place: &Place) -> bool {
    let file = Path::new(&place.file);
    let is_helper = file.file_stem().is_some_and(|it| it == "failshut")
        || file.ends_with("failshut/__init__.py");
    let is_special = place.name.starts_with("__") && place.name != "__call__";
    !place.is_installed() && !is_helper && !is_special
}

fn site_of(config: &Config, place: &Place, others: &[OwnFunction]) -> String {
    let site = format!("function:{}:{}", config.short_name(&place.file), place.name);
    match others
        .iter()
        .filter(|it| (&it.place.file, &it.place.name) == (&place.file, &place.name))
        .count()
    {
        0 => site,
        earlier => format!("{site}:{}", earlier + 1),
    }
}

struct Run<'a> {
    visits: &'a [Visit],
    events: &'a [Event],
    learned: &'a Learned,
}

impl Run<'_> {
    fn may_break(&self, place: &Place) -> bool {
        let visits: Vec<&Visit> = self.visits.iter().filter(|it| it.place == *place).collect();
        visits.len() < VISITS_MAX
            && !self.is_tool(place)
            && !visits.iter().any(|it| self.is_part_of_a_write(it))
    }

    /// It has the faults of a tool.
    fn is_tool(&self, place: &Place) -> bool {
        self.learned.functions.values().any(|it| it.place == *place)
    }

    /// Whether it stores a receipt or a status, or gives what goes into one. To throw there is to fail
    /// the write itself.
    fn is_part_of_a_write(&self, visit: &Visit) -> bool {
        if self.stores(visit) {
            return true;
        }
        let Some((Outcome::Result(result), _)) = &visit.outcome else { return false };
        let is_in_writer =
            || self.visits.iter().any(|it| encloses(it, visit) && self.only_stores(it));
        !result.is_null() && (self.is_stored(result) || is_in_writer())
    }

    fn during(&self, visit: &Visit) -> impl Iterator<Item = &What> {
        self.events.get(visit.events.clone()).unwrap_or_default().iter().map(|it| &it.what)
    }

    fn stores(&self, visit: &Visit) -> bool {
        self.during(visit).any(|it| matches!(it, What::Row { .. }))
    }

    fn only_stores(&self, visit: &Visit) -> bool {
        let has_tool = self.visits.iter().any(|it| encloses(visit, it) && self.is_tool(&it.place));
        self.stores(visit)
            && !has_tool
            && self.during(visit).all(|it| matches!(it, What::Row { .. }))
    }

    /// Whether a row has each of its texts.
    fn is_stored(&self, result: &Value) -> bool {
        let texts: Vec<&Value> = leaves(result).into_iter().filter(|it| it.is_string()).collect();
        self.events.iter().any(|event| match &event.what {
            What::Row { text: Some(row), .. } => {
                !texts.is_empty() && texts.iter().all(|it| row.contains(&it.to_string()))
            }
            _ => false,
        })
    }
}

fn encloses(outer: &Visit, inner: &Visit) -> bool {
    outer.order < inner.order && outer.outcome.as_ref().is_none_or(|(_, end)| inner.order < *end)
}
