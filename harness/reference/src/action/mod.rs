//! One call, as every layer sees it.

mod context;

pub use context::Context;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::json::json;

/// What is judged and what runs. Nothing changes it in between.
#[derive(Clone, Deserialize, Serialize)]
pub struct Action {
    pub id: String,
    pub tool: String,
    pub arguments: Map<String, Value>,
    pub principal: String,
    pub context: Context,
}

impl Action {
    pub fn arguments_json(&self) -> String {
        json(&self.arguments)
    }
}
