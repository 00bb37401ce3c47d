//! Runs one case: opens its servers, starts the subject, and hands back what the witness saw.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use failshut_kernel::calls::{Casting, FILE_SITE, Settled, Witness};
use failshut_kernel::capabilities::{Capabilities, ClockKind};
use failshut_kernel::fault::SiteKind;
use failshut_kernel::generate::Repertoire;
use failshut_kernel::history::{Ending, Record};
use failshut_kernel::input::InputError;
use failshut_kernel::part::Part;
use failshut_kernel::report::{Sandboxing, blocked_problem};
use failshut_kernel::scenario::{InPlay, Scenario, Use};
use failshut_kernel::search::{Abandon, Backend};
use failshut_kernel::stage::{Case, Stage};
use failshut_kernel::text::excerpt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::timeout;
use walkdir::WalkDir;

use crate::capabilities;
use crate::clock::{CaseClock, in_turns};
use crate::last_words::LastWords;
use crate::launch::Launch;
use crate::limits::Limits;
use crate::lives::{Company, Lives, Remains};
use crate::mcp::Listing;
use crate::notebook::Notebook;
use crate::place::Place;
use crate::servers::Servers;
use crate::service::idle;
use crate::starter::{Seat, Starter, Station};
use crate::subject::Machines;
use crate::until::until;
use crate::world::{Traits, World};

/// How long the servers have for what the subject sent before it ended.
const DRAINING: Duration = Duration::from_secs(10);
/// A worker loop lives on, and may have left a connection open.
const DRAINING_FOR_WORKER: Duration = Duration::from_millis(500);
/// Each try lets the subject come to more paths that the sandbox must adopt.
const SANDBOXES_A_CASE_MAX: usize = 200;
const BLOCKED_MAX: usize = 100;

pub struct Supervisor {
    pub launch: Launch,
    /// Whether its controls showed the subject to report receipts, to which it is then held.
    pub(crate) has_receipts: bool,
    /// How it stops by choice, when it is started again on a whole state.
    pub(crate) usual_last_words: Vec<LastWords>,
    /// What its controls showed, if conversations can be generated for it.
    pub(crate) model_for_generated: Option<(Casting, Vec<Use>)>,
    pub(crate) starter: Starter,
    pub(crate) jobs: usize,
    pub(crate) runtime: Runtime,
    pub notebook: Mutex<Notebook>,
    in_virtual_time: &'static Capabilities,
    in_real_time: &'static Capabilities,
    /// Whether a service was taken for idle after only a moment of real time.
    has_cut_a_wait: AtomicBool,
    cut_holds: Mutex<BTreeSet<String>>,
    /// What the sandbox has kept the subject from reaching.
    blocked: Mutex<BTreeSet<String>>,
    cores: Semaphore,
    stop: Arc<AtomicBool>,
}

/// One case, as it went.
#[derive(Clone)]
pub(crate) struct Played {
    pub settled: Settled,
    pub traits: Traits,
    /// Why the subject was not on the virtual clock that it was given.
    pub unheeded_clock: Option<String>,
}

fn cannot(what: &str) -> impl Fn(std::io::Error) -> InputError {
    move |error| InputError::new(format!("cannot {what}: {error}"))
}

