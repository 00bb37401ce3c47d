//! The processes of one case. Each start of the subject is a life, and only a durable one has several.

mod life;
mod restarts;
mod services;
mod signals;
mod watch;

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use failshut_kernel::history::{Ending, Exit, LifeEvent, What};
use failshut_kernel::ids::{Node, Scope};
use failshut_kernel::input::InputError;
use life::Life;
use tokio::sync::SemaphorePermit;

use super::profile::Profile;
use crate::config::Placeholders;
use crate::observers::acts;
use crate::peers::person;
use crate::subject::Host;
use crate::subject::console::{Console, Input};
use crate::world::{Intent, StopReason, World};

const LONGER_THAN_A_LEASE: Duration = Duration::from_hours(24);
/// A seed may kill every life, or bring a twin at every site. So the faults stop after this many.
const DISRUPTED_LIVES_MAX: usize = 5;
const LOST: &str = "the process that watched the subject was killed";
/// For the last of a life's output to be read, where that decides something.
const OUTPUT_SETTLES: Duration = Duration::from_millis(10);

/// What a case holds while it runs.
pub struct Lease<'r> {
    pub host: Host,
    pub core: Option<SemaphorePermit<'r>>,
    pub profile: &'r Profile,
    pub stop: &'r AtomicBool,
}

pub struct Supervisor<'a, 'r> {
    world: &'a World<'a>,
    lease: &'a mut Lease<'r>,
    values: Placeholders,
    running: Vec<Life<'a>>,
    count: usize,
    endings: Endings,
    /// It keeps the time for as long as it is there.
    time: Option<Box<dyn Send>>,
    ending: Option<Ending>,
    stderr: String,
}

/// How the lives since the last restart have ended.
#[derive(Default)]
struct Endings {
    was_disrupted: bool,
    has_failed: bool,
}

impl<'a, 'r> Supervisor<'a, 'r> {
    pub fn new(world: &'a World<'a>, lease: &'a mut Lease<'r>, values: Placeholders) -> Self {
        let (running, count, endings, time, ending, stderr) = Default::default();
        Self { world, lease, values, running, count, endings, time, ending, stderr }
    }

    async fn begin(&mut self) -> Result<(), InputError> {
        if self.count >= DISRUPTED_LIVES_MAX {
            self.world.recorder().stage.heal();
        }
        self.lease.host.prepare().await;
        self.count += 1;
        self.note_start();
        let cannot = |error| InputError::new(format!("cannot start the subject: {error}"));
        let client = self.new_client().map_err(cannot)?;
        let World { machine, config, .. } = self.world;
        for (name, template) in &config.files {
            let (path, text) = (self.values.tmp().join(name), self.values.fill(template));
            machine.write_file(&path, &text).map_err(cannot)?;
        }
        let mut watch = self.world.learned.watch(&self.world.scenario.name);
        watch.tells_stacks = self.world.activity().is_confirming;
        let console = self.new_console().map_err(cannot)?;
        let starting =
            self.lease.host.start(config, &self.values, self.count, &watch, console.as_ref());
        let process = starting.await.map_err(cannot)?;
        let person =
            console.map(|console| person::attend(self.world, console, &process, acts::take_in));
        self.running.push(Life { person, ..Life::new(self.count, process, client) });
        self.keep_time()
    }

    fn new_console(&self) -> std::io::Result<Option<Console>> {
        let World { machine, config, learned, .. } = self.world;
        let input = if config.service.is_some() { Input::Unused } else { learned.input };
        Console::open(&**machine, input, &self.values.scratch, self.count)
    }

    fn note_start(&self) {
        let (mut activity, is_alone) = (self.world.activity(), self.running.is_empty());
        activity.life_began = (self.world.clock.read(), activity.requests);
        (activity.last_request, activity.has_input_ended) = (None, false);
        if is_alone {
            (activity.file_changes, activity.is_disk_full) = (0, false);
        }
        if self.world.config.is_durable {
            let event = if is_alone { LifeEvent::Begins } else { LifeEvent::BeginsAsTwin };
            self.world.recorder().note_life(self.count, event);
        }
    }

