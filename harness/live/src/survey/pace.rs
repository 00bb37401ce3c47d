//! Settles how cases are run: on the virtual clock, and forked, wherever that changes nothing.

use failshut_kernel::capabilities::ClockKind;
use failshut_kernel::history::{Ending, What};
use failshut_kernel::input::InputError;
use failshut_kernel::stage::Case;

use super::likeness::Likeness;
use crate::clock::Library;
use crate::forks::Forks;
use crate::launch::Start;
use crate::supervisor::{Played, Supervisor};

/// Plays the survey's controls, and tries the quicker ways on them.
pub struct Pace<'a> {
    pub supervisor: &'a mut Supervisor,
    /// Is told in one line of each way that cannot be had.
    tell: &'a dyn Fn(&str),
    /// What asks for the virtual clock, so that there is no going on without it.
    demand: Option<String>,
    /// Whether forks are yet to be tried.
    may_fork: bool,
}

impl<'a> Pace<'a> {
    /// `needing` is a saved case that needs the virtual clock.
    pub fn new(
        supervisor: &'a mut Supervisor,
        needing: Option<&str>,
        tell: &'a dyn Fn(&str),
    ) -> Result<Self, InputError> {
        let wanted = supervisor.launch.clock;
        let demand = match needing {
            Some(case) => Some(format!("{case} needs the virtual clock")),
            None => {
                (wanted == Some(ClockKind::Virtual)).then(|| "--clock virtual was given".into())
            }
        };
        let mut pace = Self { supervisor, tell, demand, may_fork: true };
        match (wanted, Library::load(None)) {
            (Some(ClockKind::Real), _) if needing.is_none() => {}
            (Some(ClockKind::Real), _) => pace.go_real("--clock real was given")?,
            (_, Ok(_)) => pace.supervisor.starter.has_virtual_clock = true,
            (_, Err(why)) => pace.go_real(&why)?,
        }
        Ok(pace)
    }

    /// Plays a control. It is started cold until forks have been found to do the same.
    pub fn play(&mut self, case: &Case) -> Result<Played, InputError> {
        let (played, forks) = match self.may_fork {
            true => self.play_and_learn(case)?,
            false => (self.supervisor.play(case)?, None),
        };
        if let Some(why) = &played.unheeded_clock {
            self.go_real(why)?;
        }
        // A run that stops short of its tool, as in the wrong dialect, shows only some imports.
        let is_whole = played.settled.record.has_effect();
        self.may_fork = forks.is_some() && !is_whole;
        if let Some(forks) = forks.filter(|_| is_whole) {
            self.try_forking(forks, case, &played)?;
        }
        Ok(played)
    }

    /// A subject that ended with no effect may have been waiting for something that the virtual
    /// clock cannot see. Gives the control in real time, if it goes better so.
    pub fn retry_in_real_time(
        &mut self,
        case: &Case,
        played: &Played,
    ) -> Result<Option<Played>, InputError> {
        let record = &played.settled.record;
        if record.has_effect() {
            return Ok(None);
        }
        self.supervisor.stop_forking();
        self.may_fork = false;
        let has_ended = record.has(|what| matches!(what, What::Ended(Ending::Exited(_))));
        if !has_ended || !std::mem::take(&mut self.supervisor.starter.has_virtual_clock) {
            return Ok(None);
        }
        let real = self.supervisor.play(case)?;
        if real.settled.record.has_effect() {
            self.go_real("the subject runs its tool only in real time")?;
            return Ok(Some(real));
        }
        self.supervisor.stop_forking();
        self.supervisor.starter.has_virtual_clock = true;
        Ok(None)
    }

    fn go_real(&mut self, why: &str) -> Result<(), InputError> {
        if let Some(demand) = &self.demand {
            return Err(InputError::new(format!("{demand}, but {why}")));
        }
        (self.tell)(&format!("clock: real, as {why}"));
        self.supervisor.stop_forking();
        self.supervisor.starter.has_virtual_clock = false;
        Ok(())
    }

    fn go_cold(&mut self, why: &str) {
        (self.tell)(&format!("start: cold, as {why}"));
        self.supervisor.stop_forking();
    }

    /// Beside a control, a second run of it learns what the subject imports.
    fn play_and_learn(&mut self, case: &Case) -> Result<(Played, Option<Forks>), InputError> {
        let Supervisor { launch, starter, .. } = &*self.supervisor;
        let forks = match (launch.start, Forks::new(launch, &starter.machines)) {
            (Some(Start::Cold), _) | (None, Err(_)) => None,
            (_, Ok(forks)) => Some(forks),
            (Some(Start::Fork), Err(why)) => {
                self.go_cold(&why);
                None
            }
        };
        let supervisor = &*self.supervisor;
        let learn = |forks: &Forks| supervisor.play_cold(&forks.learning_command(), case);
        let played = std::thread::scope(|scope| {
            // What it shows of the subject is not used, so neither is its error.
            scope.spawn(|| forks.as_ref().map(learn));
            supervisor.play(&case.clone().cold())
        });
        // A subject with a worker loop of its own needs no zygote.
        Ok((played?, forks.filter(|_| !supervisor.starter.has_met_worker_loop())))
    }

    fn begin_forking(&self, forks: Forks) -> Result<(), String> {
        let cut_short =
            forks.lesson().ok_or("the run that was to show its imports did not end by itself")?;
        if let Some(why) = cut_short {
            (self.tell)(&format!("start: each fork does some imports itself, as {why}"));
        }
        let Supervisor { starter, runtime, jobs, .. } = &*self.supervisor;
        runtime.block_on(starter.begin_forking(forks, *jobs))
    }

    fn try_forking(&mut self, forks: Forks, case: &Case, cold: &Played) -> Result<(), InputError> {
        let objection = match self.begin_forking(forks) {
            Ok(()) => self.why_not_fork(case, cold)?,
            Err(why) => Some(why),
        };
        objection.iter().for_each(|why| self.go_cold(why));
        Ok(())
    }

    fn why_not_fork(&self, case: &Case, cold: &Played) -> Result<Option<String>, InputError> {
        let Supervisor { starter, runtime, .. } = &*self.supervisor;
        if let Err(why) = runtime.block_on(starter.await_a_zygote()) {
            return Ok(Some(why));
        }
        let of = |played: &Played| Likeness::of(&played.settled.record);
        let play = |case: &Case| self.supervisor.play(case).map(|played| of(&played));
        let mut forked = vec![play(case)?, play(case)?];
        if of(cold).is_like(&forked) {
            return Ok(None);
        }
        // Only the time of day may have differed. A cold start between two forks settles that.
        let between = play(&case.clone().cold())?;
        forked.push(play(case)?);
        let why = "its control goes otherwise when it is forked";
        Ok((!between.is_like(&forked)).then(|| why.into()))
    }
}