impl Supervisor {
    /// The program must call [`help_if_asked`](crate::help_if_asked) as it starts.
    pub fn new(launch: Launch, jobs: usize, stop: Arc<AtomicBool>) -> Result<Self, InputError> {
        if launch.command.is_empty() {
            return Err(InputError::new(
                "no command to test: put it after `--`, as in `failshut run -- python agent.py`, or under `command` in failshut.toml",
            ));
        }
        if launch.is_durable && launch.service.as_ref().is_some_and(|it| !it.has_run_id()) {
            return Err(InputError::new(
                "a durable service resumes by its request's id: put {run} in the path, body or headers under [service]",
            ));
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(cannot("start the servers"))?;
        let machines = Machines::new(&launch.sandbox, runtime.handle().clone());
        let starter = machines.and_then(|machines| Starter::new(machines, launch.is_durable));
        Ok(Self {
            usual_last_words: Vec::new(),
            in_virtual_time: capabilities::of(&launch, ClockKind::Virtual),
            in_real_time: capabilities::of(&launch, ClockKind::Real),
            has_cut_a_wait: false.into(),
            launch,
            has_receipts: false,
            model_for_generated: None,
            notebook: Mutex::default(),
            cut_holds: Mutex::default(),
            cores: Semaphore::new(jobs),
            blocked: Mutex::default(),
            starter: starter.map_err(InputError::new)?,
            jobs,
            stop,
            runtime,
        })
    }

    /// Asks the MCP server that the settings name for its tools.
    pub fn list_tools_of(&self, server: &[OsString], folder: &Path) -> Result<(), InputError> {
        let listing = self.runtime.block_on(async {
            loop {
                let station =
                    self.starter.empty_station().await.map_err(|error| error.to_string())?;
                let machine = station.machine.clone();
                let listing = Listing::read_on(&machine, server, folder).await;
                self.blocked.lock().extend(machine.take_blocked());
                self.starter.give_back(station, Vec::new()).await;
                if !machine.has_failed_a_write() {
                    return listing;
                }
            }
        });
        self.notebook.lock().add_listing(None, listing.map_err(|why| self.with_blocked(why))?);
        Ok(())
    }

    /// What was blocked may be the cause of an error.
    fn with_blocked(&self, why: impl std::fmt::Display) -> InputError {
        let blocked = blocked_problem(&self.blocked()).map(|it| format!("\nPerhaps because {it}"));
        let why = why.to_string();
        InputError::new(format!(
            "{}{}",
            why.trim_start_matches("error: "),
            blocked.unwrap_or_default()
        ))
    }

    pub fn is_forking(&self) -> bool {
        self.starter.is_forking()
    }

    /// Why the forks so far are not to be trusted, if one has said so.
    pub fn complaint_of_forks(&self) -> Option<String> {
        self.starter.complaint_of_forks()
    }

    /// What the cases so far could not show.
    pub fn warnings(&self) -> Vec<String> {
        let of_tools = self.notebook.lock().warnings(&self.launch);
        let of_idling = self.has_cut_a_wait.load(Relaxed).then(idle::warning);
        self.warning_of_cut_holds().into_iter().chain(of_idling).chain(of_tools).collect()
    }

    fn warning_of_cut_holds(&self) -> Option<String> {
        let faults = self.cut_holds.lock().iter().cloned().collect::<Vec<_>>().join(", ");
        (!faults.is_empty()).then(|| {
            format!(
                "The clock ran at its real pace, so these were soon ended by a reset, and a missing \
                 time limit would not show: {faults}. A scenario that names them waits for --timeout."
            )
        })
    }

    /// How cases are started, as a report has it.
    pub fn start(&self) -> &'static str {
        if self.is_forking() { "fork" } else { "cold" }
    }

    /// From here on, each case is started cold.
    pub fn stop_forking(&self) {
        self.runtime.block_on(self.starter.dismiss_all());
    }

    pub(crate) fn play(&self, case: &Case) -> Result<Played, InputError> {
        self.play_as(&self.launch.command, case, !case.starts_cold)
    }

    /// With another command in place of the subject's.
    pub(crate) fn play_cold(
        &self,
        command: &[OsString],
        case: &Case,
    ) -> Result<Played, InputError> {
        self.play_as(command, case, false)
    }

    /// A case whose sandbox refused a write that it should have taken is played again in a better one.
    fn play_as(
        &self,
        command: &[OsString],
        case: &Case,
        may_be_warm: bool,
    ) -> Result<Played, InputError> {
        for _ in 0..SANDBOXES_A_CASE_MAX {
            let core = self.runtime.block_on(self.cores.acquire()).ok();
            let (station, seat) = self.runtime.block_on(self.seat(command, may_be_warm))?;
            let machine = station.machine.clone();
            let played = self.play_in(station, seat, case, core);
            if !machine.has_failed_a_write() {
                return played.map_err(|error| self.with_blocked(error));
            }
        }
        Err(InputError::new(
            "the subject writes too many files of other users or groups for the sandbox to follow: make \
             them your own, or name their folder under `keep` in [sandbox]",
        ))
    }

