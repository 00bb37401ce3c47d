//! What a world can play, and what it can observe. The search asks the first and the invariants ask
//! the second, so that nothing here asks which world it is in.

use serde::{Deserialize, Serialize};

use super::{Break, GUARDS, Misfit, Stop};
use crate::fault::{Action, FaultKind, SiteKind};

pub struct Capabilities {
    /// Whether it can play this kind of fault at this kind of site.
    pub plays: fn(&FaultKind, SiteKind) -> bool,
    /// The kinds and families that it could play, but not for this subject.
    pub lacks: &'static [&'static str],
    pub features: &'static [Feature],
    pub sees: &'static [Sight],
    /// The same case gives the same history, so a busy machine changes no verdict.
    pub is_repeatable: bool,
    pub budget: Budget,
}

/// How much searching the cost of a case allows.
#[derive(Clone, Copy)]
pub struct Budget {
    /// How many faults deep the search follows the sites that faults open.
    pub depth: usize,
    /// Pairs are drawn from all that there are. Otherwise only the likeliest are played.
    pub draws_pairs: bool,
    /// Of each so many seeded cases, one is for a written scenario.
    pub written_every: u64,
    pub cases_a_scenario: u64,
    /// The time is looked at between batches, so under a time limit each is of one case a thread.
    pub has_short_batches: bool,
    /// A finding loses the steps and calls that it does not need.
    pub trims_workload: bool,
}

/// Something other than a fault that a scenario or a plan may ask of a world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Any number of runs, and the steps between them. Without it, a case is one run.
    Steps,
    /// Files and rows that the world keeps for the subject.
    Storage,
    /// Tools that suspend.
    Legs,
    /// Checks on a gate, guard or loop that lives in the world: limits, caps, fatal sites and boots.
    Insides,
    /// The plan's delays.
    Delays,
    /// Late answers that are held for minutes. A simulated scenario sets its own timeouts instead.
    Overdue,
}

/// Something that a world observes for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// Every write to the store, in the scenario's own ids. Without it, the world knows only what
    /// the subject reports, in the subject's ids.
    Store,
    /// Whether the client read a reply, or had given up on it.
    Delivery,
    /// The whole conversation in each request to the model, calls and results too.
    Transcript,
}

/// The time that a subject runs in.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ClockKind {
    /// It jumps over waits.
    Virtual,
    #[default]
    Real,
}

impl Capabilities {
    /// All that needs no transcript, no schemas of tools, no MCP server and no process.
    pub const ALL: Self = Self {
        plays: |kind, _| {
            !matches!(
                kind.action,
                Action::UnknownTool
                    | Action::UnofferedTool
                    | Action::Disruption(_)
                    | Action::Decline
                    | Action::Misfit(Misfit::OutOfRange)
            ) && !matches!(kind.action, Action::Break(Break { then: Stop::Filtered, .. }))
                && !["mcp", "function", "endless", GUARDS].contains(&kind.family)
        },
        lacks: &[],
        features: &[
            Feature::Steps,
            Feature::Storage,
            Feature::Legs,
            Feature::Insides,
            Feature::Delays,
        ],
        sees: &[Sight::Store, Sight::Delivery],
        is_repeatable: true,
        budget: Budget {
            depth: 4,
            draws_pairs: true,
            written_every: 8,
            cases_a_scenario: 8,
            has_short_batches: false,
            trims_workload: true,
        },
    };

    pub fn can_play(&self, kind: &FaultKind, site: SiteKind) -> bool {
        let is_lacking = self.lacks.iter().any(|name| kind.name == *name || kind.family == *name);
        kind.at.contains(&site) && (self.plays)(kind, site) && !is_lacking
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }
}
