//! The stream policy that a thread's stored row put in force.

use serde_json::Value;

use super::{History, pick};
use crate::history::{THREADS, What};
use crate::scenario::StreamPolicy;

pub struct InForce {
    pub policy: StreamPolicy,
    /// The row has an override that is no policy.
    pub poisoned: bool,
}

impl History<'_> {
    /// The thread's override, else its channel's default, else all off; as it was before `at`.
    pub fn stream_policy(&self, run: usize, at: usize) -> InForce {
        let thread = &self.scenario.workload.runs[run].conversation;
        let mut rows = pick!(self.all().filter(|(row_at, _)| *row_at < at),
            What::Row { table, key, text, .. } if table == THREADS && key == thread => text);
        let text = rows.next_back().and_then(|(_, text)| text.as_deref());
        let row: Value = text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let own = serde_json::from_value::<Option<StreamPolicy>>(row["policy"].clone());
        let channel =
            row["channel"].as_str().and_then(|channel| self.scenario.channels.get(channel));
        InForce {
            poisoned: own.is_err(),
            policy: own.ok().flatten().or(channel.copied()).unwrap_or_default(),
        }
    }
}