    async fn seat(
        &self,
        command: &[OsString],
        may_be_warm: bool,
    ) -> Result<(Station, Seat), InputError> {
        if may_be_warm && let Ok(Some(warm)) = self.starter.warm_seat().await {
            return Ok(warm);
        }
        self.starter.cold_seat(command.into()).await.map_err(cannot("prepare a start"))
    }

    fn play_in(
        &self,
        mut station: Station,
        seat: Seat,
        case: &Case,
        core: Option<SemaphorePermit>,
    ) -> Result<Played, InputError> {
        let clock = seat.start_clock().map_err(cannot("start a virtual clock"))?;
        let witness = self.witness(case, clock.clone());
        let (Self { launch, notebook, .. }, machine) = (self, station.machine.clone());
        let world = World::new(
            &case.scenario,
            witness,
            launch,
            notebook,
            machine,
            clock.clone(),
            self.limits(),
        );
        let supervising = in_turns(&*clock, self.supervise(&world, &mut station, seat, case, core));
        let (ending, Remains { waiting, stderr, core }) = self.runtime.block_on(supervising)?;
        let blocked = world.machine.take_blocked();
        self.blocked.lock().extend(blocked.iter().cloned());
        self.runtime.block_on(self.starter.give_back(station, waiting));
        // The next case would start a zygote of its own, if it had the core before this one's is free.
        drop(core);
        let (ending, state) = (ending?, world.into_state());
        if let Some(error) = state.error {
            return Err(InputError::new(excerpt(&error, 1000)));
        }
        self.cut_holds.lock().extend(state.cut_holds);
        self.has_cut_a_wait.fetch_or(state.has_cut_a_wait, Relaxed);
        let mut settled = state.witness.finish(ending, stderr);
        settled.record.skipped = clock.read().skipped;
        settled.record.was_blocked = !blocked.is_empty();
        let unheeded_clock = clock.why_unheeded().filter(|_| state.activity.requests > 0);
        Ok(Played { settled, traits: state.traits, unheeded_clock })
    }

    fn limits(&self) -> Limits {
        Limits::on_quiet(self.launch.timeout, self.clock())
    }

    fn witness(&self, case: &Case, clock: Arc<dyn CaseClock>) -> Witness {
        let takes_calls = case.scenario.uses.contains(&Use::Calls);
        let parts =
            [self.has_receipts.then_some(Part::Receipts), takes_calls.then_some(Part::Authority)];
        let parts: Vec<Part> = parts.into_iter().flatten().chain([Part::Loop]).collect();
        Witness::new(Stage::new(
            case,
            &parts,
            self.capabilities(),
            Box::new(move || clock.read().own),
        ))
    }

