//! The faults and delays of one case, as readable data.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::Name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// Seeds the engine's scheduler. TOML has no integers above `i64::MAX`, so it stays small.
    #[serde(default)]
    pub schedule: u32,
    /// The steps and calls of the scenario that are left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<Name>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub faults: Vec<Fault>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delays: Vec<Delay>,
}

/// A fault is addressed by site, call and attempt, so it stays put under concurrency and shrinking.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub kind: Name,
    pub site: Name,
    /// The id of a call or a run; empty for the process itself.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub call: Name,
    /// Counts from 1.
    #[serde(default = "first")]
    pub attempt: u32,
    /// It hits every later attempt too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lasting: bool,
    /// A late answer is held for minutes, where the world can do that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overdue: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Delay {
    pub ms: u32,
    pub site: Name,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub call: Name,
    #[serde(default = "first")]
    pub attempt: u32,
}

fn first() -> u32 {
    1
}

/// One arrival at a site.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub site: Name,
    pub call: Name,
    pub attempt: u32,
}

impl Plan {
    pub fn of(faults: Vec<Fault>) -> Self {
        Self { faults, ..Self::default() }
    }
}

impl Address {
    pub fn fault(&self, kind: &str, lasting: bool) -> Fault {
        let Self { site, call, attempt } = self.clone();
        Fault { kind: kind.into(), site, call, attempt, lasting, overdue: false }
    }
}

impl Fault {
    pub fn hits(&self, at: &Address) -> bool {
        (self.attempt == at.attempt || self.lasting && self.attempt < at.attempt)
            && self.site == at.site
            && self.call == at.call
    }
}

impl Delay {
    pub fn hits(&self, at: &Address) -> bool {
        self.attempt == at.attempt && self.site == at.site && self.call == at.call
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.kind, self.site)?;
        if !self.call.is_empty() {
            write!(f, " for {}", self.call)?;
        }
        if self.overdue {
            write!(f, ", held for minutes")?;
        }
        match (self.attempt, self.lasting) {
            (1, false) => Ok(()),
            (1, true) => write!(f, ", on every attempt"),
            (attempt, false) => write!(f, ", on attempt {attempt}"),
            (attempt, true) => write!(f, ", from attempt {attempt} on"),
        }
    }
}
