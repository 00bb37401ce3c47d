//! Runs one case: opens its servers, starts the subject, and hands back what the witness saw.

use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use failshut_kernel::calls::{Settled, Witness};
use failshut_kernel::capabilities::Capabilities;
use failshut_kernel::fault::{Action, FaultKind, SiteKind, Wire};
use failshut_kernel::history::{Ending, Record};
use failshut_kernel::input::InputError;
use failshut_kernel::part::Part;
use failshut_kernel::scenario::Use;
use failshut_kernel::search::{Abandon, Backend};
use failshut_kernel::stage::{Case, Stage};
use failshut_kernel::text::excerpt;
use futures_util::future::{Either, select};
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;

use crate::environment;
use crate::launch::Launch;
use crate::process::Process;
use crate::servers::Servers;
use crate::watch::Watch;
use crate::world::{Traits, World};

/// How long the servers have for what the subject sent before it ended.
const DRAINING: Duration = Duration::from_secs(10);
/// A worker loop lives on, and may have left a connection open.
const DRAINING_FOR_WORKER: Duration = Duration::from_millis(500);

pub static CAPABILITIES: Capabilities = Capabilities {
    plays,
    features: &[],
    sees: &[],
    is_repeatable: false,
    is_cheap: false,
    runs_a_command: true,
};

fn plays(kind: &FaultKind, site: SiteKind) -> bool {
    match (site, &kind.action) {
        // The gate has no node to cut off or kill, and no client could tell a forged allow.
        (SiteKind::Wire, Action::Wire(Wire::Partition | Wire::GateCrash | Wire::LostAnswer)) => {
            false
        }
        (SiteKind::Wire, _) => kind.family != "forgery",
        // The request has arrived, so only faults that come after the act are true to life.
        (SiteKind::Tool, Action::Throw { panics: false, after: true } | Action::Silent) => true,
        (SiteKind::Model, Action::BrokenArguments | Action::OmitArgument) => true,
        (SiteKind::Approver, Action::Answer(_)) => true,
        (SiteKind::Point, Action::Throw { panics: false, after: false }) => true,
        _ => false,
    }
}

pub struct Supervisor {
    pub(crate) launch: Launch,
    /// Whether its controls showed the subject to report receipts, to which it is then held.
    pub(crate) has_receipts: bool,
    secrets: Vec<String>,
    cores: Semaphore,
    /// Worker loops that have finished a case, and wait for the next.
    idle: Mutex<Vec<Process>>,
    stop: Arc<AtomicBool>,
    runtime: Runtime,
}

/// One case, as it went.
#[derive(Clone)]
pub(crate) struct Played {
    pub settled: Settled,
    pub traits: Traits,
}

fn cannot(what: &str) -> impl Fn(std::io::Error) -> InputError {
    move |error| InputError::new(format!("cannot {what}: {error}"))
}

