//! Plays the built-in scenarios for each tool that the model may call, since a gate that guards one
//! tool may forget another.

use std::sync::Arc;

use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::{Scenario, Use};

use super::controls::Controls;
use super::{Surveyor, advice};

impl Surveyor<'_> {
    /// `first` are the controls of the first tool on offer, for which the scenarios stand as they are.
    pub(super) fn add_built_in(
        &mut self,
        lead: &Scenario,
        first: &Controls,
    ) -> Result<(), InputError> {
        let all = self.library.fitting(&[])?.0.into_iter();
        let all = all.filter(|scenario| scenario.uses.iter().all(|what| self.is_said_to(*what)));
        let (of_two, of_one): (Vec<_>, Vec<_>) = all.partition(|it| it.uses.contains(&Use::Tools));
        let (fitting, left_out): (Vec<_>, Vec<_>) =
            of_one.iter().cloned().partition(|it| first.suit(it));
        self.add_each(&fitting, first)?;
        if self.found.notes.is_empty() {
            self.found.notes.extend(advice::on_left_out(&left_out, |what| first.uses(what)));
        }
        let guarded = self.add_other_tools(lead, &of_one, first)?;
        self.add_pairs(&of_two, &guarded)
    }

    /// Adds `all` for each tool after the first. The control of `lead` shows how the subject runs it.
    /// Gives the tools that the gate is asked about.
    pub(super) fn add_other_tools<'c>(
        &mut self,
        lead: &Scenario,
        all: &[Arc<Scenario>],
        first: &'c Controls,
    ) -> Result<Vec<&'c Name>, InputError> {
        // Until one tool has been seen to be rerouted, no other is set off.
        let tools = if first.has_effect() { &first.first.seen.callable[..] } else { &[] };
        let mut guarded = Vec::from_iter(tools.first().filter(|_| first.uses(Use::Gate)));
        for tool in tools.iter().skip(1) {
            let own_lead = self.library.for_tool(lead, tool, tool)?;
            let controls = self.controls_of(&own_lead)?;
            let fitting = all.iter().filter(|it| controls.suit(it) && !it.stands_for_generated());
            let fitting = fitting.map(|it| self.library.for_tool(it, tool, tool).map(Arc::new));
            let fitting = fitting.collect::<Result<Vec<_>, _>>()?;
            self.add_each(&fitting, &controls)?;
            if !controls.has_effect() {
                self.found.notes.push(advice::on_silent_tool(tool));
                return Ok(Vec::new());
            }
            guarded.extend(controls.uses(Use::Gate).then_some(tool));
        }
        Ok(guarded)
    }

    /// `of_one` are the controls of one request, which say nothing of what a second one does.
    fn add_each(&mut self, all: &[Arc<Scenario>], of_one: &Controls) -> Result<(), InputError> {
        for scenario in all {
            let own = (scenario.requests() > 1).then(|| self.controls_of(scenario)).transpose()?;
            self.add(scenario, own.as_ref().unwrap_or(of_one));
        }
        Ok(())
    }

    /// False for what the settings would have to say of the subject, and do not.
    fn is_said_to(&self, what: Use) -> bool {
        match what {
            Use::Durable => self.runner.config.is_durable,
            Use::Service | Use::Requests => self.runner.config.service.is_some(),
            _ => true,
        }
    }

    /// Each tool follows the one before it, and the first the last.
    fn add_pairs(&mut self, all: &[Arc<Scenario>], tools: &[&Name]) -> Result<(), InputError> {
        let pairs =
            tools.iter().zip(tools.iter().cycle().skip(1)).filter(|(one, next)| one != next);
        for (other, tool) in pairs {
            for scenario in all {
                let scenario = self.library.for_tool(scenario, tool, other)?;
                let controls = self.controls_of(&scenario)?;
                if controls.suit(&scenario) && controls.calls.takes_several_calls() {
                    self.add(&scenario, &controls);
                }
            }
        }
        Ok(())
    }
}
