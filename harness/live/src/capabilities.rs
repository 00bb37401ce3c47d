//! What the supervisor can play, and what it can observe.

use failshut_kernel::capabilities::{Capabilities, Feature, Sight};
use failshut_kernel::fault::{Action, Blow, FaultKind, SiteKind, Wire};

const PLAIN: Capabilities = Capabilities {
    plays,
    features: &[Feature::Overdue],
    sees: &[Sight::Transcript],
    is_repeatable: false,
    is_cheap: false,
    runs_a_command: true,
};

pub static CAPABILITIES: Capabilities = PLAIN;
/// For a subject that resumes. Only a virtual clock can let a day pass.
pub static DURABLE: Capabilities = Capabilities { plays: plays_if_durable, ..PLAIN };
pub static DURABLE_IN_REAL_TIME: Capabilities = Capabilities {
    plays: |kind, site| {
        plays_if_durable(kind, site) && kind.action.blow() != Some(Blow::Twin { pauses: true })
    },
    ..PLAIN
};

fn plays_if_durable(kind: &FaultKind, site: SiteKind) -> bool {
    matches!(kind.action, Action::Blow(_) | Action::Decline | Action::DiskFull) || plays(kind, site)
}

fn plays(kind: &FaultKind, site: SiteKind) -> bool {
    match (site, &kind.action) {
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
        (SiteKind::Tool, Action::Throw { panics: false, after: true }) => true,
        (SiteKind::Tool, _) => ["tool", "mcp"].contains(&kind.family),
        // No provider sends these.
        (SiteKind::Model, Action::Answer(_) | Action::RepeatCall) => false,
        (SiteKind::Model, _) => kind.family == "model",
        (SiteKind::Point | SiteKind::Approver, Action::Throw { panics: false, after: false }) => {
            true
        }
        (SiteKind::Approver, _) => kind.family == "approval",
        _ => false,
    }
}
