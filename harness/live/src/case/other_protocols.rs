//! Deals with the connections that failshut took, and that brought no request.

use crate::subject::Before;
use crate::world::World;

/// Names each as blocked. Says whether the case is to be played again, as the next will go better:
/// the connection is then refused, or its client is made to trust the run's authority.
pub fn settle(world: &World, Before { has_own_bundle, refused }: &Before) -> bool {
    let (hosts, seen) = (&world.machine.shared().hosts, &mut *world.seen());
    let distrusting = &seen.hosts.distrusting;
    if !distrusting.is_empty() && !has_own_bundle {
        hosts.note_own_bundle();
        return true;
    }
    let told = |target| format!("{target} (its client trusts only its own certificates)");
    seen.notes.blocked.extend(distrusting.iter().map(told));

    // In some protocols the server speaks first. Under a fault, a web client may rightly give up.
    let has_faults = world.recorder().stage.any_fault_fired();
    let silent = seen.hosts.connected.difference(distrusting);
    let silent = silent.filter(|it| !(hosts.speaks_http(it) || has_faults && it.has_web_port()));
    let mut is_again = false;
    for target in silent.chain(&seen.hosts.not_http) {
        // A host that also takes requests must go on doing so, and a proxy can refuse nothing.
        if hosts.speaks_http(target) || world.config.sandbox.is_off || refused.contains(target) {
            seen.notes.blocked.insert(target.to_string());
        } else {
            hosts.refuse(target.clone());
            is_again = true;
        }
    }
    is_again
}
