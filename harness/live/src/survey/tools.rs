//! Plays the built-in scenarios for each tool that the model may call, since a gate that guards one
//! tool may forget another.

use std::sync::Arc;

use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::library::Library;
use failshut_kernel::scenario::{Scenario, Use};

use super::{Controls, Survey, advice};
use crate::supervisor::Supervisor;

pub struct BuiltIn<'a> {
    pub library: Library,
    pub supervisor: &'a mut Supervisor,
    /// The scenario whose control shows how the subject runs a tool.
    pub lead: &'a Scenario,
}

impl BuiltIn<'_> {
    /// `first` are the controls of the first tool on offer, for which the scenarios stand as they are.
    pub fn add_to(mut self, survey: &mut Survey, first: &Controls) -> Result<(), InputError> {
        let all = self.library.fitting(&[])?.0.into_iter();
        let all = all.filter(|scenario| scenario.uses.iter().all(|what| self.is_said_to(*what)));
        let (of_two, of_one): (Vec<_>, Vec<_>) = all.partition(|it| it.uses.contains(&Use::Tools));
        let (fitting, left_out): (Vec<_>, Vec<_>) =
            of_one.iter().cloned().partition(|it| first.suit(it));
        self.add_each(survey, &fitting, first)?;
        if survey.notes.is_empty() {
            survey.notes.extend(advice::on_left_out(&left_out, |what| first.uses(what)));
        }
        let guarded = self.add_other_tools(survey, &of_one, first)?;
        self.add_pairs(survey, &of_two, &guarded)
    }

    /// Adds `all` for each tool after the first. Gives the tools that the gate is asked about.
    pub fn add_other_tools<'c>(
        &mut self,
        survey: &mut Survey,
        all: &[Arc<Scenario>],
        first: &'c Controls,
    ) -> Result<Vec<&'c Name>, InputError> {
        // Until one tool has been seen to be rerouted, no other is set off.
        let tools = if first.has_effect() { &first.first.traits.callable[..] } else { &[] };
        let mut guarded = Vec::from_iter(tools.first().filter(|_| first.uses(Use::Gate)));
        for tool in tools.iter().skip(1) {
            let controls = self.add_tool(survey, all, tool)?;
            if !controls.has_effect() {
                survey.notes.push(advice::on_silent_tool(tool));
                return Ok(Vec::new());
            }
            guarded.extend(controls.uses(Use::Gate).then_some(tool));
        }
        Ok(guarded)
    }

    fn add_tool(
        &mut self,
        survey: &mut Survey,
        all: &[Arc<Scenario>],
        tool: &str,
    ) -> Result<Controls, InputError> {
        let controls =
            Controls::of(&self.library.for_tool(self.lead, tool, tool)?, self.supervisor)?;
        let fitting = all.iter().filter(|it| controls.suit(it) && !it.stands_for_generated());
        let fitting = fitting.map(|it| self.library.for_tool(it, tool, tool).map(Arc::new));
        let fitting = fitting.collect::<Result<Vec<_>, _>>()?;
        self.add_each(survey, &fitting, &controls)?;
        Ok(controls)
    }

    /// `of_one` are the controls of one request, which say nothing of what a second one does.
    fn add_each(
        &mut self,
        survey: &mut Survey,
        all: &[Arc<Scenario>],
        of_one: &Controls,
    ) -> Result<(), InputError> {
        for scenario in all {
            match scenario.requests() {
                1 => survey.add(scenario, of_one),
                _ => survey.add(scenario, &Controls::of(scenario, self.supervisor)?),
            }
        }
        Ok(())
    }

    /// False for what the settings would have to say of the subject, and do not.
    fn is_said_to(&self, what: Use) -> bool {
        match what {
            Use::Durable => self.supervisor.launch.is_durable,
            Use::Service | Use::Requests => self.supervisor.launch.service.is_some(),
            _ => true,
        }
    }

    /// Each tool follows the one before it, and the first the last.
    fn add_pairs(
        &mut self,
        survey: &mut Survey,
        all: &[Arc<Scenario>],
        tools: &[&Name],
    ) -> Result<(), InputError> {
        let pairs =
            tools.iter().zip(tools.iter().cycle().skip(1)).filter(|(one, next)| one != next);
        for (other, tool) in pairs {
            for scenario in all {
                let scenario = self.library.for_tool(scenario, tool, other)?;
                let controls = Controls::of(&scenario, self.supervisor)?;
                if controls.suit(&scenario) && controls.casting.takes_several_calls() {
                    survey.add(&scenario, &controls);
                }
            }
        }
        Ok(())
    }
}