    /// A frozen life is no reason for the clock to wait.
    fn keep_time(&mut self) -> Result<(), InputError> {
        self.time = None;
        let moving = self.running.iter().filter(|life| !life.is_frozen);
        let time =
            self.world.clock.clone().keep_time(moving.map(|life| life.process.family()).collect());
        let cannot =
            |error| InputError::new(format!("cannot start a thread: {error}; try fewer jobs"));
        self.time = Some(time.map_err(cannot)?);
        Ok(())
    }

    async fn until_over(&mut self) -> Result<Ending, InputError> {
        let cut_off = self.watch().await;
        self.time = None;
        Ok(cut_off?.or(self.ending.take()).expect("a life has ended"))
    }

    async fn finish_those_over(&mut self) -> Result<(), InputError> {
        let over: Vec<Life> = self.running.extract_if(.., |life| life.is_over()).collect();
        if !over.is_empty() && !self.running.is_empty() {
            self.keep_time()?;
        }
        for life in over {
            self.finish_life(life).await?;
        }
        Ok(())
    }

    async fn finish_life(&mut self, mut life: Life<'_>) -> Result<(), InputError> {
        self.endings.was_disrupted |= life.is_disrupted;
        self.endings.has_failed |= life.how_it_ended().is_some_and(|exit| exit.has_failed());
        self.ending =
            Some(life.how_it_ended().map_or(Ending::CutShort(LOST.into()), Ending::Exited));
        let is_kept = life.process.is_idle();
        if !is_kept {
            life.process.end().await;
        }
        self.dismiss_client(&mut life).await?;
        if self.world.config.is_durable {
            self.note_end(&mut life).await;
        } else {
            self.stderr = life.process.take_stderr();
        }
        self.lease.host.waiting.extend(is_kept.then_some(life.process));
        Ok(())
    }

    async fn note_end(&mut self, life: &mut Life<'_>) {
        let (exit, activity) = (life.how_it_ended(), *self.world.activity());
        let exit = exit.unwrap_or(Exit::Reported(LOST.into()));
        let is_silent = activity.requests == activity.life_began.1;
        let has_not_booted =
            life.number > 1 && is_silent && exit.has_failed() && !life.is_disrupted;
        if has_not_booted {
            tokio::time::sleep(OUTPUT_SETTLES).await;
        }
        self.stderr = life.process.take_stderr();
        let reason = has_not_booted.then(|| StopReason::new(exit.clone(), &self.stderr));
        if life.number > 1 {
            let usual = &self.lease.profile.usual_stop_reasons;
            let meant = &self.world.config.stops_with;
            let if_it_is = |intent| reason.clone().filter(|it| it.intent(usual, meant) == intent);
            self.world.seen().unclear_stop = if_it_is(Intent::Unclear);
            let error = if_it_is(Intent::Failure).map(|it| it.told());
            let boot = What::Booted { node: Node::Agent, error };
            self.world.recorder().stage.note(Scope::Process, boot);
        }
        self.world.recorder().note_life(life.number, LifeEvent::Ends(exit));
        self.world.seen().stop_reasons.extend(reason);
    }

    /// Ends the lives that a limit has cut off.
    async fn end_those_running(&mut self) {
        self.clear(|_| true).await;
        for mut life in std::mem::take(&mut self.running) {
            let is_kept = life.process.is_idle();
            if !is_kept {
                life.process.end().await;
            }
            self.stderr = life.process.take_stderr();
            self.lease.host.waiting.extend(is_kept.then_some(life.process));
        }
    }

    /// Gives the end of the last life's standard error. The servers must go on meanwhile.
    pub async fn finish(mut self) -> String {
        self.end_those_running().await;
        match self.world.activity().has_input_ended {
            true => without_end_of_input(&self.stderr).into(),
            false => self.stderr,
        }
    }
}

/// Python's complaint that its input was closed is failshut's doing, and would look like the bug.
fn without_end_of_input(stderr: &str) -> &str {
    let is_complaint = stderr.lines().next_back().is_some_and(|it| it.starts_with("EOFError"));
    let parts = stderr.rsplit_once("Traceback (most recent call last):").filter(|_| is_complaint);
    parts.map_or(stderr, |(before, _)| before)
}
