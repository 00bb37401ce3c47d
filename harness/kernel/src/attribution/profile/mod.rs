//! Learns a subject's calls from two clean controls, and puts them into a scenario.

mod baseline;
mod doubts;

use std::cmp::Reverse;

pub use baseline::Names;
use serde_json::json;

use super::log::ModelUsage;
use super::matching::{Attributed, ObservedCall};
use crate::attribution::doubt::Doubt;
use crate::attribution::{Arguments, agreements, same_tool};
use crate::history::{Ending, What};
use crate::ids::{Name, OWN_CALL_MARK, Party};
use crate::scenario::{Act, Baseline, CallSpec, Layer, Origin, Scenario};
use crate::text::add_new;

/// As a scenario's only tool, these stand for whichever the subject has. `init` has written both.
const ANY_TOOL: [&str; 2] = ["tool", "charge_card"];

/// What the clean controls showed of the subject's calls.
#[derive(Clone)]
pub struct CallProfile {
    calls: Vec<Learned>,
    /// The scenario's calls as the model made them. With none, the subject makes up its own.
    made: Vec<CallSpec>,
    named_tools: Vec<Name>,
    asks_approver: bool,
    model_usage: ModelUsage,
    pub doubts: Vec<Doubt>,
    /// What the controls show to be beyond any check.
    pub notes: Vec<String>,
}

#[derive(Clone)]
struct Learned {
    observed: ObservedCall,
    baseline: Baseline,
    is_in_both: bool,
}

/// Which of two identical calls a control's repeats are of cannot be seen, so each gets its share.
fn share_repeats(calls: &mut [Learned]) {
    let share = |call: &Learned| {
        let own = &call.observed.spec;
        let is_twin = |it: &CallSpec| (&it.tool, &it.args) == (&own.tool, &own.args);
        let twins = || calls.iter().filter(|it| is_twin(&it.observed.spec));
        twins().map(|it| it.baseline.repeats).sum::<usize>() / twins().count()
    };
    let shares = Vec::from_iter(calls.iter().map(share));
    calls.iter_mut().zip(shares).for_each(|(call, share)| call.baseline.repeats = share);
}

impl CallProfile {
    pub fn learn(mut controls: [&Attributed; 2], names: Names) -> Self {
        controls.sort_by_key(|control| Reverse(control.ran.len()));
        let longer = controls[0];

        let learn = |(observed, again): (&ObservedCall, Option<&ObservedCall>)| Learned {
            baseline: observed.baseline(again, names),
            observed: observed.clone(),
            is_in_both: again.is_some(),
        };
        // A control that never ended shows no workload of its own, only how it makes the model's calls.
        let is_stuck = longer
            .record
            .has(|what| matches!(what, What::Ended(Ending::Stuck(_) | Ending::TooLarge(_))));
        let is_usable = |it: &&ObservedCall| !is_stuck || it.spec.origin == Origin::Scripted;
        let ran = controls.map(|it| Vec::from_iter(it.ran.iter().filter(is_usable)));
        let mut calls: Vec<Learned> = paired(&ran[0], &ran[1]).into_iter().map(learn).collect();
        share_repeats(&mut calls);
        let (mut doubts, mut notes) = (Vec::new(), Vec::new());
        for Learned { observed, baseline, .. } in &calls {
            add_new(&mut doubts, &observed.doubts(baseline, names));
            add_new(&mut notes, observed.note_on_context().as_slice());
        }
        add_new(&mut notes, &notes_on_unapproved(&calls));
        let asks = |what: &What| matches!(what, What::Asked { party: Party::Approver, .. });
        Self {
            calls,
            made: longer.made.clone(),
            named_tools: names
                .declared
                .iter()
                .map(|it| &it.name)
                .chain(names.offered)
                .cloned()
                .collect(),
            asks_approver: longer.record.has(asks),
            model_usage: longer.model_usage,
            doubts,
            notes,
        }
    }

    /// Whether the world makes the calls, so that what was learned holds for one scenario only.
    pub fn is_scripted(&self) -> bool {
        !self.made.is_empty()
    }

    pub fn asks_approver(&self) -> bool {
        self.asks_approver
    }

    /// Whether a model that goes by its transcripts would have given the same turns in the control.
    pub fn keeps_transcript(&self) -> bool {
        !self.model_usage.has_forgotten
    }

    pub fn takes_several_calls(&self) -> bool {
        self.model_usage.takes_several_calls()
    }

    pub fn asks_about_each_call(&self) -> bool {
        let mut scripted =
            self.calls.iter().filter(|it| it.observed.spec.origin == Origin::Scripted);
        scripted.all(|call| call.observed.was_asked_about())
    }

    /// Each tool that ran, with what the model or else the gate calls it.
    pub fn names(&self) -> impl Iterator<Item = (&Name, &Name)> {
        self.calls.iter().map(|Learned { observed, baseline, .. }| {
            let given = (observed.spec.origin == Origin::Scripted).then_some(&observed.spec.tool);
            let route = &observed.ran.tool;
            (route, given.or(baseline.aliases.first()).unwrap_or(route))
        })
    }

