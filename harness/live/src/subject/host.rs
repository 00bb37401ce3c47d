//! A machine that has one case at a time, with the processes that wait there for the next.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use failshut_kernel::fault::ClockKind;

use super::console::{self, Console};
use super::forks::{Forks, Zygote};
use super::machine::{Carry, Machine};
use super::process::{PRELOAD, Process};
use super::watchers::Watch;
use crate::clock::{CaseClock, Preload, RealClock, SharedClock};
use crate::config::{Config, Placeholders, environment};

/// How a subject is started.
#[derive(Clone, Default)]
pub struct StartMode {
    pub clock: ClockKind,
    /// Without it, each start is cold.
    pub forks: Option<Arc<Forks>>,
}

pub struct Host {
    pub machine: Arc<dyn Machine>,
    /// Its zygotes. The last is used first.
    pub waiting: Vec<Process>,
    pub(super) importing: Option<Zygote>,
    /// That in which its processes were started.
    pub(super) mode: StartMode,
    library: Option<Preload>,
    /// That of the case's first life, which all share.
    clock: Option<SharedClock>,
}

impl Host {
    pub(super) fn new(machine: Arc<dyn Machine>) -> Self {
        let library = Preload::load(machine.clock_folder()).ok();
        let (waiting, importing, mode, clock) = Default::default();
        Self { machine, waiting, importing, mode, library, clock }
    }

    pub fn begin_case(&mut self) -> io::Result<Arc<dyn CaseClock>> {
        let first = self.waiting.last();
        self.clock = first.map_or_else(|| self.new_clock(), |it| Ok(it.shared_clock.clone()))?;
        let Some(clock) = &self.clock else { return Ok(Arc::new(RealClock(Instant::now()))) };
        if first.is_some() {
            clock.rewind();
        }
        clock.begin_case()
    }

    /// Has a zygote wait for the next life, if the subject is forked and one can be had.
    pub async fn prepare(&mut self) {
        if !self.has_one_waiting().await
            && let Ok(Some(zygote)) = self.start_zygote()
        {
            self.waiting.extend(zygote.ready().await);
        }
    }

    /// Begins a life, in a process that waits or else in a new one.
    pub async fn start(
        &mut self,
        config: &Config,
        values: &Placeholders,
        life: usize,
        watch: &Watch,
        console: Option<&Console>,
    ) -> io::Result<Process> {
        let (mut variables, words) =
            (environment::variables(config, values), values.fill_command(&config.command));
        variables.extend(self.clock.as_ref().map(SharedClock::variable));
        variables.extend(self.preload(config, watch));
        watch.add_variables(self.machine.shared(), &mut variables);
        variables.push((
            console::VARIABLE.into(),
            console.map(Console::path).unwrap_or_default().into(),
        ));
        variables.push(("FAILSHUT_LIFE".into(), life.to_string()));
        let Some(mut process) = self.waiting.pop() else {
            let clock = self.clock.clone();
            return Process::start(&*self.machine, &words, &config.folder, &variables, clock);
        };
        let filled = config.command.iter().zip(&words).filter(|(given, filled)| given != filled);
        let filled = filled.map(|(given, it)| (given.to_string_lossy(), it.to_string_lossy()));
        let filled = serde_json::to_string(&BTreeMap::from_iter(filled))?;
        variables.push(("FAILSHUT_COMMAND".into(), filled));
        process.hand_over(&variables).await.map(|()| process)
    }

    pub async fn end_processes(&mut self) {
        let mut all = std::mem::take(&mut self.waiting);
        all.extend(self.importing.take().map(|zygote| zygote.process));
        futures_util::future::join_all(all.iter_mut().map(Process::end)).await;
    }

    /// `None` if the subject is not forked.
    pub(super) fn start_zygote(&self) -> io::Result<Option<Zygote>> {
        let start = |it: &Arc<Forks>| {
            it.start_zygote(
                &*self.machine,
                self.new_clock()?,
                self.preload(&it.config, &Watch::default()),
            )
        };
        self.mode.forks.as_ref().map(start).transpose()
    }

    pub(super) async fn await_imports(&mut self) -> Result<(), String> {
        let Some(zygote) = self.importing.take() else { return Ok(()) };
        self.waiting.push(zygote.ready().await?);
        // Nobody answers a zygote. The cold control has shown what its imports send.
        self.machine.take_blocked();
        let renewed = self.machine.renew(Carry::Everything).map(drop);
        renewed.map_err(|error| format!("what its imports wrote cannot be kept ({error})"))
    }

    /// Clears away those that have died.
    pub(super) async fn has_one_waiting(&mut self) -> bool {
        while let Some(mut dead) = self.waiting.pop_if(|it| !matches!(it.exit(), Ok(None))) {
            dead.end().await;
        }
        !self.waiting.is_empty()
    }

    /// `None` in real time.
    fn new_clock(&self) -> io::Result<Option<SharedClock>> {
        let new = || self.library.as_ref().ok_or(io::ErrorKind::OutOfMemory)?.new_clock();
        (self.mode.clock == ClockKind::Virtual).then(new).transpose()
    }

    /// On either clock, the clock's library watches a durable subject's files and Node's functions, and
    /// replaces a client's own list of authorities.
    fn preload(&self, config: &Config, watch: &Watch) -> Option<(String, String)> {
        let is_needed = config.is_durable
            || watch.needs_node_watcher()
            || self.mode.forks.as_ref().is_some_and(|it| it.need_library())
            || self.machine.shared().hosts.has_own_bundle();
        let library = self.library.as_ref().filter(|_| is_needed);
        library.map(|library| (PRELOAD.into(), library.path()))
    }
}
