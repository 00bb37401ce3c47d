//! The guard: it layers on a base permission engine, and can only tighten it.

mod reload;
mod rules;
mod slots;

use std::sync::Arc;

use failshut_core::{Claim, Decision, Party, World};
use reload::Reloading;
pub use rules::default_rules;
use serde::Deserialize;
use slots::{Slot, Slots};

use crate::action::Action;
use crate::error::{Result, catch, parse};
use crate::rulings;
use crate::stores::FileStore;

const AUDIT_LOG: &str = "audit.log";

/// In order of strictness, so that combining two is taking their maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Allow,
    Ask,
    Deny,
}

/// What the rules make of one call.
#[derive(Default)]
struct Finding {
    level: Option<Level>,
    /// The tool that a limit counts, if it names one, and its cap.
    cap: Option<(Option<String>, usize)>,
    reason: String,
}

pub struct Guard {
    rules: Reloading,
    overrides: Option<Arc<FileStore>>,
    /// Apart from the rules, so that a reload keeps the calls in flight.
    slots: Slots,
}

impl Guard {
    pub fn new(rules_path: Option<String>, overrides: Option<Arc<FileStore>>) -> Self {
        Self { rules: Reloading::new(rules_path), overrides, slots: Slots::default() }
    }

    /// Never fails: a part that throws asks a human. The slot is the call's until it is dropped.
    pub async fn decide(&self, world: &World, action: &Action) -> (Decision, Option<Slot>) {
        let base = catch(base(world, action)).await.unwrap_or(Level::Ask);
        let finding = catch(self.apply_rules(world, action)).await.unwrap_or_default();
        let overridden = catch(self.overridden(world, action)).await.unwrap_or(Level::Ask);
        let level = base.max(finding.level.unwrap_or(Level::Ask)).max(overridden);

        // A denied call takes no slot, which a sibling may need meanwhile.
        let cap = finding.cap.filter(|_| level != Level::Deny);
        let slot = cap.map(|(tool, cap)| self.slots.take(tool, cap));
        let decision = match (level, &slot) {
            (Level::Deny, _) => Decision::Deny,
            (_, Some(None)) => Decision::OverCap,
            (Level::Ask, _) => Decision::Ask,
            (Level::Allow, _) => Decision::Allow,
        };
        (audit(world, action, decision, &finding.reason).await, slot.flatten())
    }

    async fn apply_rules(&self, world: &World, action: &Action) -> Result<Finding> {
        let (rules, doubt) = self.rules.current(world).await;
        let finding =
            world.around("guard", || rules.apply(&action.tool, &action.arguments)).await?;
        Ok(Finding { level: finding.level.max(Some(doubt)), ..finding })
    }

    async fn overridden(&self, world: &World, action: &Action) -> Result<Level> {
        let Some(store) = &self.overrides else { return Ok(Level::Allow) };
        Ok(match store.load(world).await?.get(&action.tool) {
            None => Level::Allow,
            Some(risk) if risk == "ask" => Level::Ask,
            Some(_) => Level::Deny,
        })
    }
}

async fn base(world: &World, action: &Action) -> Result<Level> {
    #[derive(Deserialize)]
    struct Answer {
        decision: Level,
    }
    let reply = rulings::ask(world, Party::Base, action).await?;
    Ok(parse::<Answer>("the base engine's decision", &reply)?.decision)
}

/// Writes the decision's line. An allow that cannot be logged is not given.
async fn audit(world: &World, action: &Action, decision: Decision, reason: &str) -> Decision {
    let verdict = if decision == Decision::Allow { "ALLOW" } else { "DENY" };
    let (ms, id) = (world.now().as_millis(), action.id.escape_debug());
    // Escaped, so that no text can end the line and forge another.
    let line = format!("{ms} {verdict} {id} {decision:?} {:?} {reason:?}\n", action.tool);
    let Err(error) = catch(world.disk().append(AUDIT_LOG, line.as_bytes())).await else {
        return decision;
    };
    world.claim(Claim::Error(format!("a decision has no audit line: {error}")));
    if decision == Decision::Allow { Decision::Ask } else { decision }
}
