//! Settles how cases are started: on the virtual clock, and forked, wherever that changes nothing.

use std::sync::Arc;

use failshut_kernel::fault::ClockKind::{Real, Virtual};
use failshut_kernel::input::InputError;
use failshut_kernel::scenario::Scenario;
use failshut_kernel::stage::Case;

use super::controls::gate_paths;
use super::fingerprint::Fingerprint;
use super::learning;
use crate::case::{CaseResult, Profile, Runner};
use crate::clock::Preload;
use crate::config::Start;
use crate::subject::StartMode;
use crate::subject::forks::Forks;

/// Plays the first controls, and tries the quicker ways on them.
pub struct StartTrial<'a> {
    pub runner: &'a Runner,
    pub profile: Profile,
    /// Is told in one line of each way that cannot be had.
    tell: &'a dyn Fn(&str),
    /// What asks for the virtual clock, so that there is no going on without it.
    demand: Option<String>,
    /// Whether forks are yet to be tried.
    may_fork: bool,
}

impl<'a> StartTrial<'a> {
    pub fn new(
        runner: &'a Runner,
        named: &[Arc<Scenario>],
        tell: &'a dyn Fn(&str),
    ) -> Result<Self, InputError> {
        let wanted = runner.config.clock;
        let needing = named.iter().find(|it| it.needs_to_replay().clock == Some(Virtual));
        let demand = needing.map(|case| format!("{} needs the virtual clock", case.source.name));
        let demand =
            demand.or((wanted == Some(Virtual)).then(|| "--clock virtual was given".into()));
        let mut trial = Self { runner, profile: Profile::default(), tell, demand, may_fork: true };
        match (wanted, Preload::load(None)) {
            (Some(Real), _) if needing.is_none() => {}
            (Some(Real), _) => trial.go_real("--clock real was given")?,
            (_, Ok(_)) => trial.profile.start.clock = Virtual,
            (_, Err(why)) => trial.go_real(&why)?,
        }
        Ok(trial)
    }

    /// Plays a control. It is started cold until forks have been found to do the same.
    pub fn play(&mut self, case: &Case) -> Result<CaseResult, InputError> {
        let (played, forks) = match self.may_fork {
            true => self.play_and_learn(case)?,
            false => (self.runner.run(&self.profile, case)?, None),
        };
        if let Some(why) = &played.seen.unused_clock {
            self.go_real(why)?;
        }
        // A run that stops short of its tool, as in the wrong dialect, shows only some imports.
        let has_gone_round =
            played.seen.model.was_asked_after_call && gate_paths(&played.history.record).is_empty();
        let is_whole = played.has_effect() || has_gone_round;
        self.may_fork = forks.is_some() && !is_whole;
        if let Some(forks) = forks.filter(|_| is_whole)
            && let Some(why) = self.why_not_fork(forks, case, &played)?
        {
            self.go_cold(&why);
        }
        let settled = learning::settle(self.runner, &mut self.profile, case, played)?;
        // Its tool has been found only now.
        if self.may_fork && settled.has_effect() { self.play(case) } else { Ok(settled) }
    }

    /// A subject that ended with no effect may have been waiting for something that the virtual
    /// clock cannot see. Gives the control in real time, if it goes better so.
    pub fn retry_in_real_time(
        &mut self,
        case: &Case,
        played: &CaseResult,
    ) -> Result<Option<CaseResult>, InputError> {
        if played.has_effect() {
            return Ok(None);
        }
        self.profile.start.forks = None;
        if !played.has_exited() || self.profile.start.clock == Real {
            return Ok(None);
        }
        let in_real_time = Profile { start: StartMode::default(), ..self.profile.clone() };
        let real = Some(self.runner.run(&in_real_time, case)?).filter(CaseResult::has_effect);
        if real.is_some() {
            self.go_real("the subject runs its tool only in real time")?;
        }
        Ok(real)
    }

    fn go_real(&mut self, why: &str) -> Result<(), InputError> {
        if let Some(demand) = &self.demand {
            return Err(InputError::new(format!("{demand}, but {why}")));
        }
        (self.tell)(&format!("clock: real, as {why}"));
        self.profile.start = StartMode::default();
        Ok(())
    }

    fn go_cold(&mut self, why: &str) {
        (self.tell)(&format!("start: cold, as {why}"));
        self.profile.start.forks = None;
    }

    /// Beside a control, a second run of it learns what the subject imports.
    fn play_and_learn(&mut self, case: &Case) -> Result<(CaseResult, Option<Forks>), InputError> {
        let (runner, case) = (self.runner, case.clone().cold());
        let forks = match (runner.config.start, Forks::new(&runner.config, &runner.pool.shared)) {
            (Some(Start::Cold), _) | (None, Err(_)) => None,
            (_, forks) => forks.inspect_err(|why| self.go_cold(why)).ok(),
        };
        let profile = &self.profile;
        let played = std::thread::scope(|scope| {
            // What it shows of the subject is not used, so neither is its error.
            scope.spawn(|| {
                forks.as_ref().map(|it| runner.run_as(&it.learning_config(), profile, &case))
            });
            runner.run(profile, &case)
        })?;
        Ok((played, forks))
    }

    fn begin_forking(&mut self, forks: Forks) -> Result<(), String> {
        let learned = forks.import_list();
        if let Some(why) =
            learned.ok_or("the run that was to show its imports did not end by itself")?
        {
            (self.tell)(&format!("start: each fork does some imports itself, as {why}"));
        }
        self.profile.start.forks = Some(forks.into());
        self.runner.start_zygotes(&self.profile.start)
    }

    fn why_not_fork(
        &mut self,
        forks: Forks,
        case: &Case,
        cold: &CaseResult,
    ) -> Result<Option<String>, InputError> {
        if let Err(why) = self.begin_forking(forks) {
            return Ok(Some(why));
        }
        let of = |played: &CaseResult| Fingerprint::of(&played.history.record);
        let play = |case: &Case| self.runner.run(&self.profile, case).map(|played| of(&played));
        let mut forked = vec![play(case)?, play(case)?];
        if of(cold).is_like(&forked) {
            return Ok(None);
        }
        // Only the time of day may have differed. A cold start between two forks settles that.
        let between = play(&case.clone().cold())?;
        forked.push(play(case)?);
        Ok((!between.is_like(&forked))
            .then(|| "its control goes otherwise when it is forked".into()))
    }
}
