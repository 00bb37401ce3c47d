//! The hop and task that an action runs under, and how a leg records them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

type Recorded = BTreeMap<String, Option<String>>;

#[derive(Clone, Deserialize, Serialize)]
#[serde(from = "Recorded", into = "Recorded")]
pub struct Context {
    pub hop: Option<String>,
    pub task: Option<String>,
    /// The leg was begun by a build that recorded neither.
    pub is_older: bool,
}

impl Context {
    pub fn presented(hop: Option<String>, task: Option<String>) -> Self {
        Self { hop, task, is_older: false }
    }
}

impl From<Recorded> for Context {
    /// It goes by which keys are present. Two nulls are a current leg with no task and no hop.
    fn from(mut keys: Recorded) -> Self {
        let is_older = keys.is_empty();
        Self { hop: keys.remove("hop").flatten(), task: keys.remove("task").flatten(), is_older }
    }
}

impl From<Context> for Recorded {
    fn from(context: Context) -> Self {
        match context.is_older {
            true => Self::new(),
            false => Self::from([("hop".into(), context.hop), ("task".into(), context.task)]),
        }
    }
}
