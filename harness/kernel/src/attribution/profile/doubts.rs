//! What a clean call leaves open: arguments that the gate never sees, and names that only it has.

use super::baseline::Names;
use crate::attribution::doubt::{Doubt, Fact};
use crate::attribution::matching::{ObservedCall, ObservedQuestion, is_its_noun};
use crate::attribution::payload::{agreements, alike, is_incidental, same_tool};
use crate::ids::{Name, Party};
use crate::scenario::{Baseline, Origin};
use crate::text::add_new;

impl ObservedCall {
    pub(super) fn doubts(&self, baseline: &Baseline, names: Names) -> Vec<Doubt> {
        let (mut facts, mut unseen) = (Vec::new(), Vec::new());
        for asked in self.asked.iter().filter(|asked| asked.site != Party::Approver.name()) {
            facts.extend(self.other_name(asked, baseline, names).map(Fact::GoesBy));
            add_new(&mut unseen, &self.unseen_arguments(asked, baseline));
        }
        facts.extend((!unseen.is_empty()).then_some(Fact::Unjudged(unseen)));
        let called = (self.spec.origin == Origin::Scripted).then(|| self.spec.tool.clone());
        let doubt = |fact| Doubt {
            tool: self.ran.tool.clone(),
            route: self.route.clone(),
            called: called.clone(),
            fact,
        };
        facts.into_iter().map(doubt).collect()
    }

    fn other_name(
        &self,
        asked: &ObservedQuestion,
        baseline: &Baseline,
        names: Names,
    ) -> Option<Name> {
        let route = &self.ran.tool;
        let is_plain = |name: &Name| {
            same_tool(name, route)
                || is_its_noun(route, name)
                || names.aliases(self).any(|it| same_tool(it, name))
        };
        let is_open = !self.spec.baseline.is_step && !asked.names.iter().any(is_plain);
        asked.names.iter().find(|name| is_open && baseline.aliases.contains(name)).cloned()
    }

    /// What the subject itself adds to the model's call is not the model's to choose.
    fn unseen_arguments(&self, asked: &ObservedQuestion, baseline: &Baseline) -> Vec<String> {
        let untold = baseline.disclosure(&asked.site).map_or(&[][..], |it| &it.untold);
        if !asked.judges_arguments || self.spec.baseline.is_step || untold.is_empty() {
            return Vec::new();
        }
        if self.spec.origin != Origin::Scripted {
            return untold
                .iter()
                .filter(|key| !baseline.volatile.contains(key) && !is_incidental(key))
                .cloned()
                .collect();
        }
        let told = asked.shown.compare(&self.ran).same;
        let is_seen = |key: &String, value: &serde_json::Value| {
            let is_converted = self.ran.converted.iter().any(|it| alike(it, key));
            told.iter().any(|it| alike(it, key)) || asked.shown.holds(value) || is_converted
        };
        // An argument that goes nowhere does no harm, unless it may have become one that the gate lacks.
        let has_arrived = |key: &String, value: &serde_json::Value| {
            let alone = [(key.clone(), value.clone())].into_iter().collect();
            agreements(&alone, &self.ran.arguments) > 0
                || untold.iter().any(|it| it == key || !self.spec.args.contains_key(it))
        };
        let unseen =
            self.spec.args.iter().filter(|(key, it)| !is_seen(key, it) && has_arrived(key, it));
        unseen.map(|(key, _)| key.clone()).collect()
    }

    /// For a call that no model has made, nothing says which keys of a question are its arguments.
    pub(super) fn note_on_context(&self) -> Option<String> {
        let asked = self
            .asked
            .iter()
            .find(|it| it.judges_arguments && self.spec.origin != Origin::Scripted)?;
        let keys = asked.shown.compare(&self.ran).maybe_dropped().collect::<Vec<_>>().join(", ");
        let note = format!(
            "The gate is shown {keys} beside the arguments, and {} does not get that. To have an argument \
             checked, send it to the gate under `arguments`.",
            self.ran.tool
        );
        (!keys.is_empty()).then_some(note)
    }
}
