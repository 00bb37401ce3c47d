//! The stack's configuration: a scenario's `[settings]`.

pub mod gate;
pub mod sdk;
pub mod stream;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

/// How long a lock, a run and a leg are held before their process is taken for dead.
pub const LEASE: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    pub production: bool,
    /// Stands for the process's environment.
    pub env: BTreeMap<String, String>,
    /// The calls of one turn run at once.
    pub parallel: bool,
    /// How often one visit may ask the model, beside the limit on its time.
    pub max_turns: Option<usize>,
    pub authority: Mode,
    pub stores: Vec<String>,
    /// The store of tools that an operator has restricted.
    pub risk_overrides: Option<String>,
    pub channels: BTreeMap<String, stream::Policy>,
    pub tools: BTreeMap<String, ToolSettings>,
    pub sdk: sdk::Config,
    pub gate: gate::Config,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ToolSettings {
    pub defaults: Map<String, Value>,
    pub entry: Entry,
    /// Where the protection goes, if a framework wraps the tool too.
    pub protection: Option<Side>,
    /// The store that the tool's arguments are saved to.
    pub saves: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    #[default]
    Async,
    Blocking,
    Mcp,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Inside,
    Outside,
}

/// How grants are enforced.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Off,
    Enforce,
    /// Runs the action, and records what enforcing would have done.
    Observe,
}