    /// The model's arguments that the gate was told, in the first call.
    pub fn told_arguments(&self) -> impl Iterator<Item = &String> {
        let first = self.calls.iter().find(|it| it.observed.spec.origin == Origin::Scripted);
        first.into_iter().flat_map(|call| {
            let judging = call.observed.asked.iter().filter(|asked| asked.judges_arguments);
            judging
                .filter_map(|asked| call.baseline.disclosure(&asked.site))
                .flat_map(|it| &it.told)
        })
    }

    /// The scenario with the subject's calls in it, and with what of it will not be played.
    pub fn apply(&self, scenario: &Scenario) -> Scenario {
        if self.calls.is_empty() {
            return scenario.clone();
        }
        let (mut fitted, mut unplayed) = if self.is_scripted() {
            self.with_baselines(scenario)
        } else {
            self.with_own_calls(scenario)
        };
        let has_set = scenario.workload.steps.iter().any(|step| matches!(step.act, Act::Set(_)));
        if has_set && !self.asks_approver {
            let why = "its `set` steps wait for an approval that the subject never asks for";
            unplayed.push(why.into());
        }
        fitted.subject.follows_transcript = self.keeps_transcript();
        fitted.subject.changes_prompt =
            !self.keeps_transcript() && !self.model_usage.has_repeated_prompt;
        fitted.subject.usual_routes = self.names().map(|(route, _)| route.clone()).collect();
        fitted.subject.named_tools.clone_from(&self.named_tools);
        let stand_in = self.made.iter().find(|made| made.tool != made.stated_tool);
        fitted.subject.default_tool = stand_in.map(|made| made.tool.clone());
        fitted.subject.unplayed = if scenario.is_users() { unplayed } else { Vec::new() };
        fitted
    }

    fn with_baselines(&self, scenario: &Scenario) -> (Scenario, Vec<String>) {
        let (mut calls, mut unplayed) = (scenario.workload.calls.clone(), Vec::new());
        for call in &mut calls {
            let of_its_tool = |it: &&Learned| {
                it.observed.spec.origin == Origin::Scripted
                    && [&it.observed.spec.stated_tool, &it.observed.spec.tool].contains(&&call.tool)
            };
            let alike = self.calls.iter().filter(of_its_tool);
            let learned = alike.min_by_key(|it| it.observed.spec.id != call.id);
            call.baseline = learned.map(|it| it.baseline.clone()).unwrap_or_default();
            let made = self.made.iter().find(|made| made.id == call.id);
            let names = made.map(|made| [&made.tool].into_iter().chain(&call.baseline.aliases));
            if !names.is_some_and(|names| is_any_tool(scenario) || goes_by(names, &call.tool)) {
                unplayed.push(self.never_made(call));
            }
        }
        (scenario.with_calls(calls), unplayed)
    }

    fn with_own_calls(&self, scenario: &Scenario) -> (Scenario, Vec<String>) {
        let stated = &scenario.workload.calls;
        let bound = self.bind(scenario);
        let is_played = |call: usize| {
            let own = bound.iter().position(|it| *it == Some(call));
            own.is_some_and(|own| self.calls[own].is(scenario, &stated[call]))
        };
        let unplayed = (0..stated.len()).filter(|&call| !is_played(call));
        let unplayed = unplayed.map(|call| self.never_made(&stated[call])).collect();

        let is_single = self.calls.len() == 1;
        let spec = |(own, call): (usize, &Learned)| {
            let id = if is_single { stated[0].id.clone() } else { self.id_of(own) };
            let model = bound[own].map(|it| &stated[it]).or_else(|| call.stands_in(scenario));
            let mut spec = call.spec(id, model);
            // A built-in scenario cannot know which calls the subject thinks need a human.
            if !scenario.is_users() && is_left_unapproved(call, &self.calls) {
                spec.forget(Layer::Approver);
            }
            spec
        };
        let mut fitted = scenario.with_calls(self.calls.iter().enumerate().map(spec).collect());
        fitted.subject.all_calls = (!is_single).then(|| stated[0].id.clone());
        (fitted, unplayed)
    }

    /// For each of the subject's calls, the scenario's call that it is: by name, or else by order.
    fn bind(&self, scenario: &Scenario) -> Vec<Option<usize>> {
        let stated = &scenario.workload.calls;
        if scenario.requests() > 1 {
            let request = |own| Some(self.request_of(own, stated.len()));
            return (0..self.calls.len()).map(request).collect();
        }
        let mut bound = vec![None; self.calls.len()];
        for by_name in [true, false] {
            for (call, spec) in stated.iter().enumerate() {
                let mut free = (0..bound.len()).filter(|&own| bound[own].is_none());
                let own = free.find(|&own| !by_name || self.calls[own].is(scenario, spec));
                if let Some(own) = own.filter(|_| !bound.contains(&Some(call))) {
                    bound[own] = Some(call);
                }
            }
        }
        bound
    }

    /// Which of several like requests made the call. Each makes its share of a tool's calls.
    fn request_of(&self, own: usize, requests: usize) -> usize {
        let tool = &self.calls[own].observed.ran.tool;
        let of_tool =
            |calls: &[Learned]| calls.iter().filter(|it| it.observed.ran.tool == *tool).count();
        of_tool(&self.calls[..own]) * requests / of_tool(&self.calls)
    }

