//! Finds a machine and a process for each case: a waiting worker loop or zygote, or else a new one.

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use failshut_kernel::fault::ClockKind;
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::forks::{Forks, Zygote};
use super::machine::{Carry, Found, Machine, Shared};
use super::sandbox::{Machines, machines};
use crate::clock::{CaseClock, Preload, RealClock, SharedClock};
use crate::config::{Config, Placeholders, environment};
use crate::subject::process::{PRELOAD, Process};

/// How a subject is started.
#[derive(Clone)]
pub struct StartMode {
    pub clock: ClockKind,
    /// Without it, each start is cold.
    pub forks: Option<Arc<Forks>>,
}

impl Default for StartMode {
    fn default() -> Self {
        Self { clock: ClockKind::Real, forks: None }
    }
}

pub struct Pool {
    /// A durable subject's files are watched by the clock's library, on either clock.
    watches_files: bool,
    /// Those that have no case.
    hosts: Mutex<Vec<Host>>,
    open_machine: Machines,
    pub shared: Arc<Shared>,
}

/// A machine that has one case at a time, with the processes that wait there for the next.
pub struct Host {
    /// Worker loops and zygotes.
    waiting: Vec<Process>,
    importing: Option<Zygote>,
    /// What a zygote's imports wrote stays, so it is no place for a cold start.
    has_had_zygote: bool,
    /// That in which its processes were started.
    mode: Option<StartMode>,
    library: Option<Preload>,
    pub machine: Arc<dyn Machine>,
}

/// The process in which a life will run.
pub enum NextProcess {
    Waiting(Box<Process>),
    Cold(Vec<OsString>, Option<SharedClock>),
}

impl Pool {
    /// It opens the first machine, so that a system that allows no sandbox says so at once.
    pub fn new(config: &Config, runtime: tokio::runtime::Handle) -> io::Result<Self> {
        let (open_machine, shared) = machines(&config.sandbox, runtime)?;
        let hosts = vec![Host::new(open_machine()?)].into();
        Ok(Self { watches_files: config.is_durable, hosts, open_machine, shared })
    }

    /// The latest to be given back that is up to date: warm for this mode, or with none cold.
    async fn take(&self, mode: Option<&StartMode>) -> Option<Host> {
        loop {
            let host = {
                let mut all = self.hosts.lock();
                let at = all.iter().rposition(|host| host.is_warm() == mode.is_some())?;
                all.remove(at)
            };
            if !host.machine.is_outdated() && mode.is_none_or(|mode| host.is_in(mode)) {
                return Some(host);
            }
            host.close().await;
        }
    }

    pub async fn cold_host(&self, mode: &StartMode) -> io::Result<Host> {
        let mut host = match self.take(None).await {
            Some(host) => host,
            None => Host::new((self.open_machine)()?),
        };
        host.mode = Some(mode.clone());
        Ok(host)
    }

    /// `None` if nothing waits, and nothing is forked. The error says why a zygote failed.
    pub async fn warm_start(
        &self,
        mode: &StartMode,
    ) -> Result<Option<(Host, NextProcess)>, String> {
        loop {
            let mut host = match self.take(Some(mode)).await {
                Some(host) => host,
                None if mode.forks.is_some() => self.host_with_zygote(mode).await?,
                None => return Ok(None),
            };
            host.await_imports().await?;
            if let Some(process) = host.take_waiting().await {
                return Ok(Some((host, process)));
            }
        }
    }

    /// Has `count` zygotes begin their imports, and waits for one. The error says why there can be none.
    pub async fn start_zygotes(&self, mode: &StartMode, count: usize) -> Result<(), String> {
        for _ in 0..count {
            let host = self.host_with_zygote(mode).await?;
            self.hosts.lock().push(host);
        }
        if let Some((host, NextProcess::Waiting(zygote))) = self.warm_start(mode).await? {
            self.give_back(host, vec![*zygote]).await;
        }
        Ok(())
    }

    /// A zygote for a later life, on the same machine. No worker loop can take another clock.
    pub async fn zygote_on(&self, host: &mut Host) -> Option<NextProcess> {
        host.mode.as_ref()?.forks.as_ref()?;
        if let Some(process) = host.take_waiting().await {
            return Some(process);
        }
        Some(NextProcess::Waiting(self.start_zygote(host).ok()?.ready().await.ok()?.into()))
    }

    /// The variable that has a keeper preload the library, with or without a clock.
    pub fn preload(&self, host: &Host) -> Option<(String, String)> {
        let library = host.library.as_ref().filter(|_| self.watches_files);
        library.map(|library| (PRELOAD.into(), library.path()))
    }

