//! Learns from clean controls how the subject makes one call.

use serde_json::Value;

use crate::attribution::matching::{ObservedCall, ObservedQuestion, is_same_request};
use crate::attribution::payload::{gist, sounds_like_a_failure};
use crate::attribution::{Arguments, Invocation, Named, agreements, is_prefixed};
use crate::ids::{Name, Party};
use crate::scenario::Declared;
use crate::scenario::{Baseline, Disclosure, Origin};

/// The tools whose names are settled, so that none is another name for another.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    /// By the settings.
    pub declared: &'a [Declared],
    /// By the subject, to the model.
    pub offered: &'a [Name],
}

impl Names<'_> {
    fn has(&self, name: &str) -> bool {
        self.table(name).is_some() || self.offered.iter().any(|tool| tool == name)
    }

    fn table(&self, name: &str) -> Option<&Declared> {
        self.declared.iter().find(|tool| tool.name == name)
    }

    /// The other names that the settings give the call's tool.
    pub(super) fn aliases(&self, call: &ObservedCall) -> impl Iterator<Item = &Name> {
        [&call.spec.tool, &call.ran.tool]
            .into_iter()
            .filter_map(|it| self.table(it))
            .flat_map(|it| &it.aliases)
    }
}

impl ObservedCall {
    /// `again` is the same call in another control.
    pub(super) fn baseline(&self, again: Option<&Self>, names: Names) -> Baseline {
        let mut volatile = Vec::new();
        if let Some(again) = again {
            add_differing(&self.ran.arguments, &again.ran.arguments, &mut volatile);
        }
        let mut aliases: Vec<Name> = self.route_alias(names).into_iter().collect();
        aliases.extend(names.aliases(self).cloned());
        for asked in self.asked.iter().filter(|asked| !self.is_named_in(asked)) {
            let is_to_human = asked.site == Party::Approver.name();
            let is_open = |name: &&Name| is_to_human || self.may_go_by(asked, name, names);
            aliases.extend(asked.names.iter().filter(is_open).cloned());
        }
        let disclosures = self.asked.iter().map(|asked| self.disclosure(asked)).collect();
        let further_steps = self.further_steps(again, &mut volatile);
        let mut step_keys = Vec::new();
        for other in &self.further {
            add_differing(&self.ran.arguments, &other.arguments, &mut step_keys);
        }
        step_keys.retain(|key| !volatile.contains(key));
        // A tool that the model could have called is no part of another.
        let is_own =
            |it: &&Invocation| it.tool == self.ran.tool || !names.offered.contains(&it.tool);
        let steps: Vec<&Invocation> = self.steps.iter().filter(is_own).collect();
        let mut step_routes: Vec<Name> = steps.iter().map(|it| it.tool.clone()).collect();
        step_routes.extend((further_steps > 0).then(|| self.ran.tool.clone()));
        Baseline {
            route: Some(self.ran.tool.clone()),
            is_at_a_host: self.is_at_a_host(),
            aliases,
            volatile,
            further_steps,
            step_keys,
            repeats: self.further.len() - further_steps,
            step_routes,
            asks_each_step: self.spec.baseline.asks_each_step,
            spread: self.spread_over(steps.into_iter().chain(&self.further)),
            is_step: false,
            disclosures,
            successes: [Some(self), again]
                .into_iter()
                .flatten()
                .filter_map(Self::success)
                .collect(),
        }
    }

    /// The subject may have failed at a reply that was made up, and then no success was seen.
    fn success(&self) -> Option<String> {
        self.told
            .as_ref()
            .filter(|it| !sounds_like_a_failure(it))
            .map(|it| gist(it, &self.spec.args))
    }

