//! The gate's settings.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// Refused already at the pre-flight.
    pub blocked_tools: Vec<String>,
    pub rules: Vec<Rule>,
    /// How many calls may be made in all.
    pub budget: Option<u64>,
    pub rate: Option<RateConfig>,
    pub breaker: BreakerConfig,
    /// An Ed25519 seed, in hex.
    pub signing_key: Option<String>,
}

/// The first rule that matches a call decides it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub tool: String,
    /// It matches only calls whose `amount` is not known to be at most this.
    pub amount_over: Option<u64>,
    #[serde(default)]
    pub needs_approval: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RateConfig {
    pub calls: usize,
    pub per_ms: u64,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct BreakerConfig {
    pub mode: Option<Mode>,
    /// How many denials trip it.
    pub denials: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Enforce,
    LogOnly,
}