    /// Takes a host back after its case, with the processes that can take another.
    pub async fn give_back(&self, mut host: Host, waiting: Vec<Process>) {
        let has_worker_loop = waiting.iter().any(|process| !process.is_zygote);
        host.waiting.extend(waiting);
        match host.machine.renew(Carry::Bytecode) {
            // Its current folder would still be in the layer that was thrown away.
            Ok(Found::Written) if has_worker_loop => host.end_processes().await,
            Ok(Found::Written | Found::Untouched) => {}
            Ok(Found::Strays) | Err(_) => return host.close().await,
        }
        if host.is_warm() || !host.has_had_zygote {
            self.hosts.lock().push(host);
        }
    }

    async fn host_with_zygote(&self, mode: &StartMode) -> Result<Host, String> {
        let mut host = self.cold_host(mode).await.map_err(|error| error.to_string())?;
        let zygote = self.start_zygote(&host);
        host.importing =
            Some(zygote.map_err(|error| format!("a process did not start ({error})"))?);
        host.has_had_zygote = true;
        Ok(host)
    }

    fn start_zygote(&self, host: &Host) -> io::Result<Zygote> {
        let forks = host.mode.as_ref().and_then(|mode| mode.forks.as_ref());
        let forks = forks.expect("only a host that forks is given a zygote");
        forks.start_zygote(&*host.machine, host.new_clock()?, self.preload(host))
    }

    /// Ends every process that waits.
    pub async fn close(&self) {
        let all = std::mem::take(&mut *self.hosts.lock());
        join_all(all.into_iter().map(Host::close)).await;
    }
}

impl Host {
    fn new(machine: Arc<dyn Machine>) -> Self {
        Self {
            waiting: Vec::new(),
            importing: None,
            has_had_zygote: false,
            mode: None,
            library: Preload::load(machine.clock_folder()).ok(),
            machine,
        }
    }

    /// `None` in real time.
    pub fn new_clock(&self) -> io::Result<Option<SharedClock>> {
        let new = || self.library.as_ref().ok_or(io::ErrorKind::OutOfMemory)?.new_clock();
        self.mode.iter().any(|mode| mode.clock == ClockKind::Virtual).then(new).transpose()
    }

    fn is_in(&self, mode: &StartMode) -> bool {
        let id = |mode: &StartMode| (mode.clock, mode.forks.as_ref().map(Arc::as_ptr));
        self.mode.as_ref().map(id) == Some(id(mode))
    }

    fn is_warm(&self) -> bool {
        !self.waiting.is_empty() || self.importing.is_some()
    }

    async fn await_imports(&mut self) -> Result<(), String> {
        let Some(zygote) = self.importing.take() else { return Ok(()) };
        self.waiting.push(zygote.ready().await?);
        let renewed = self.machine.renew(Carry::Everything);
        renewed
            .map(drop)
            .map_err(|error| format!("what its imports wrote cannot be kept ({error})"))
    }

    async fn take_waiting(&mut self) -> Option<NextProcess> {
        while let Some(mut process) = self.waiting.pop() {
            if matches!(process.exit(), Ok(None)) {
                return Some(NextProcess::Waiting(process.into()));
            }
            process.end().await;
        }
        None
    }

    async fn end_processes(&mut self) {
        let mut all = std::mem::take(&mut self.waiting);
        all.extend(self.importing.take().map(|zygote| zygote.process));
        join_all(all.iter_mut().map(Process::end)).await;
    }

    async fn close(mut self) {
        self.end_processes().await;
    }
}

impl NextProcess {
    pub fn shared_clock(&self) -> Option<&SharedClock> {
        match self {
            Self::Waiting(process) => process.shared_clock.as_ref(),
            Self::Cold(_, shared_clock) => shared_clock.as_ref(),
        }
    }

    pub fn start_clock(&self) -> io::Result<Arc<dyn CaseClock>> {
        let Some(shared_clock) = self.shared_clock() else {
            return Ok(Arc::new(RealClock(Instant::now())));
        };
        if matches!(self, Self::Waiting(process) if process.is_zygote) {
            shared_clock.rewind();
        }
        shared_clock.begin_case()
    }

    pub async fn start(
        self,
        machine: &dyn Machine,
        config: &Config,
        values: &Placeholders,
        more: Vec<(String, String)>,
    ) -> io::Result<Process> {
        let mut variables = [environment::variables(config, values), more].concat();
        match self {
            Self::Waiting(mut process) => {
                if process.is_zygote {
                    let words = values.fill_command(&config.command);
                    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
                    variables.push(("FAILSHUT_COMMAND".into(), serde_json::to_string(&words)?));
                }
                process.hand_over(&variables).await.map(|()| *process)
            }
            Self::Cold(command, shared_clock) => {
                let words = values.fill_command(&command);
                Process::start(machine, &words, &config.folder, &variables, shared_clock)
            }
        }
    }
}
