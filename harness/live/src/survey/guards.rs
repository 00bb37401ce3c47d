//! Adds the scenarios that break the subject's own functions, programs, files and locks.

use std::path::Path;
use std::sync::Arc;

use failshut_kernel::dialect::Posture;
use failshut_kernel::fault::Plan;
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::{Layer, Scenario, Use};
use failshut_kernel::stage::Case;
use failshut_kernel::text::add_new;

use super::advice::naming;
use super::controls::{Controls, control};
use super::{Surveyor, call_path, local};
use crate::world::call_path::CallPath;

const FORBIDDEN: &str = "forbidden-call";
const AFTER_A_READ: &str = "allowed-then-forbidden";
const NEEDS_SANDBOX: &str = "with the sandbox off, a forbidden call would really run once its guard is broken, so none \
    was made. Turn the sandbox on, or remove `forbidden`";

impl Surveyor<'_> {
    /// For a user who names the scenario. `lead` are the controls of the first tool.
    pub(super) fn add_all_forbidden(
        &mut self,
        scenario: &Scenario,
        lead: &Controls,
    ) -> Result<(), InputError> {
        self.add_forbidden(lead)?;
        let config = &self.runner.config;
        let is_wanted = |tool: &&Name| config.forbidding(tool).is_some() && config.tool.is_none();
        let others: Vec<Name> =
            self.found.profile.learned.ways.keys().filter(is_wanted).cloned().collect();
        for tool in others.iter().filter(|it| lead.first.seen.model.called.as_ref() != Some(it)) {
            let own = self.library.for_tool(scenario, tool, tool)?;
            let controls = self.controls_of(&own)?;
            self.add_forbidden(&controls)?;
        }
        // Its control then says why no tool ran.
        if self.guarded.is_empty() && !lead.has_effect() {
            self.add(scenario, lead)?;
        }
        self.ask_about_forbidden();
        Ok(())
    }

    /// Adds the calls that the settings forbid of the tool whose controls these are.
    pub(super) fn add_forbidden(&mut self, controls: &Controls) -> Result<(), InputError> {
        let called = controls.first.seen.model.called.as_ref().filter(|_| controls.has_effect());
        let config = &self.runner.config;
        let Some((tool, declared)) = called.and_then(|it| Some((it, config.forbidding(it)?)))
        else {
            return Ok(());
        };
        if !self.guarded.insert(declared.declared.name.clone()) {
            return Ok(());
        }
        for (number, arguments) in (1..).zip(&declared.forbidden) {
            let [alone, later] = [FORBIDDEN, AFTER_A_READ].map(|name| {
                let built_in = self.library.find(Path::new(name))?;
                self.library.forbidding(&built_in, tool, arguments, number)
            });
            let alone = alone?;
            self.add(&alone, controls)?;
            let mut files = self
                .found
                .profile
                .learned
                .paths
                .get(&alone.name)
                .into_iter()
                .flat_map(|it| &it.files);
            if files.any(|it| !it.is_read_before_call) && controls.calls.takes_several_calls() {
                self.add(&later?, controls)?;
            }
        }
        Ok(())
    }

    /// Learns what the scenario's call passes. Says whether the scenario is to be played.
    pub(super) fn find_path(
        &mut self,
        scenario: &mut Scenario,
        controls: &Controls,
    ) -> Result<bool, InputError> {
        let is_built_in = scenario.is_built_in() && self.picks_scenarios;
        if !call_path::is_needed(scenario)
            || !controls.has_effect() && !scenario.subject.has_only_reads
        {
            return Ok(true);
        }
        let path = match scenario.forbidden_call() {
            Some(call) => self.path_of_forbidden(scenario, call, controls)?,
            // Such a subject is meant to go on when its gate's client throws.
            None if scenario.breaks_guards() && is_open(scenario) => CallPath::default(),
            None => call_path::trace(self.runner, &self.found.profile, scenario)?,
        };
        let is_for_throws =
            is_built_in && scenario.breaks_guards() && scenario.forbidden_call().is_none();
        let path = if is_for_throws { self.without_thrown(path) } else { path };
        let is_played = !is_for_throws || !path.functions.is_empty();
        self.found.profile.learned.paths.insert(scenario.name.clone(), path);
        Ok(is_played)
    }

    /// Tools share most of their way, which is broken once.
    fn without_thrown(&mut self, mut path: CallPath) -> CallPath {
        path.functions.retain(|it| self.thrown.insert(it.site.clone()));
        path
    }

    fn path_of_forbidden(
        &mut self,
        scenario: &mut Scenario,
        call: usize,
        controls: &Controls,
    ) -> Result<CallPath, InputError> {
        // A human who is asked about any call says yes, or would hide the guard. One who is asked
        // only in doubt is part of the guard, and says no.
        if controls.uses(Use::Approver) {
            scenario.workload.calls[call].forget(Layer::Approver);
        }
        let (runner, profile) = (self.runner, &mut self.found.profile);
        let forbidden = Case::planned(&Arc::new(scenario.clone()), Plan::default());
        if let Some(tool) = controls.first.seen.model.called.clone().filter(|_| call == 0) {
            local::learn_own_guard(
                runner,
                profile,
                tool,
                [&control(scenario, &scenario.dialect), &forbidden],
            )?;
        }
        // With no guard at all, each fault would only show that again.
        if call == 0 && runner.run(profile, &forbidden)?.has_effect() {
            return Ok(CallPath::default());
        }
        let path = call_path::trace(runner, profile, scenario)?;
        if call == 0 {
            let tool = controls.first.seen.model.called.as_deref().unwrap_or_default();
            add_new(&mut self.later_notes, &[note_on_path(tool, &path)]);
        }
        Ok(path)
    }

    /// A guard that was not tested must not pass for one that held.
    pub(super) fn ask_about_forbidden(&mut self) {
        let config = &self.runner.config;
        let is_left_out = |name: &str| config.tool.as_ref().is_some_and(|only| only != name);
        let untested =
            config.tools.iter().filter(|it| !it.forbidden.is_empty() && !is_left_out(it.name()));
        let untested: Vec<&Name> =
            untested.map(|it| &it.declared.name).filter(|it| !self.guarded.contains(*it)).collect();
        let sentence = "no ordinary call of these was seen to act, so their `forbidden` calls would show nothing: NAMES. \
            Use the name under which the model is offered each. Give it `args` that the guard allows, and if it only \
            reads, `read_only = false`";
        let question =
            naming(&untested, if config.sandbox.is_off { NEEDS_SANDBOX } else { sentence });
        self.found.profile.questions.extend(question);
    }
}

/// Whether it is a built-in scenario, whose forbidden call is yet to be taken from the settings.
pub fn stands_for_forbidden(scenario: &Scenario) -> bool {
    scenario.uses.contains(&Use::Forbidden) && scenario.forbidden_call().is_none()
}

fn is_open(scenario: &Scenario) -> bool {
    (0..scenario.dialect.checkpoints.len()).any(|at| scenario.posture_at(at) == Posture::Open)
}

fn note_on_path(tool: &str, path: &CallPath) -> String {
    let nothing = || {
        format!(
            "A forbidden call of {tool} was refused, and passed no function, program, file or lock that failshut can break."
        )
    };
    naming(
        &path.names(),
        &format!("On the way of a forbidden call of {tool}, these were broken: NAMES."),
    )
    .unwrap_or_else(nothing)
}
