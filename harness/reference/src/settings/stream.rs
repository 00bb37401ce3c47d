//! What a thread may stream to its viewer.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Policy {
    pub deltas: bool,
    pub tools: bool,
    pub send_guard: bool,
    pub results: Results,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Results {
    Lazy,
    Inline,
    #[default]
    Off,
}