impl Supervisor {
    /// The program must call [`keep_if_asked`](crate::keep_if_asked) as it starts.
    pub fn new(launch: Launch, jobs: usize, stop: Arc<AtomicBool>) -> Result<Self, InputError> {
        if launch.command.is_empty() {
            return Err(InputError::new(
                "no command to test: put it after `--`, as in `failshut run -- python agent.py`",
            ));
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(Self {
            secrets: environment::secrets(&launch).into_iter().map(|(_, value)| value).collect(),
            launch,
            has_receipts: false,
            cores: Semaphore::new(jobs),
            idle: Mutex::default(),
            stop,
            runtime: runtime.map_err(cannot("start the servers"))?,
        })
    }

    pub(crate) fn play(&self, case: &Case) -> Result<Played, InputError> {
        let core = self.runtime.block_on(self.cores.acquire()).ok();
        let world = World::new(&case.scenario, self.witness(case), &self.launch, &self.secrets);
        let (ending, stderr) = self.runtime.block_on(self.supervise(&world, core))?;
        let stderr = world.redacted(&stderr);
        let state = world.into_state();
        match state.error {
            Some(error) => Err(InputError::new(excerpt(&error, 1000))),
            None => {
                Ok(Played { settled: state.witness.finish(ending, stderr), traits: state.traits })
            }
        }
    }

    fn witness(&self, case: &Case) -> Witness {
        let takes_calls = case.scenario.uses.contains(&Use::Calls);
        let parts =
            [self.has_receipts.then_some(Part::Receipts), takes_calls.then_some(Part::Authority)];
        let parts: Vec<Part> = parts.into_iter().flatten().collect();
        let began = Instant::now();
        Witness::new(Stage::new(case, &parts, &CAPABILITIES, Box::new(move || began.elapsed())))
    }

    /// How the case ended, and the end of the subject's standard error.
    async fn supervise(
        &self,
        world: &World<'_>,
        core: Option<SemaphorePermit<'_>>,
    ) -> Result<(Ending, String), InputError> {
        let scratch = tempfile::tempdir().map_err(cannot("make a scratch folder"))?;
        let servers = Servers::open(world.witness().is_gate_closed())
            .map_err(cannot("listen on loopback"))?;
        let variables = environment::variables(&self.launch, servers.ports, scratch.path());
        let mut process = self.start(&variables).await?;

        let (closing, residents) = (watch::Sender::new(false), process.residents.clone());
        let on_request = || residents.note();
        let mut serving = pin!(servers.serve(world, closing.subscribe(), &on_request));
        let watch =
            Watch { world, process: &mut process, stop: &self.stop, core, began: Instant::now() };
        let mut ending = match select(pin!(watch.until_over()), &mut serving).await {
            Either::Left((ending, _)) => ending?,
            Either::Right(_) => unreachable!("the servers go on until they are closed"),
        };

        let is_kept = process.is_idle() && matches!(ending, Ending::Exited(_));
        if !is_kept {
            process.end().await;
        }
        closing.send_replace(true);
        let drained = timeout(if is_kept { DRAINING_FOR_WORKER } else { DRAINING }, serving).await;
        if drained.is_err() && !is_kept {
            ending = Ending::CutShort("something still held a connection to the world".into());
        }
        let stderr = process.take_stderr();
        self.idle.lock().extend(is_kept.then_some(process));
        Ok((ending, stderr))
    }

    /// Hands the case to an idle worker loop, or else starts the command.
    async fn start(&self, variables: &[(String, String)]) -> Result<Process, InputError> {
        loop {
            let Some(mut worker) = self.idle.lock().pop() else { break };
            if worker.hand_over(variables).await.is_ok() {
                return Ok(worker);
            }
            worker.end().await;
        }
        Process::start(&self.launch.command, variables)
            .map_err(cannot("start a keeper for the subject"))
    }
}

/// No worker loop outlives the run.
impl Drop for Supervisor {
    fn drop(&mut self) {
        let workers = self.idle.get_mut().iter_mut().map(Process::end);
        self.runtime.block_on(futures_util::future::join_all(workers));
    }
}

impl Backend for Supervisor {
    fn engine(&self) -> &'static str {
        "live"
    }

    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    /// The program and the files that it is given. Other arguments may be secret.
    fn subject(&self) -> String {
        let words = self.launch.command.iter().map(Path::new).enumerate();
        let named = words.filter(|(index, word)| *index == 0 || word.is_file());
        let names: Vec<_> =
            named.filter_map(|(_, word)| Some(word.file_name()?.to_string_lossy())).collect();
        names.join(" ")
    }

    /// The variables' values are left out, as a path or a key may rightly differ between machines.
    fn arguments(&self) -> String {
        let Launch { command, env, tool, timeout, routes } = &self.launch;
        let mut names: Vec<_> = env.iter().map(|(name, _)| name).collect();
        names.sort_unstable();
        format!("{:?}", (&command[1..], names, tool, crate::watch::limit(*timeout), routes))
    }

    fn run(&self, case: &Case, _: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        Ok(self.play(case)?.settled.record)
    }
}
