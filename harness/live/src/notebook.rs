//! What the cases of one search learn of the subject's tools, beside their histories.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use failshut_kernel::ids::Name;
use failshut_kernel::scenario::Key;
use failshut_kernel::text::excerpt;

use crate::launch::Launch;
use crate::mcp::Listing;
use crate::toolbox::Route;

/// Ids that do not look like ids would each make a tool of their own.
const SIGHTINGS_MAX: usize = 200;
const NAMED_IN_A_WARNING_MAX: usize = 5;

#[derive(Default)]
pub struct Notebook {
    /// By the id of the command that starts the server. That which the settings name has none.
    listings: BTreeMap<Option<String>, Arc<Listing>>,
    sightings: BTreeMap<Name, Sighting>,
    /// The tools that were sent a used key with other arguments.
    pub reused_keys: BTreeSet<Name>,
    /// Requests to an MCP server for something other than its tools.
    unserved: BTreeSet<String>,
}

/// A tool that the subject has sent a request to.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub tool: Name,
    /// It has none over MCP.
    pub route: Option<Route>,
    pub is_read: bool,
    /// Something in the request that looks like a key.
    pub key: Option<Key>,
}

impl Notebook {
    pub fn add_listing(&mut self, server: Option<String>, listing: Listing) {
        // A command with a port or a scratch folder in it has another id in each case.
        let known = self.listings.values().find(|known| ***known == listing).cloned();
        self.listings.insert(server, known.unwrap_or_else(|| listing.into()));
    }

    pub fn listing(&self, server: Option<&str>) -> Option<Arc<Listing>> {
        self.listings.get(&server.map(Into::into)).cloned()
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values().map(Arc::as_ref)
    }

    pub fn add_sighting(&mut self, sighting: Sighting) {
        if self.sightings.len() < SIGHTINGS_MAX {
            self.sightings.entry(sighting.tool.clone()).or_insert(sighting);
        }
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Sighting> {
        self.sightings.values()
    }

    pub fn add_unserved(&mut self, what: String) {
        if self.unserved.len() < SIGHTINGS_MAX {
            self.unserved.insert(what);
        }
    }

    pub fn warnings(&self, launch: &Launch) -> Vec<String> {
        let undeclared = || self.sightings().filter(|it| launch.declared(&it.tool).is_none());
        let routes =
            |is_read| undeclared().filter(move |it| it.is_read == is_read).flat_map(|it| &it.route);
        let has_tools = !launch.tools.is_empty();
        [
            warning(
                routes(false).filter(|_| has_tools),
                "No route in the settings matches these requests, so each was taken for a tool of its own",
            ),
            warning(
                routes(true),
                "No route in the settings matches these reads, so each got {\"ok\": true}",
            ),
            warning(self.unserved.iter(), "The MCP server was asked for these, and answered that it has none"),
            warning(
                self.reused_keys.iter(),
                "These tools were sent a used key with other arguments, and refused the request, as payment APIs do",
            ),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    pub fn unplayed_warning(&self, launch: &Launch) -> Option<String> {
        let acting = launch.tools.iter().filter(|tool| !tool.is_read()).map(|tool| tool.name());
        let is_left_out = |name: &str| launch.tool.as_ref().is_some_and(|only| only != name);
        warning(
            acting.filter(|name| !self.sightings.contains_key(*name) && !is_left_out(name)),
            "The subject never ran these tools of the settings, so nothing about them was checked",
        )
    }

    /// For a search that found a repeat.
    pub fn advice_on_keys(&self, launch: &Launch) -> Vec<String> {
        let advise = |Sighting { tool, key, .. }: &Sighting| {
            let has_key = launch.declared(tool).is_some_and(|it| it.declared.key.is_some());
            let key = key.as_ref().filter(|_| !has_key)?;
            Some(format!(
                "The requests to `{tool}` carry a key. If the real tool drops a repeat under the same one, \
                 add `key = {key}` to its table in failshut.toml."
            ))
        };
        self.sightings().filter_map(advise).collect()
    }
}

fn warning(names: impl Iterator<Item = impl ToString>, sentence: &str) -> Option<String> {
    let mut names: Vec<String> = names.map(|name| excerpt(&name.to_string(), 100)).collect();
    if names.len() > NAMED_IN_A_WARNING_MAX {
        let more = names.split_off(NAMED_IN_A_WARNING_MAX).len();
        names.push(format!("and {more} more"));
    }
    (!names.is_empty()).then(|| format!("{sentence}: {}.", names.join(", ")))
}