    /// How the case ended, and what it has left.
    async fn supervise<'c>(
        &self,
        world: &World<'_>,
        station: &mut Station,
        seat: Seat,
        case: &Case,
        core: Option<SemaphorePermit<'c>>,
    ) -> Result<(Result<Ending, InputError>, Remains<'c>), InputError> {
        let servers = Servers::open(&world.machine, world.witness().is_gate_closed())
            .map_err(cannot("listen on loopback"))?;
        world.clock.note_ports(servers.ports.all());
        let (place, _scratch) = Place::new(&world.machine, servers.ports, self.watches_files(case))
            .map_err(cannot("make a scratch folder"))?;
        // The run that learns the imports is not the subject as it is.
        let may_be_kept =
            !matches!(&seat, Seat::Cold(command, _) if *command != self.launch.command);
        let Self { starter, stop, usual_last_words, .. } = self;
        let company = Company { starter, station, stop, usual_last_words };
        let mut lives = Lives::new(world, company, seat, place.clone(), case.starts_cold).on(core);

        let (closing, on_request) = (watch::Sender::new(false), lives.on_request());
        let mut serving = pin!(servers.serve(world, closing.subscribe(), &on_request));
        let playing = async {
            let bystander = |plan| {
                self.witness(
                    &Case::planned(&case.scenario.all_allowed().into(), plan),
                    world.clock.clone(),
                )
            };
            (lives.play(bystander).await, lives.finish().await)
        };
        let played = until(&mut serving, playing).await;
        let (ending, Remains { mut waiting, stderr, core }) =
            played.expect("the servers go on until they are closed");
        if !may_be_kept || ending.is_err() {
            join_all(waiting.drain(..).map(|mut process| async move { process.end().await })).await;
        }

        closing.send_replace(true);
        world.close_orders();
        let lives_on = waiting.iter().any(|process| !process.is_zygote);
        let core = core.filter(|_| !lives_on);
        let drained = timeout(if lives_on { DRAINING_FOR_WORKER } else { DRAINING }, serving).await;
        if place.watches_files {
            world.lock().traits.left_files = files_in(&world.machine.reach(&place.state()));
        }
        let held = Ending::CutShort("something still held a connection to the world".into());
        let ending = if drained.is_err() && !lives_on { Ok(held) } else { ending };
        Ok((ending, Remains { waiting, stderr, core }))
    }

    pub(crate) fn watches_files(&self, case: &Case) -> bool {
        let can_hit = |it: &InPlay| {
            it.can_hit(FILE_SITE, SiteKind::FileWrite)
                && self.capabilities().can_play(&it.kind, SiteKind::FileWrite)
        };
        case.scenario.faults.iter().any(can_hit)
    }
}

/// Each one's path from `folder`.
fn files_in(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
    entries
        .filter_map(|it| Some(it.path().strip_prefix(folder).ok()?.display().to_string()))
        .collect()
}

/// No worker loop or zygote outlives the run.
impl Drop for Supervisor {
    fn drop(&mut self) {
        self.stop_forking();
    }
}

impl Backend for Supervisor {
    fn engine(&self) -> &'static str {
        "live"
    }

    fn capabilities(&self) -> &'static Capabilities {
        match self.clock() {
            ClockKind::Virtual => self.in_virtual_time,
            ClockKind::Real => self.in_real_time,
        }
    }

    fn clock(&self) -> ClockKind {
        if self.starter.has_virtual_clock { ClockKind::Virtual } else { ClockKind::Real }
    }

    /// The program and the files that it is given. Other arguments may be secret.
    fn subject(&self) -> String {
        let words = self.launch.command.iter().map(Path::new).enumerate();
        let named =
            words.filter(|(index, word)| *index == 0 || self.launch.folder.join(word).is_file());
        let names: Vec<_> =
            named.filter_map(|(_, word)| Some(word.file_name()?.to_string_lossy())).collect();
        names.join(" ")
    }

    /// The variables' values are left out, as a path or a key may rightly differ between machines.
    fn arguments(&self) -> String {
        let Launch { command, env, tool, tools, .. } = &self.launch;
        let mut names: Vec<_> = env.iter().map(|(name, _)| name).collect();
        names.sort_unstable();
        let kind =
            (self.launch.is_durable, &self.launch.service, &self.launch.files, self.sandbox());
        format!("{:?}", (&command[1..], names, tool, self.limits().own, tools, kind))
    }

    fn sandbox(&self) -> Option<Sandboxing> {
        Some(if self.launch.sandbox.is_off { Sandboxing::Off } else { Sandboxing::On })
    }

    fn blocked(&self) -> Vec<String> {
        self.blocked.lock().iter().take(BLOCKED_MAX).cloned().collect()
    }

    fn repertoire(&self) -> Option<Repertoire> {
        self.model_for_generated.as_ref().map(|(_, uses)| Repertoire::Uses(uses.clone()))
    }

    fn fit(&self, scenario: Scenario) -> Scenario {
        self.model_for_generated
            .as_ref()
            .map(|(casting, _)| casting.cast(&scenario))
            .unwrap_or(scenario)
    }

    fn run(&self, case: &Case, _: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        Ok(self.play(case)?.settled.record)
    }
}