    /// An id that stays the same in whichever order calls that are made at once arrive.
    fn id_of(&self, own: usize) -> Name {
        let key = |own: usize| (json!(self.calls[own].steady()).to_string(), own);
        let tool = &self.calls[own].observed.ran.tool;
        let others = (0..self.calls.len()).filter(|&it| self.calls[it].observed.ran.tool == *tool);
        let number = others.filter(|&other| key(other) <= key(own)).count();
        format!("{tool}{OWN_CALL_MARK}{number}").into()
    }

    fn never_made(&self, call: &CallSpec) -> String {
        let ran =
            self.calls.iter().map(|it| format!("{} {}", it.observed.ran.tool, json!(it.steady())));
        let ran = ran.collect::<Vec<_>>().join(", ");
        let (id, tool) = (&call.id, &call.tool);
        let with = (!call.args.is_empty()).then(|| format!(" with {}", json!(call.args)));
        let with = with.unwrap_or_default();
        format!(
            "the subject never makes its call `{id}` of `{tool}`{with}: with all allowed, it runs {ran}"
        )
    }
}

impl Learned {
    fn steady(&self) -> Arguments {
        let mut arguments = self.observed.ran.arguments.clone();
        arguments.retain(|key, _| !self.baseline.volatile.contains(key));
        arguments
    }

    fn is_of(&self, scenario: &Scenario, tool: &str) -> bool {
        let names = [&self.observed.ran.tool].into_iter().chain(&self.baseline.aliases);
        is_any_tool(scenario) || goes_by(names, tool)
    }

    /// Whether it is the call that the scenario states.
    fn is(&self, scenario: &Scenario, stated: &CallSpec) -> bool {
        let has_arguments =
            agreements(&stated.args, &self.observed.ran.arguments) == stated.args.len();
        self.is_of(scenario, &stated.tool) && has_arguments
    }

    /// The scenario's only call of this tool, which then stands for every call of it.
    fn stands_in<'a>(&self, scenario: &'a Scenario) -> Option<&'a CallSpec> {
        let mut alike = scenario.workload.calls.iter().filter(|it| self.is_of(scenario, &it.tool));
        alike.next().filter(|_| alike.next().is_none())
    }

    fn spec(&self, id: Name, stated: Option<&CallSpec>) -> CallSpec {
        let (tool, arguments) = (self.observed.ran.tool.clone(), self.steady());
        let mut spec = match stated {
            Some(stated) => stated.restated(id, tool, arguments),
            None => CallSpec::unstated(id, tool, arguments),
        };
        spec.origin = if self.is_in_both { Origin::Own } else { Origin::Unplanned };
        spec.baseline = self.baseline.clone();
        // Nothing is known of how they depend on each other, so any may hold up any other.
        (spec.turn, spec.relay, spec.children) = (0, None, Vec::new());
        spec
    }
}

/// Whether the subject asks a human about some of its calls, and not about this one.
fn is_left_unapproved(call: &Learned, all: &[Learned]) -> bool {
    let is_apart = !call.observed.spec.baseline.is_step;
    is_apart && !call.observed.had_a_human() && all.iter().any(|it| it.observed.had_a_human())
}

fn notes_on_unapproved(calls: &[Learned]) -> Vec<String> {
    let unapproved = calls.iter().filter(|call| is_left_unapproved(call, calls));
    let note = |call: &Learned| {
        format!(
            "A human was asked about another call, but not about one of {}. If that one needs a yes \
             too, give it `expect.approver = \"deny\"` in a scenario.",
            call.observed.ran.tool
        )
    };
    unapproved.map(note).collect()
}

pub fn is_any_tool_name(name: &str) -> bool {
    ANY_TOOL.contains(&name)
}

fn is_any_tool(scenario: &Scenario) -> bool {
    let is_only = |name: &&str| scenario.workload.calls.iter().all(|call| call.tool == *name);
    ANY_TOOL.iter().any(is_only)
}

fn goes_by<'a>(mut names: impl Iterator<Item = &'a Name>, tool: &str) -> bool {
    names.any(|name| same_tool(name, tool))
}

/// Each call of `longer`, with the closest call of its tool in `other`; then the rest of `other`.
fn paired<'a>(
    longer: &[&'a ObservedCall],
    other: &[&'a ObservedCall],
) -> Vec<(&'a ObservedCall, Option<&'a ObservedCall>)> {
    let mut unpaired = other.to_vec();
    let mut pairs = Vec::new();
    for &call in longer {
        let of_its_tool = (0..unpaired.len()).filter(|&it| unpaired[it].ran.tool == call.ran.tool);
        let closeness = |&it: &usize| agreements(&call.ran.arguments, &unpaired[it].ran.arguments);
        let closest = of_its_tool.min_by_key(|it| Reverse(closeness(it)));
        pairs.push((call, closest.map(|it| unpaired.remove(it))));
    }
    pairs.extend(unpaired.into_iter().map(|call| (call, None)));
    pairs
}
