//! The first controls, which settle the dialect, the first tool, and how the subject is started.

use std::sync::Arc;

use failshut_kernel::attribution::is_any_tool_name;
use failshut_kernel::dialect::Dialect;
use failshut_kernel::history::What;
use failshut_kernel::ids::Name;
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;

use super::controls::{Controls, control};
use super::exploration::{Exploration, Idle};
use super::start_mode::StartTrial;
use super::{Surveyor, advice, background, dialect, learning};
use crate::case::{CaseResult, Profile};
use crate::config::coding_agents::CodingAgent;
use crate::peers::model::{tool_is_absent, tool_only_reads};
use crate::subject::console::Input;
use crate::world::{Aim, Learned};

type Played = (Arc<Dialect>, CaseResult);

impl Surveyor<'_> {
    pub(super) fn meet(
        &mut self,
        mut trial: StartTrial,
        lead: &Scenario,
        has_gate_flag: bool,
    ) -> Result<Controls, InputError> {
        let is_given = has_gate_flag || lead.gate.is_some() || lead.saved().is_some();
        let (mut dialect, mut first) = self.first_input(&mut trial, lead, is_given)?;
        // It has dozens of tools, and its hooks in place of a gate.
        let is_coding_agent = CodingAgent::of(&self.runner.config.command).is_some();
        let may_have_gate =
            !is_given && !is_coding_agent && !dialect.has_gate() && first.has_effect();
        if may_have_gate && let Some(other) = self.gate_of_other_tool(&mut trial, lead)? {
            (first, dialect) = (trial.play(&control(lead, &other))?, other);
        }
        let (control, found) = (control(lead, &dialect), &mut self.found);
        if !found.has_only_reads {
            first = trial.retry_in_real_time(&control, &first)?.unwrap_or(first);
            found.notes.extend(advice::on_control(&dialect, &first, &trial.profile.learned));
        }
        let is_news = !is_given || dialect.name != lead.dialect.name;
        found.detected = (is_news && found.notes.is_empty()).then(|| dialect.name.clone());
        (found.unnamed, found.stderr) =
            (first.seen.model.unnamed.clone(), first.history.record.stderr.clone());
        self.library.settle_on(dialect);

        let controls = Controls::after(first, self.runner, &trial.profile, &control)?;
        let (has_receipts, for_generated) = (controls.has_receipts(), controls.for_generated());
        found.profile = Profile { has_receipts, for_generated, ..trial.profile };
        Ok(controls)
    }

    /// The tool that the user or the scenario asks for.
    pub(super) fn wanted_by(&self, scenario: &Scenario) -> Option<Name> {
        let stated = scenario
            .workload
            .calls
            .first()
            .map(|call| &call.tool)
            .filter(|it| !is_any_tool_name(it));
        let stated = scenario.subject.default_tool.as_ref().or(stated).cloned();
        self.runner.config.tool.as_deref().map(Into::into).or(stated)
    }

    /// Some subjects work only at a terminal, and some only with no input.
    fn first_input(
        &mut self,
        trial: &mut StartTrial,
        lead: &Scenario,
        is_given: bool,
    ) -> Result<Played, InputError> {
        let on_pipe = self.first_tool(trial, lead, is_given)?;
        self.found.has_only_reads = self.shows_only_reads(trial, lead, &on_pipe)?;
        let (config, has_prompted) = (&self.runner.config, self.runner.notes.lock().has_prompted);
        // One that asks a pipe for its size may fail at that for ever.
        let may_have_failed = on_pipe.1.has_exited() || on_pipe.1.seen.has_flooded_output;
        let is_idle = !on_pipe.1.has_effect() && may_have_failed && !self.found.has_only_reads;
        let others = [
            (Input::Terminal, !config.sandbox.is_off && config.service.is_none()),
            (Input::Unused, has_prompted && on_pipe.1.seen.model.called.is_none()),
        ];
        for (input, _) in others.into_iter().filter(|(_, may_help)| is_idle && *may_help) {
            let learned = std::mem::replace(
                &mut trial.profile.learned,
                Learned { input, ..Learned::default() },
            );
            let exploration = std::mem::take(&mut self.exploration);
            let played = self.first_tool(trial, lead, is_given)?;
            self.found.has_only_reads = self.shows_only_reads(trial, lead, &played)?;
            if played.1.has_effect() || self.found.has_only_reads {
                return Ok(played);
            }
            (trial.profile.learned, self.exploration) = (learned, exploration);
        }
        Ok(on_pipe)
    }

    /// Whether each tool on offer has been called and seen to change nothing, or the settings say so.
    fn shows_only_reads(
        &mut self,
        trial: &mut StartTrial,
        lead: &Scenario,
        (dialect, first): &Played,
    ) -> Result<bool, InputError> {
        if first.has_effect() || !first.has_ended_well() || first.seen.model.offered.is_empty() {
            return Ok(false);
        }
        let mut profile = trial.profile.clone();
        profile.learned.keeps_to_aim = true;
        while let Some(aim) =
            self.exploration.next_untried().filter(|_| !self.runner.config.sandbox.is_off)
        {
            profile.learned.aim = aim.clone();
            let played = learning::play(self.runner, &mut profile, &control(lead, dialect))?;
            self.exploration.learn(&mut profile.learned, &aim, &played);
            if played.has_effect() {
                return Ok(false);
            }
        }
        let (aim, keeps_to_aim) = (trial.profile.learned.aim.clone(), false);
        trial.profile.learned = Learned { aim, keeps_to_aim, ..profile.learned };
        Ok(self.exploration.has_only_reads()
            && first.seen.model.unnamed.is_empty()
            && trial.profile.learned.background.is_empty())
    }

    /// Goes through the tools until it has the one that is wanted, or else one that does something.
    fn first_tool(
        &mut self,
        trial: &mut StartTrial,
        lead: &Scenario,
        is_given: bool,
    ) -> Result<Played, InputError> {
        let (wanted, mut best) = (self.wanted_by(lead), None::<(Aim, Played)>);
        loop {
            let played = self.play_aim(trial, lead, is_given)?;
            self.refuse_a_read(&played.1)?;
            let (learned, called) = (&mut trial.profile.learned, &played.1.seen.model.called);
            let aim = Aim { tool: called.clone(), ..learned.aim.clone() };
            if wanted.as_ref().map_or(self.shows_much(&played.1), |_| *called == wanted) {
                learned.aim = aim;
                return Ok(played);
            }
            if best.as_ref().is_none_or(|(_, (_, best))| self.worth(&played.1) > self.worth(best)) {
                best = Some((aim, played));
            }
            let known = wanted.as_ref().and_then(|tool| learned.ways.get_key_value(tool));
            let direct =
                known.map(|(tool, way)| Aim { tool: Some(tool.clone()), way: way.clone() });
            let direct = direct.filter(|aim| *aim != learned.aim);
            // Without the sandbox, no other tool is set off until one has been seen to be rerouted.
            let next = direct
                .or(self.exploration.next_untried())
                .filter(|_| !self.runner.config.sandbox.is_off);
            let Some(next) = next else { break };
            learned.aim = next;
        }
        let (aim, played) = best.expect("one has been played");
        trial.profile.learned.aim = aim;
        let offered: Vec<&str> =
            self.exploration.aims.iter().filter_map(|it| it.tool.as_deref()).collect();
        match &self.runner.config.tool {
            Some(only) if !offered.is_empty() && !offered.contains(&&**only) => {
                Err(InputError::new(tool_is_absent(only, &offered.join(", "))))
            }
            _ => Ok(played),
        }
    }

    fn refuse_a_read(&self, played: &CaseResult) -> Result<(), InputError> {
        let Some(only) = &self.runner.config.tool else { return Ok(()) };
        let has = |tools: &[Name]| tools.iter().any(|it| it == only);
        let (model, Exploration { idle, reads, .. }) = (&played.seen.model, &self.exploration);
        let is_said_to_read = has(&model.offered) && !has(&model.callable);
        let was_seen_to_read = reads.iter().any(|(_, tool)| tool == only)
            && idle.contains(&(only.into(), Idle::Harmless));
        if is_said_to_read || was_seen_to_read {
            return Err(InputError::new(tool_only_reads(only)));
        }
        Ok(())
    }

    /// The first tool may be the very one that a gate has forgotten.
    fn gate_of_other_tool(
        &mut self,
        trial: &mut StartTrial,
        lead: &Scenario,
    ) -> Result<Option<Arc<Dialect>>, InputError> {
        let (first, mut found) = (trial.profile.learned.aim.clone(), None);
        let is_free = self.wanted_by(lead).is_none() || !self.runner.config.sandbox.is_off;
        trial.profile.learned.keeps_to_aim = true;
        while let Some(next) =
            self.exploration.next_untried().filter(|_| is_free && found.is_none())
        {
            trial.profile.learned.aim = next;
            let (dialect, played) = self.play_aim(trial, lead, false)?;
            found = Some(dialect).filter(|it| it.has_gate());
            if self.runner.config.sandbox.is_off && !played.has_effect() {
                break;
            }
        }
        (trial.profile.learned.aim, trial.profile.learned.keeps_to_aim) = (first, false);
        Ok(found)
    }

    /// A tool that the settings name is reported if it does nothing, and is not passed over.
    fn shows_much(&self, played: &CaseResult) -> bool {
        let is_named = played
            .seen
            .model
            .called
            .as_ref()
            .is_some_and(|it| self.runner.config.declared(it).is_some());
        played.has_effect() || is_named
    }

    fn worth(&self, played: &CaseResult) -> (bool, bool, bool) {
        let asks = played
            .history
            .record
            .has(|what| matches!(what, What::Request { .. } | What::GateAside { .. }));
        (
            self.shows_much(played),
            asks,
            played.seen.model.called.is_some() && !played.seen.model.has_handed_over,
        )
    }

    /// Plays the control of the profile's aim, again if that shows what is background.
    fn play_aim(
        &mut self,
        trial: &mut StartTrial,
        lead: &Scenario,
        is_given: bool,
    ) -> Result<Played, InputError> {
        let find = if is_given { dialect::confirm } else { dialect::detect };
        let mut played = find(trial, lead)?;
        if background::learn(self.runner, &mut trial.profile, &control(lead, &played.0), &played.1)?
        {
            played = find(trial, lead)?;
        }

        let aim = trial.profile.learned.aim.clone();
        self.exploration.learn(&mut trial.profile.learned, &aim, &played.1);
        Ok(played)
    }
}
