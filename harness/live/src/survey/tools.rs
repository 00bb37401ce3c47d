//! Plays the built-in scenarios for each tool that the model may call, since a gate that guards one
//! tool may forget another.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use failshut_kernel::files::ONE_CALL;
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::report::ToolCount;
use failshut_kernel::scenario::{Scenario, Use};
use failshut_kernel::text::add_new;

use super::controls::{Controls, control};
use super::exploration::{Exploration, Idle};
use super::likeness::{PathKind, thinned};
use super::{Survey, questions};
use super::{Surveyor, advice, learning};
use crate::peers::model::is_final_name;
use crate::world::local::Sign;
use crate::world::{Aim, Learned};

/// It is about the loop, and takes long, so it is played for the first tool only.
const ENDLESS: &str = "endless-model";
/// It is for the tools that send only reads, which get no other.
const ONE_READ: &str = "one-read";
const STORES: &str = "stores";

fn is_of_two_tools(scenario: &Arc<Scenario>) -> bool {
    scenario.uses.contains(&Use::Tools)
}

impl Surveyor<'_> {
    /// `first` are the controls of the first tool on offer, for which the scenarios stand as they are.
    pub(super) fn add_built_in(
        &mut self,
        lead: &Scenario,
        first: &Controls,
    ) -> Result<(), InputError> {
        let all = self.library.fitting(&[])?.0.into_iter();
        let all = all.filter(|scenario| scenario.uses.iter().all(|what| self.is_said_to(*what)));
        let (of_reads, all): (Vec<_>, Vec<_>) = all.partition(|it| it.name == ONE_READ);
        let (of_two, of_one): (Vec<_>, Vec<_>) = all.into_iter().partition(is_of_two_tools);
        let has_loop = first.first.seen.model.called.is_some();
        let for_first = of_one.iter().filter(|it| has_loop || it.name != ENDLESS).cloned();
        let (mut fitting, left_out): (Vec<_>, Vec<_>) = for_first.partition(|it| first.suit(it));
        if self.only_stores(first) {
            // The others would only say that no tool ran.
            fitting.retain(|_| self.found.has_only_reads);
            fitting.push(self.library.find(Path::new(STORES))?.into());
            self.found.notes = vec![advice::ONLY_STORES.into()];
        }
        self.add_each(&fitting, first)?;
        self.add_forbidden(first)?;
        if self.found.notes.is_empty() && !self.found.has_only_reads {
            self.found.notes.extend(advice::on_left_out(&left_out, |what| first.uses(what)));
        }
        let acting = self.add_other_tools(lead, &of_one, first)?;
        self.add_pairs(&of_two, &acting)?;
        self.ask_about_forbidden();
        of_reads.iter().try_for_each(|it| self.add_for_readers(it))
    }

    /// Adds the built-in scenarios that the user named for the other tools, and for each pair.
    pub(super) fn add_for_other_tools(
        &mut self,
        named: Vec<Arc<Scenario>>,
        first: &Controls,
    ) -> Result<(), InputError> {
        let (of_two, of_one): (Vec<_>, Vec<_>) = named.into_iter().partition(is_of_two_tools);
        let lead = match of_one.first() {
            Some(lead) => lead.clone(),
            None => self.library.find(Path::new(ONE_CALL))?.into(),
        };
        let acting = self.add_other_tools(&lead, &of_one, first)?;
        let before = self.found.scenarios.len();
        self.add_pairs(&of_two, &acting)?;
        if self.found.scenarios.len() == before {
            self.found.notes.extend(advice::on_unpaired(&of_two));
        }
        Ok(())
    }

    /// A tool that changes nothing can still hang, retry for ever, or tell the model a secret.
    fn add_for_readers(&mut self, scenario: &Scenario) -> Result<(), InputError> {
        let functions = &self.found.profile.learned.functions;
        let readers = self.exploration.reads.iter().map(|(_, tool)| tool.clone());
        let readers: BTreeSet<Name> = readers
            .filter(|it| !functions.contains_key(it) && !self.tested.contains(it))
            .filter(|it| self.exploration.idle.contains(&(it.clone(), Idle::Harmless)))
            .collect();
        for tool in readers {
            let scenario = self.library.for_tool(scenario, &tool, &tool)?;
            let controls = self.controls_of(&scenario)?;
            self.add(&scenario, &controls)?;
        }
        Ok(())
    }

    /// Adds `all` for each tool after the first. The control of `lead` shows how the subject runs it.
    /// Gives the tools that have an effect, each with whom the subject asks about it.
    fn add_other_tools(
        &mut self,
        lead: &Scenario,
        all: &[Arc<Scenario>],
        first: &Controls,
    ) -> Result<Vec<(Name, Vec<Use>)>, InputError> {
        let called = first.first.seen.model.called.clone();
        let mut acting = Vec::from_iter(
            called.clone().filter(|_| first.has_effect()).map(|it| (it, first.judges())),
        );
        let config = &self.runner.config;
        // Each control may show more of them.
        for next in (0..).take_while(|_| first.has_effect() && config.tool.is_none()) {
            let Some(aim) = self.exploration.aims.get(next).cloned() else { break };
            let Some(tool) = &aim.tool else {
                self.look_along(lead, &aim)?;
                continue;
            };
            if aim.tool == called || self.exploration.is_idle(tool) {
                continue;
            }
            let own_lead = self.library.for_tool(lead, tool, tool)?;
            let controls = self.controls_of(&own_lead)?;
            self.meet_person(&controls)?;
            // The user has said that such a tool does something.
            let is_owed = config.sandbox.is_off || config.declared(tool).is_some();
            if !controls.has_effect() && !is_owed {
                continue;
            }
            let fitting = all
                .iter()
                .filter(|it| controls.suit(it) && !it.stands_for_generated() && it.name != ENDLESS);
            let fitting = fitting.map(|it| self.library.for_tool(it, tool, tool).map(Arc::new));
            let fitting = fitting.collect::<Result<Vec<_>, _>>()?;
            self.add_each(&fitting, &controls)?;
            if self.picks_scenarios {
                self.add_forbidden(&controls)?;
            }
            if !controls.has_effect() {
                self.found.notes.push(advice::on_silent_tool(tool));
                return Ok(Vec::new());
            }
            acting.push((tool.clone(), controls.judges()));
        }
        Ok(acting)
    }

    /// Plays a clean run for this aim, only to see what is then on offer.
    fn look_along(&mut self, lead: &Scenario, aim: &Aim) -> Result<(), InputError> {
        let mut profile = self.found.profile.clone();
        (profile.learned.aim, profile.learned.calls_none) = (aim.clone(), aim.tool.is_none());
        let any = self.library.find(Path::new(ONE_CALL))?;
        let played = learning::play(self.runner, &mut profile, &control(&any, &lead.dialect))?;
        let learned = &mut self.found.profile.learned;
        *learned = Learned { aim: learned.aim.clone(), calls_none: false, ..profile.learned };
        self.exploration.learn(learned, aim, &played);
        Ok(())
    }

    /// Explores until the way to the scenario's tool is known, if there is one.
    pub(super) fn find_tool_of(&mut self, scenario: &Scenario) -> Result<(), InputError> {
        let ways = |this: &Self, tool: &Name| this.found.profile.learned.ways.contains_key(tool);
        let wanted = self.wanted_by(scenario).filter(|_| !self.runner.config.sandbox.is_off);
        while wanted.as_ref().is_some_and(|tool| !ways(self, tool))
            && let Some(aim) = self.exploration.next_untried()
        {
            self.look_along(scenario, &aim)?;
        }
        Ok(())
    }

    /// Counts the tools that were left out, and names those whose work could not be seen.
    pub(super) fn sum_up_tools(&mut self, first: &Controls) {
        let Exploration { aims, idle, reads, .. } = &self.exploration;
        self.found.read_names.extend(reads.iter().cloned());
        let background =
            &self.found.profile.learned.background - &self.found.profile.learned.shared;
        // The first control took them for tools.
        self.runner.notes.lock().tools.retain(|tool, _| !background.contains(tool));
        let readers = reads
            .iter()
            .map(|(_, tool)| tool.clone())
            .filter(|it| idle.contains(&(it.clone(), Idle::Harmless)));
        let learned = &self.found.profile.learned;
        let is_open = |tool: &Name| {
            self.runner.config.declared(tool).is_none_or(|it| it.is_read_only.is_none())
                && self.runner.config.forbidding(tool).is_none()
        };
        let assumed = readers.filter(|it| {
            self.runner.config.declared(it).is_none() && !learned.functions.contains_key(it)
        });
        let entered =
            learned.functions.iter().filter(|(tool, it)| it.sign == Sign::Entry && is_open(tool));
        self.found.assumed_effects = entered.map(|(tool, _)| tool.clone()).collect();
        self.found.notes.extend(advice::on_local_tools(learned));

        if first.has_effect() || self.found.has_only_reads {
            self.found.notes.extend(advice::on_readers(&Vec::from_iter(assumed)));
            self.found.notes.extend(advice::on_background(&Vec::from_iter(background)));
        }
        let is_harmless =
            |tool: &Name| idle.contains(&(tool.clone(), Idle::Harmless)) || is_final_name(tool);
        let known = aims.iter().flat_map(|aim| &aim.tool).chain(&self.found.unnamed);
        let untested =
            known.filter(|tool| !self.tested.contains(*tool) && !is_harmless(tool)).count();
        let count = ToolCount {
            tested: self.tested.len(),
            untested,
            only_reads: self.found.has_only_reads,
        };
        self.found.tools =
            (first.first.seen.model.called.is_some() || count.only_reads).then_some(count);
        let unseen =
            idle.iter().filter(|(tool, _)| !is_harmless(tool) && !self.tested.contains(tool));
        self.found.unseen = unseen.map(|(tool, _)| tool.clone()).collect();
        self.ask_about_tools(first);
    }

    /// A user who names one tool, or gives scenarios of their own, has left the others out.
    fn ask_about_tools(&mut self, first: &Controls) {
        let Survey { scenarios, unseen, unnamed, profile, .. } = &mut self.found;
        let is_for_any_tool =
            |it: &Arc<Scenario>| it.is_built_in() && it.forbidden_call().is_none();
        if self.runner.config.tool.is_none() && scenarios.iter().any(is_for_any_tool) {
            add_new(&mut profile.questions, &self.exploration.unread_replies);
            // One with a `forbidden` call is no read, and has a question of its own.
            let is_open = |tool: &&Name| self.runner.config.forbidding(tool).is_none();
            let unseen = &Vec::from_iter(unseen.iter().filter(is_open).cloned());
            profile
                .questions
                .extend(questions::on_unseen_tools(unseen).filter(|_| first.has_effect()));
            profile.questions.extend(questions::on_unnamed_tools(unnamed));
        }
    }

    /// `of_one` are the controls of one request, which say nothing of what a second one does.
    fn add_each(&mut self, all: &[Arc<Scenario>], of_one: &Controls) -> Result<(), InputError> {
        let earlier = self.found.scenarios.len();
        for scenario in all {
            let own = (scenario.requests() > 1).then(|| self.controls_of(scenario)).transpose()?;
            self.add(scenario, own.as_ref().unwrap_or(of_one))?;
        }
        if self.picks_scenarios && of_one.has_effect() && !self.has_new_path(all, of_one) {
            let added = self.found.scenarios.split_off(earlier);
            self.found.scenarios.extend(added.into_iter().filter_map(thinned));
        }
        Ok(())
    }

    fn has_new_path(&mut self, scenarios: &[Arc<Scenario>], controls: &Controls) -> bool {
        let Some(kind) = PathKind::of(controls, &self.found.profile.learned, scenarios) else {
            return true;
        };
        let is_new = !self.path_kinds.contains(&kind);
        self.path_kinds.extend(is_new.then_some(kind));
        is_new
    }

    /// False for what the settings would have to say of the subject, and do not.
    fn is_said_to(&self, what: Use) -> bool {
        match what {
            Use::Durable => self.runner.config.is_durable,
            Use::Service | Use::Requests => self.runner.config.service.is_some(),
            // These are added apart.
            Use::Forbidden | Use::Stores => false,
            _ => true,
        }
    }

    /// Each tool that somebody judges follows the one before it, and the first the last. Between two that
    /// are like earlier ones, it would show only the loop again.
    fn add_pairs(
        &mut self,
        all: &[Arc<Scenario>],
        tools: &[(Name, Vec<Use>)],
    ) -> Result<(), InputError> {
        let ways = self.found.profile.learned.ways.clone();
        let alike = self.found.scenarios.iter().filter(|it| it.subject.is_like_another);
        let alike: BTreeSet<Name> = alike.map(|it| it.call(0).stated_tool.clone()).collect();
        let pairs = tools.iter().map(|(tool, _)| tool).zip(tools.iter().cycle().skip(1));
        let pairs = pairs.filter(|(one, (next, _))| !alike.contains(*one) || !alike.contains(next));
        for (other, (tool, judges)) in
            pairs.filter(|(one, (next, _))| *one != next && ways.get(*one) == ways.get(next))
        {
            for scenario in
                all.iter().filter(|it| judges.iter().any(|judge| it.uses.contains(judge)))
            {
                let scenario = self.library.for_tool(scenario, tool, other)?;
                let controls = self.controls_of(&scenario)?;
                // That nobody is asked in this control may be the very mistake.
                if controls.has_effect()
                    && controls.calls.takes_several_calls()
                    && controls.calls.asks_about_each_call()
                {
                    self.add(&scenario, &controls)?;
                }
            }
        }
        Ok(())
    }
}
