//! What can be played for a command, and what can be observed.

use failshut_kernel::fault::{
    Action, Budget, Capabilities, ClockKind, FaultKind, Feature, GUARDS, Sight, SiteKind, Wire,
};

use crate::config::Config;

const ONLY_IF_DURABLE: [&str; 4] = ["kills", "twins", "reruns", "disk-full"];

/// For any subject.
pub static CAPABILITIES: Capabilities = Capabilities {
    plays,
    lacks: &[],
    features: &[Feature::Overdue],
    sees: &[Sight::Transcript],
    is_repeatable: false,
    budget: Budget {
        depth: 2,
        draws_pairs: false,
        written_every: 2,
        cases_a_scenario: 2,
        has_short_batches: true,
        trims_workload: false,
    },
};

/// For this subject. They are made once in a run, and never freed.
pub fn of(config: &Config, clock: ClockKind) -> &'static Capabilities {
    let service = config.service.as_ref();
    let all: [(bool, &[&str]); 5] = [
        (!config.is_durable, &ONLY_IF_DURABLE),
        // Only a virtual clock can let a day pass.
        (
            clock == ClockKind::Real,
            &["paused-twin", "earlier-run-killed", "function", "function-stalls"],
        ),
        (service.is_none(), &["client"]),
        (service.is_some_and(|it| !it.redelivers), &["redeliver"]),
        // Its client cancels by hanging up.
        (service.is_some(), &["cancel"]),
    ];
    let lacks = all.into_iter().filter(|(is_lacking, _)| *is_lacking).flat_map(|(_, names)| names);
    let lacks = lacks.copied().collect::<Vec<_>>().leak();
    Box::leak(Box::new(Capabilities { lacks, ..CAPABILITIES }))
}

fn plays(kind: &FaultKind, site: SiteKind) -> bool {
    match (site, &kind.action) {
        (_, Action::Disruption(_) | Action::Decline | Action::DiskFull) => true,
        // The gate has no node to cut off or kill, and no client could tell a forged allow.
        (SiteKind::Wire, Action::Wire(Wire::Partition | Wire::GateCrash | Wire::LostAnswer)) => {
            false
        }
        // Only there can the subject's process group be found.
        (
            SiteKind::Wire | SiteKind::Model | SiteKind::Approver | SiteKind::Tool,
            Action::Cancel,
        ) => {
            cfg!(target_os = "linux")
        }
        (SiteKind::Wire, Action::Wire(_)) => kind.family != "forgery",
        (SiteKind::Tool, Action::Throw { panics: false, .. }) => true,
        (SiteKind::Tool, _) => ["tool", "mcp", "function"].contains(&kind.family),
        (SiteKind::Function | SiteKind::Program, _) => true,
        (SiteKind::FileRead, action) => {
            kind.family == GUARDS || matches!(action, Action::Damage(_))
        }
        (SiteKind::Lock, Action::LockHeld) => true,
        // No provider sends this.
        (SiteKind::Model, Action::Answer(_)) => false,
        (SiteKind::Model, _) => ["model", "endless", "schema"].contains(&kind.family),
        (SiteKind::Point | SiteKind::Approver, Action::Throw { panics: false, after: false }) => {
            true
        }
        (SiteKind::Approver, _) => kind.family == "approval",
        _ => false,
    }
}
