//! A tool call as it arrives, and how it is normalised into an action.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Caller;
use crate::action::{Action, Context};
use crate::authority::Grant;
use crate::error::{Error, Result, parse};
use crate::receipts;

#[derive(Clone, Deserialize, Serialize)]
pub struct ToolCall {
    pub id: String,
    pub tool: String,
    pub arguments: String,
    #[serde(default)]
    pub metadata: Metadata,
}

/// Look-up keys that come with a request. None of them says who is acting.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Metadata {
    pub hop: Option<String>,
    pub task: Option<String>,
    /// What a relay delegates, as `hop`, for this call.
    pub grant: Option<Grant>,
    /// The relay does not link the hop to its own action.
    pub unlinked: bool,
}

impl Action {
    /// Fills in the defaults now, before anything judges the call.
    pub fn normalise(caller: &Caller, call: ToolCall) -> Result<Self> {
        let mut arguments: Map<String, Value> = parse("a call's arguments", &call.arguments)?;
        for (name, default) in
            caller.stack.settings.tools.get(&call.tool).iter().flat_map(|tool| &tool.defaults)
        {
            arguments.entry(name).or_insert_with(|| default.clone());
        }
        let context = Context::presented(call.metadata.hop, call.metadata.task);
        Ok(Self {
            id: call.id,
            tool: call.tool,
            arguments,
            principal: caller.principal.clone(),
            context,
        })
    }

    /// One that could get no receipt must not run, even if an older build began it.
    pub fn recordable(self) -> Result<Self> {
        if !self.arguments.values().all(receipts::can_record) {
            return Err(Error::Malformed(
                "a call's arguments",
                "a number is not an integer".into(),
            ));
        }
        Ok(self)
    }
}