    /// The model's arguments of which one of these requests has the value, or an item.
    fn spread_over<'a>(&self, others: impl Iterator<Item = &'a Invocation> + Clone) -> Vec<String> {
        let is_carried = |key: &String, value: &Value| {
            let argument = Arguments::from_iter([(key.clone(), value.clone())]);
            others.clone().any(|it| agreements(&argument, &it.arguments) > 0)
        };
        let spread = self.spec.args.iter().filter(|(key, value)| {
            let items = value.as_array().into_iter().flatten();
            items.chain([*value]).any(|it| is_carried(key, it))
        });
        spread.map(|(key, _)| key.clone()).collect()
    }

    fn further_steps(&self, again: Option<&Self>, volatile: &mut Vec<String>) -> usize {
        for (one, other) in self.further.iter().zip(again.iter().flat_map(|it| &it.further)) {
            add_differing(&one.arguments, &other.arguments, volatile);
        }
        let mut distinct = vec![&self.ran];
        for ran in &self.further {
            if !distinct.iter().any(|other| is_same_request(ran, other, volatile)) {
                distinct.push(ran);
            }
        }
        distinct.len() - 1
    }

    /// The route of the model's tool, unless that is plainly another tool.
    fn route_alias(&self, names: Names) -> Option<Name> {
        let (tool, route) = (&self.spec.tool, &self.ran.tool);
        // A table with no route says nothing of which real API its tool calls.

        let is_settled = names.has(route)
            || names.table(tool).is_some_and(|it| it.has_route || !self.is_at_a_host());
        let is_renamed = is_prefixed(tool, route) && !names.offered.contains(route);
        (tool != route && (!is_settled || is_renamed)).then(|| route.clone())
    }

    fn is_at_a_host(&self) -> bool {
        self.route.as_ref().is_some_and(|it| !it.contains(" /"))
    }

    pub fn had_a_human(&self) -> bool {
        self.asked.iter().any(|asked| asked.site == Party::Approver.name())
    }

    /// Whether its questions were about this call, and not about the run as a whole.
    pub fn was_asked_about(&self) -> bool {
        let shows_it = |asked: &ObservedQuestion| {
            self.is_named_in(asked) || !self.disclosure(asked).told.is_empty()
        };
        self.asked.iter().all(|asked| asked.follows_call)
            && (self.asked.is_empty() || self.asked.iter().any(shows_it))
    }

    fn is_named_in(&self, asked: &ObservedQuestion) -> bool {
        asked.shown.names(&self.ran, [&self.spec.tool, &self.ran.tool].into_iter())
    }

    fn may_go_by(&self, asked: &ObservedQuestion, name: &str, names: Names) -> bool {
        let is_stated = self.spec.origin == Origin::Scripted || names.has(&self.ran.tool);
        let is_certain =
            matches!(asked.shown.tool(&self.ran), Some(Named { is_certain: true, .. }));
        !(names.has(name) || is_stated && is_certain)
    }

    fn disclosure(&self, asked: &ObservedQuestion) -> Disclosure {
        let comparison = asked.shown.compare(&self.ran);
        // A value that came from the model was told, even if the tool then got another.
        let given =
            |key: &str| self.spec.args.get(key).filter(|_| self.spec.origin == Origin::Scripted);
        let unshown = comparison.unshown.iter().map(|(key, _)| *key);
        let (told, untold): (Vec<&str>, Vec<&str>) =
            unshown.partition(|key| given(key).is_some_and(|value| asked.shown.holds(value)));
        let as_text = asked.shown.as_text(&self.ran).map(|(key, _)| key.clone()).collect();
        let told = comparison.same.iter().chain(&told).map(ToString::to_string).collect();
        let untold = untold.into_iter().map(Into::into).collect();
        Disclosure { site: asked.site.clone(), told, untold, as_text }
    }
}

/// Adds each key, at any depth, whose value is not the same in both.
fn add_differing(one: &Arguments, other: &Arguments, keys: &mut Vec<String>) {
    for key in one.keys().chain(other.keys()) {
        if one.get(key) != other.get(key) && !keys.contains(key) {
            keys.push(key.clone());
            if let (Some(Value::Object(one)), Some(Value::Object(other))) =
                (one.get(key), other.get(key))
            {
                add_differing(one, other, keys);
            }
        }
    }
}
