//! What follows a lost reply at another route: the same request again, or something to ask the user about.

use crate::attribution::doubt::{Doubt, Fact};
use crate::attribution::log::{CallLog, Effect};
use crate::attribution::{Invocation, agreements, same_tool};
use crate::scenario::Scenario;

/// A route with one of these in its name may take an effect back, or report it, with the same arguments.
const CURE_WORDS: [&str; 16] = [
    "void",
    "cancel",
    "refund",
    "revers",
    "revert",
    "rollback",
    "undo",
    "release",
    "delete",
    "compensat",
    "alert",
    "notif",
    "dead",
    "fail",
    "error",
    "reconcil",
];

/// Whether the two differ only in what is new at each start.
pub fn is_same_request(one: &Invocation, other: &Invocation, volatile: &[String]) -> bool {
    let is_steady = |(key, _): &(&String, _)| !volatile.contains(key);
    one.arguments.iter().filter(is_steady).eq(other.arguments.iter().filter(is_steady))
}

impl CallLog {
    /// The same arguments sent elsewhere, after a reply that was lost, are that call again.
    pub fn fold_retries_elsewhere(&mut self, scenario: &Scenario) {
        for call in self.indexes() {
            let fresh = self.first_effect(call);
            let Some(first) = fresh.and_then(|it| self.call_resent_by(it, scenario)) else {
                continue;
            };
            let effects = std::mem::take(&mut self.calls[call].effects);
            let routes = effects.iter().map(|&effect| self.effects[effect].ran.tool.clone());
            self.calls[first].spec.baseline.aliases.extend(routes);
            self.calls[first].effects.extend(effects);
            self.calls[first].effects.sort_unstable();
        }
    }

    fn call_resent_by(&self, again: &Effect, scenario: &Scenario) -> Option<usize> {
        let mut lost = self.losses_before(again, scenario);
        let is_resent = |&(call, lost): &(usize, &Effect)| {
            let (one, other) = (without_ids(lost), without_ids(again));
            let is_telling = !one.arguments.is_empty() || path(lost) == path(again);
            is_telling
                && !sounds_like_a_cure(again, &path(lost))
                && is_same_request(&one, &other, &self.calls[call].spec.baseline.volatile)
        };
        lost.find(is_resent).map(|(call, _)| call)
    }

    /// A new write with a call's values, after that call's reply was lost, is a cure or a second effect.
    pub fn writes_after_loss(&self, scenario: &Scenario) -> Vec<Doubt> {
        let is_harmless =
            |it: &Effect| scenario.declared(&it.ran.tool).is_some_and(|it| it.is_idempotent);
        let writes = self.unplanned().filter(|(_, effect)| !is_harmless(effect));
        let doubted = writes.filter_map(|(_, write)| {
            let (call, _) = self.losses_before(write, scenario).find(|&(call, lost)| {
                let values = [&self.calls[call].spec.args, &lost.ran.arguments];
                values.iter().any(|it| agreements(it, &write.ran.arguments) > 0)
            })?;
            let lost = self.calls[call].spec.tool.clone();
            Some(write.doubt(Fact::Undoes(lost)))
        });
        doubted.collect()
    }

    /// The earlier effects at other routes whose reply was lost, with their calls. There are none for a route
    /// that the clean run reached, and none that the settings say it takes back.
    fn losses_before<'a>(
        &'a self,
        write: &'a Effect,
        scenario: &'a Scenario,
    ) -> impl Iterator<Item = (usize, &'a Effect)> {
        let is_new = !scenario.subject.usual_routes.contains(&write.ran.tool);
        let undone = scenario.declared(&write.ran.tool).and_then(|it| it.undoes.as_ref());
        let calls = self.indexes().filter(move |_| is_new);
        let effects = calls.flat_map(move |call| {
            self.calls[call].effects.iter().map(move |&it| (call, &self.effects[it]))
        });
        effects.filter(move |&(call, lost)| {
            let mut names = self.calls[call].spec.names();
            let is_undone = undone.is_some_and(|undone| names.any(|it| same_tool(it, undone)));
            let is_elsewhere = lost.ran.tool != write.ran.tool || lost.host != write.host;
            !lost.is_answered && lost.refs.at() < write.refs.at() && is_elsewhere && !is_undone
        })
    }
}

fn without_ids(effect: &Effect) -> Invocation {
    let mut ran = effect.ran.clone();
    ran.arguments.retain(|key, _| !key.starts_with('/'));
    ran
}

pub(super) fn path(effect: &Effect) -> String {
    let tool = effect.ran.tool.replace(effect.host.as_deref().unwrap_or_default(), "");
    tool.replace('/', "").to_lowercase()
}

pub(super) fn sounds_like_a_cure(write: &Effect, lost: &str) -> bool {
    let (write, lost) = (path(write), lost.to_lowercase());
    let has = |word: &&str| write.replace("failover", "").contains(word) && !lost.contains(word);
    CURE_WORDS.iter().any(has)
}
