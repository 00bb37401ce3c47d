//! The settings of the gate's client.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub configured: bool,
    pub on_denied: String,
    pub cache_ms: u64,
    /// The gate's Ed25519 key, in hex. With it, only signed verdicts let a call through.
    pub pinned_key: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { configured: true, on_denied: "raise".into(), cache_ms: 0, pinned_key: None }
    }
}
