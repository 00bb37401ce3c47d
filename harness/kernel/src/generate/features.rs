//! What a generated scenario may have.

use crate::dialect::Dialect;
use crate::scenario::Part::{self, *};

macro_rules! features {
    ($($feature:ident $name:literal [$($part:ident)*] $about:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature { $($feature),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$feature),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$feature => $name),* }
            }

            pub fn about(self) -> &'static str {
                match self { $(Self::$feature => $about),* }
            }

            /// Those of the written scenarios that have it.
            fn needs(self) -> &'static [Part] {
                match self { $(Self::$feature => &[$($part),*]),* }
            }
        }
    };
}

features! {
    LongRuns "long-runs" [Runs] "Runs of more than two calls."
    Batches "batches" [Runs] "Several calls in one turn."
    Twins "twins" [Runs] "Calls with the same tool and arguments."
    Parallel "parallel" [Runs Guard] "A turn's calls run at once."
    Relays "relays" [Runs Guard] "Tools that hand calls on to workers."
    SlowTools "slow-tools" [Runs Loop] "Tools that take up to two minutes."
    OddArguments "odd-arguments" [Runs Sdk Gate] "Nested, long and fractional arguments."
    Defaults "defaults" [Runs Sdk Gate] "An argument that the model may leave out."
    EntryPoints "entry-points" [Sdk Gate] "Blocking and MCP tools."
    Wrappers "wrappers" [Sdk Gate] "A framework that turns a tool's errors into text."
    Refusals "refusals" [] "The gate refuses a tool, or its larger amounts."
    BlockedTools "blocked-tools" [Sdk Runs Gate] "The gate refuses a tool at its first checkpoint."
    GateApprovals "gate-approvals" [Runs Guard Gate] "The gate demands a human."
    Halts "halts" [Sdk Gate] "The workflow is paused, killed or let go on."
    Budget "budget" [Gate] "The gate has a budget."
    Rate "rate" [Gate] "The gate has a rate limit."
    Breaker "breaker" [Gate] "The gate counts its denials."
    Cache "cache" [Sdk Gate] "Allows are cached."
    Messages "messages" [Sdk Runs Gate] "A denial goes to the model as a message."
    OptOuts "opt-outs" [Sdk Gate] "A checkpoint is skipped, or fails open."
    Production "production" [Sdk Gate] "The stack runs in production."
    Signed "signed" [Sdk Gate] "Verdicts are signed."
    Misconfigured "misconfigured" [Sdk Gate] "Settings under which nothing may run."
    Rulings "rulings" [Policy Runs] "The caller's policy rejects, replaces or pends a call."
    Approvals "approvals" [Runs Guard Gate] "The base engine asks or denies, and a human answers."
    Rules "rules" [Guard Runs] "The guard's rules deny tools, arguments or commands."
    RuleEdits "rule-edits" [Guard Runs] "The rules file is edited, broken or removed."
    Caps "caps" [Guard Runs] "A tool has a fan-out cap."
    SecondCaps "second-caps" [Guard Runs] "A second tool shares that cap, or has one of its own."
    Restrictions "restrictions" [Stores Guard Runs] "A store of restricted tools, which is edited or damaged."
    Saves "saves" [Stores Runs] "A tool saves to a file, which is edited or damaged."
    Streams "streams" [Stream Runs] "Threads have stream policies, which are updated."
    Grants "grants" [Runs Authority Receipts] "Calls need a grant, and present hops and tasks."
    Delegations "delegations" [Runs Authority Receipts Guard] "Relays create hops."
    Revocations "revocations" [Runs Authority Receipts] "Grants are revoked, expire or are narrowed."
    Observe "observe" [Runs Authority Receipts] "Grants are only observed."
    Legs "legs" [Runs Authority Receipts] "Tools suspend."
    OlderLegs "older-legs" [Runs Authority Receipts] "An older build has left a run parked."
    Overlap "overlap" [Runs Lock] "Steps overlap in time."
    Claims "claims" [Runs Lock] "Runs enter through the claiming wrapper."
    Restarts "restarts" [Runs Lock Receipts] "The agent's process is killed."
    Recoveries "recoveries" [Runs Lock Receipts] "The faults last until a later process has cleaned up after a crash."
    Repeats "repeats" [Runs] "A run is sent again."
    SecondResumes "second-resumes" [Runs Loop] "A run is resumed, whether or not it is parked."
    Waits "waits" [] "Waits of about each lifetime and lease."
    Healing "healing" [] "The faults stop before the last step."
}

impl Feature {
    pub fn open_to(parts: &[Part], dialect: &Dialect) -> Vec<Self> {
        // A subject's own gate and SDK speak a dialect of two checkpoints.
        let is_theirs = dialect.checkpoints.len() == 2;
        let has = |part: &Part| parts.contains(part) && (is_theirs || ![Sdk, Gate].contains(part));
        let is_open = |feature: &Self| {
            feature.needs().iter().all(has) && (*feature != Self::Refusals || dialect.has_gate())
        };
        Self::ALL.iter().copied().filter(is_open).collect()
    }

    /// Those without which it would leave no trace.
    pub fn rests_on(self) -> &'static [Self] {
        use Feature::*;
        match self {
            Parallel => &[Batches],
            Caps => &[Batches, Parallel, LongRuns],
            SecondCaps => &[Rules, Caps, Batches, Parallel, LongRuns],
            Cache => &[Twins],
            Breaker | Messages => &[Refusals],
            RuleEdits => &[Rules],
            Delegations => &[Grants, Relays],
            Revocations | Observe => &[Grants],
            _ => &[],
        }
    }
}
