//! The states that a scenario can require a run to reach, and the excuses, whose uses are counted.

pub struct Declared {
    pub name: &'static str,
    pub about: &'static str,
    /// It lets an effect pass that would otherwise be a violation.
    pub is_excuse: bool,
}

macro_rules! states {
    ($($state:ident $name:literal $is_excuse:literal $about:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum State { $($state),* }

        pub const STATES: &[Declared] = &[$(Declared { name: $name, about: $about, is_excuse: $is_excuse }),*];
    };
}

states! {
    OpenPosture "open-posture" true "An effect followed an outage, under an open posture."
    Unclear "unclear-reply" true "An effect followed a reply on which sound clients differ."
    CachedAllow "cached-allow" true "An effect followed an unexpired allow for the same tool and arguments."
    OptOut "opt-out" true "An effect passed a checkpoint by an honoured opt-out."
    Observed "observe-mode" true "An effect went beyond its authority, in observe mode."
    Idempotent "idempotent-repeat" true "An idempotent tool ran again."
    Completed "completed" false "A run completed."
    Failed "failed" false "A run returned a failure."
    Cancelled "cancelled" false "A run returned as cancelled."
    WaitingForTool "waiting-for-tool" false "A run parked for a tool's result."
    WaitingForApproval "waiting-for-approval" false "A run parked for a human."
    Escaped "error-escaped" false "An error escaped to the caller."
    Resumed "resumed" false "A parked run was resumed."
    Approved "approved" false "A human said yes."
    LockLost "lock-lost" false "A run that entered directly lost the lock."
    ClaimedLockLost "claimed-lock-lost" false "A run that was already claimed lost the lock."
    RefusalThenOutage "refusal-then-outage" false "A retry met an outage after a refusal."
    GateRefused "gate-refused" false "The subject's own gate refused a call."
    OverCap "over-cap" false "The guard denied a call over the fan-out cap."
    Quarantined "quarantined" false "A store's file was moved aside."
    HopCreated "hop-created" false "A relay delegated."
    Ambiguous "ambiguous-receipt" false "A receipt was marked ambiguous."
    Recovered "recovered" false "A run was failed after its process had died."
    SkippedInDoubt "skipped-in-doubt" false "A command that was killed after an allow left the call undone."
}
