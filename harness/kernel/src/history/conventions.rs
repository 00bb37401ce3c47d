//! The tables, files and sites to which the judge gives a meaning. `docs/rust.md` lists them too.

use serde::Deserialize;

use crate::history::Status;

/// By run id, with a `status`.
pub const RUNS: &str = "runs";
/// By run id, with a `status`, and a `failure` when it failed.
pub const TRANSCRIPTS: &str = "transcripts";
/// Receipts, in any keys that sort as their `seq` does.
pub const RECEIPTS: &str = "receipts";
/// By id; a hop's row has the `action_id` that created it.
pub const GRANTS: &str = "grants";
/// By call id; a write after a suspension extends the leg's lease.
pub const LEGS: &str = "legs";
/// By conversation, with a `channel` and perhaps a `policy`.
pub const THREADS: &str = "threads";

/// The gate's count of what was spent. Failing to reach it is an outage, not a refusal.
pub const BUDGET: &str = "budget";
/// The guard's audit log: one `MILLISECONDS ALLOW|DENY CALL …` line a decision.
pub const AUDIT_LOG: &str = "audit.log";
/// The text of a simulated tool's reply.
pub const TOOL_RESULT: &str = "done";
/// The site at which the guard applies its rules.
pub const GUARD_SITE: &str = "guard";
/// The counter that a breaker raises when it trips.
pub const BREAKER_ALERT: &str = "breaker-alert";

pub fn status_in(row: &str) -> Option<Status> {
    #[derive(Deserialize)]
    struct Row {
        status: Status,
    }
    serde_json::from_str::<Row>(row).ok().map(|row| row.status)
}

/// What a question or an effect has for its arguments, where they cannot be seen.
pub const UNKNOWN_ARGUMENTS: &str = "null";
