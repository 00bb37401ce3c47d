//! The processes of one case. Each start of the subject is a life, and only a durable one has several.

mod life;
mod orders;
mod restarts;
mod services;
mod watch;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use failshut_kernel::history::{Ending, Exit, LifeEvent, What};
use failshut_kernel::input::InputError;
use life::Life;
use tokio::sync::SemaphorePermit;

use super::profile::Profile;
use crate::clock::SharedClock;
use crate::config::Placeholders;
use crate::subject::process::{BaseProcesses, Process};
use crate::subject::{Host, NextProcess, Pool};
use crate::world::{StopReason, World};
use failshut_kernel::fault::Capabilities;
use failshut_kernel::ids::{Node, Scope};
use failshut_kernel::stage::Case;

const LONGER_THAN_A_LEASE: Duration = Duration::from_hours(24);
/// A seed may kill every life, or bring a twin at every site. So the faults stop after this many.
const DISRUPTED_LIVES_MAX: usize = 5;
const LOST: &str = "the process that watched the subject was killed";
/// For the last of a life's output to be read, where that decides something.
const OUTPUT_SETTLES: Duration = Duration::from_millis(10);

/// What the lives of a case are started with.
pub struct Context<'a, 'c> {
    pub pool: &'a Pool,
    pub stop: &'a AtomicBool,
    pub profile: &'a Profile,
    pub capabilities: &'static Capabilities,
    pub case: &'a Case,
    pub host: Host,
    pub core: Option<SemaphorePermit<'c>>,
}

pub struct Lives<'a, 'c> {
    world: &'a World<'a>,
    context: Context<'a, 'c>,
    values: Placeholders,
    /// The clock of the first life, which all share.
    shared_clock: Option<SharedClock>,
    /// Those of the latest life.
    base_processes: Rc<RefCell<Option<Arc<BaseProcesses>>>>,
    /// Where the next lives can begin at once.
    ready_processes: Vec<NextProcess>,
    running: Vec<Life<'a>>,
    count: usize,
    endings: Endings,
    /// It keeps the time for as long as it is there.
    time: Option<Box<dyn Send>>,
    ending: Option<Ending>,
    stderr: String,
}

/// What the lives of a case leave behind.
pub struct Leftovers<'a> {
    pub host: Host,
    /// The worker loops and zygotes that can take another case.
    pub waiting: Vec<Process>,
    /// The end of the last life's standard error.
    pub stderr: String,
    pub core: Option<SemaphorePermit<'a>>,
}

/// How the lives since the last restart have ended.
#[derive(Default)]
struct Endings {
    was_disrupted: bool,
    has_failed: bool,
}

impl<'a, 'c> Lives<'a, 'c> {
    pub fn new(
        world: &'a World<'a>,
        context: Context<'a, 'c>,
        first: NextProcess,
        values: Placeholders,
    ) -> Self {
        Self {
            world,
            context,
            values,
            shared_clock: first.shared_clock().cloned(),
            base_processes: Rc::default(),
            ready_processes: vec![first],
            running: Vec::new(),
            count: 0,
            endings: Endings::default(),
            time: None,
            ending: None,
            stderr: String::new(),
        }
    }

    /// What the servers call before they look at a request.
    pub fn on_request(&self) -> impl Fn() + use<> {
        let base_processes = self.base_processes.clone();
        move || base_processes.borrow().iter().for_each(|processes| processes.note())
    }

    async fn begin(&mut self) -> Result<(), InputError> {
        if self.count >= DISRUPTED_LIVES_MAX {
            self.world.recorder().stage.heal();
        }
        let next = self.next_process().await;
        self.count += 1;
        let mut more = Vec::from_iter(self.shared_clock.as_ref().map(SharedClock::variable));
        more.extend(self.context.pool.preload(&self.context.host));
        more.push(("FAILSHUT_LIFE".into(), self.count.to_string()));
        self.note_start();
        let cannot = |error| InputError::new(format!("cannot start the subject: {error}"));
        let client = self.new_client().map_err(cannot)?;
        let World { machine, config, .. } = self.world;
        for (name, template) in &config.files {
            machine
                .write_file(&self.values.tmp().join(name), &self.values.fill(template))
                .map_err(cannot)?;
        }
        let process = next.start(&**machine, config, &self.values, more).await.map_err(cannot)?;
        self.base_processes.replace(Some(process.base_processes.clone()));
        self.running.push(Life::new(self.count, process, client));
        self.keep_time()
    }

    async fn next_process(&mut self) -> NextProcess {
        let Context { pool, host, case, .. } = &mut self.context;
        let warm = match self.ready_processes.pop() {
            None if !case.starts_cold => pool.zygote_on(host).await,
            ready => ready,
        };
        warm.unwrap_or_else(|| {
            NextProcess::Cold(self.world.config.command.clone(), self.shared_clock.clone())
        })
    }

    fn note_start(&self) {
        let (mut activity, is_alone) = (self.world.activity(), self.running.is_empty());
        activity.life_began = (self.world.clock.read(), activity.requests);
        activity.last_request = None;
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
        let is_kept = self.may_keep(&life.process);
        if !is_kept {
            life.process.end().await;
        }
        self.dismiss_client(&mut life).await?;
        if self.world.config.is_durable {
            self.note_end(&mut life).await;
        } else {
            self.stderr = life.process.take_stderr();
        }
        self.ready_processes.extend(is_kept.then(|| NextProcess::Waiting(life.process.into())));
        Ok(())
    }

    /// A worker loop may remember a cancel, or an earlier life.
    fn may_keep(&self, process: &Process) -> bool {
        let is_fresh = !self.world.config.is_durable && !self.world.activity().was_cancelled;
        process.is_idle() && (process.is_zygote || is_fresh)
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
            let usual = &self.context.profile.usual_stop_reasons;
            let unusual =
                reason.as_ref().filter(|reason| !usual.iter().any(|it| it.is_like(reason)));
            let boot = What::Booted { node: Node::Agent, error: unusual.map(StopReason::told) };
            self.world.recorder().stage.note(Scope::Process, boot);
        }
        self.world.recorder().note_life(life.number, LifeEvent::Ends(exit));
        self.world.seen().stop_reasons.extend(reason);
    }

    /// Ends the lives that a limit has cut off.
    async fn end_those_running(&mut self) {
        self.clear(|_| true).await;
        for mut life in std::mem::take(&mut self.running) {
            let is_kept = life.process.is_zygote && life.process.is_idle();
            if !is_kept {
                life.process.end().await;
            }
            self.stderr = life.process.take_stderr();
            self.ready_processes.extend(is_kept.then(|| NextProcess::Waiting(life.process.into())));
        }
    }

    /// The servers must go on meanwhile.
    pub async fn finish(mut self) -> Leftovers<'c> {
        self.end_those_running().await;
        let waiting = self.ready_processes.into_iter().filter_map(|next| match next {
            NextProcess::Waiting(process) => Some(*process),
            NextProcess::Cold(..) => None,
        });
        let Context { host, core, .. } = self.context;
        Leftovers { host, waiting: waiting.collect(), stderr: self.stderr, core }
    }
}
