//! Runs cases. Each is a function of the config, the profile and a plan.

mod other_protocols;
mod play;
mod profile;
pub mod routing;
mod servers;
mod supervisor;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering;

use failshut_kernel::attribution::{Attributed, attribute};
use failshut_kernel::fault::{Capabilities, ClockKind};
use failshut_kernel::history::{Credential, Record, What};
use failshut_kernel::input::InputError;
use failshut_kernel::judge::{Symptom, judge};
use failshut_kernel::report::blocked_problem;
use failshut_kernel::stage::Case;
use failshut_kernel::text::excerpt;
use parking_lot::Mutex;
use play::cannot;
pub use play::watches_files;
pub use profile::Profile;
use supervisor::Lease;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::clock::in_turns;
use crate::config::credentials::credentials;
use crate::config::{Config, Limits, capabilities};
use crate::subject::mcp_server::{Listing, Listings};
use crate::subject::{Pool, StartMode};
use crate::world::{Notes, Observations, World};

/// Each try lets the subject come to more paths that the sandbox must adopt.
const SANDBOXES_A_CASE_MAX: usize = 200;
const BLOCKED_MAX: usize = 100;

/// What the cases of one run are played with.
pub struct Runner {
    pub config: Config,
    /// Those of all the cases so far. No case reads them.
    pub notes: Mutex<Notes>,
    pub(crate) pool: Pool,
    listings: Listings,
    credentials: Vec<Credential>,
    /// On the virtual clock, and on the real one.
    capabilities: [&'static Capabilities; 2],
    jobs: usize,
    cores: Semaphore,
    stop: Arc<AtomicBool>,
    runtime: Runtime,
}

#[derive(Clone)]
pub(crate) struct CaseResult {
    pub history: Attributed,
    pub seen: Observations,
}

impl Runner {
    /// The program must call [`help_if_asked`](crate::help_if_asked) as it starts.
    pub fn new(config: Config, jobs: usize, stop: Arc<AtomicBool>) -> Result<Self, InputError> {
        config.check()?;
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(cannot("start the servers"))?;
        Ok(Self {
            pool: Pool::new(&config.sandbox, runtime.handle().clone()).map_err(InputError::new)?,
            capabilities: [ClockKind::Virtual, ClockKind::Real]
                .map(|it| capabilities::of(&config, it)),
            credentials: credentials(&config),
            config,
            notes: Mutex::default(),
            listings: Listings::default(),
            jobs,
            cores: Semaphore::new(jobs),
            stop,
            runtime,
        })
    }

    /// Asks the MCP server that the settings name for its tools.
    pub fn list_tools_of(&self, server: &[OsString], folder: &Path) -> Result<(), InputError> {
        let listing = self.runtime.block_on(async {
            loop {
                let host = self.pool.empty_host(StartMode::default()).await;
                let host = host.map_err(|error| error.to_string())?;
                let machine = host.machine.clone();
                let listing = Listing::read_on(&*machine, server, folder).await;
                self.notes.lock().blocked.extend(machine.take_blocked());
                self.pool.give_back(host).await;
                if !machine.has_erred() {
                    return listing;
                }
            }
        });
        self.listings.add(None, listing.map_err(|why| self.with_blocked(&why))?);
        Ok(())
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn blocked(&self) -> Vec<String> {
        self.notes.lock().blocked.iter().take(BLOCKED_MAX).cloned().collect()
    }

    /// What was blocked may be the cause of an error.
    fn with_blocked(&self, why: &str) -> InputError {
        let blocked = blocked_problem(&self.blocked()).map(|it| format!("\nPerhaps because {it}"));
        InputError::new(format!("{why}{}", blocked.unwrap_or_default()))
    }

    pub(crate) fn capabilities(&self, profile: &Profile) -> &'static Capabilities {
        self.capabilities[usize::from(profile.start.clock == ClockKind::Real)]
    }

    /// The next warm start in this mode is then a fork. The error says why there can be none.
    pub(crate) fn start_zygotes(&self, mode: &StartMode) -> Result<(), String> {
        self.runtime.block_on(self.pool.start_zygotes(mode, self.jobs))
    }

    pub(crate) fn run(&self, profile: &Profile, case: &Case) -> Result<CaseResult, InputError> {
        self.run_as(&self.config, profile, case)
    }

    /// A case that the sandbox got wrong is played again, with what it has taught.
    pub(crate) fn run_as(
        &self,
        config: &Config,
        profile: &Profile,
        case: &Case,
    ) -> Result<CaseResult, InputError> {
        let may_be_warm = !case.starts_cold && profile.can_fork_for(&case.scenario.name);
        for _ in 0..SANDBOXES_A_CASE_MAX {
            let core = self.runtime.block_on(self.cores.acquire()).ok();
            let host = self.runtime.block_on(self.pool.host(&profile.start, may_be_warm));
            let host = host.map_err(cannot("prepare a start"))?;
            let (machine, mut lease) =
                (host.machine.clone(), Lease { host, core, profile, stop: &self.stop });
            let result = self.run_on(&mut lease, config, case);
            // The run that learns the imports is not the subject as it is.
            if result.is_err() || !std::ptr::eq(config, &self.config) {
                self.runtime.block_on(lease.host.end_processes());
            }
            // The core is freed after this, or the next case would start a zygote of its own.
            self.runtime.block_on(self.pool.give_back(lease.host));
            if let Some(result) = result.transpose().filter(|_| !machine.has_erred()) {
                return result.map_err(|error| self.with_blocked(error.message()));
            }
        }
        Err(InputError::new(
            "the subject writes too many files of other users or groups for the sandbox to follow: make \
             them your own, or name their folder under `keep` in [sandbox]",
        ))
    }

    /// `None` if it is to be played again.
    fn run_on(
        &self,
        lease: &mut Lease,
        config: &Config,
        case: &Case,
    ) -> Result<Option<CaseResult>, InputError> {
        let hosts_before = self.pool.shared.hosts.so_far();
        let clock = lease.host.begin_case().map_err(cannot("start a virtual clock"))?;
        let (profile, machine) = (lease.profile, lease.host.machine.clone());
        let recorder = profile.recorder(case, self.capabilities(profile), clock.clone());
        let limits = Limits::on_quiet(config.timeout, profile.start.clock);
        let limits =
            if case.is_patient && config.timeout.is_none() { limits.confirming() } else { limits };
        let (learned, listings) = (&profile.learned, &self.listings);
        let world = World::new(recorder, config, learned, listings, machine, clock.clone(), limits);
        world.activity().is_confirming = case.is_patient;
        let played = self.runtime.block_on(in_turns(&*clock, play::play(&world, lease)));

        let blocked = world.machine.take_blocked();
        if other_protocols::settle(&world, &hosts_before) || world.machine.has_erred() {
            return Ok(None);
        }
        let mut seen = world.seen.take();
        seen.notes.blocked.extend(blocked);
        seen.requests = world.activity().requests;
        seen.unused_clock =
            clock.why_unused(seen.hosts.connections).filter(|_| world.activity().requests > 0);
        self.notes.lock().add(seen.notes.clone());
        let (ending, stderr) = played?;
        if let Some(error) = world.error.get() {
            return Err(InputError::new(excerpt(error, 1000)));
        }
        let mut raw = world.recorder.into_inner().finish(ending);
        (raw.record.stderr, raw.record.skipped) = (stderr, clock.read().skipped);
        raw.record.origins = std::mem::take(&mut seen.stacks.origins);
        raw.record.was_blocked = !seen.notes.blocked.is_empty();
        raw.record.credentials = [&self.credentials[..], &seen.credentials].concat();
        let history = attribute(&raw);
        let doubts = history.doubts.iter().cloned().collect();
        let unclear_stop = seen.unclear_stop.clone().filter(|_| needs_last_boot(&history.record));
        let unclear_stop =
            unclear_stop.map(|it| (it.clone(), it.own_words(&profile.usual_stop_reasons)));
        self.notes.lock().add(Notes { doubts, unclear_stop, ..Notes::default() });
        Ok(Some(CaseResult { history, seen }))
    }
}

/// Whether a rule would be broken, had the last life failed to start.
fn needs_last_boot(record: &Record) -> bool {
    let mut failed = record.clone();
    let mut events = failed.events.iter_mut().rev().map(|event| &mut event.what);
    if let Some(What::Booted { error, .. }) = events.find(|it| matches!(it, What::Booted { .. })) {
        *error = Some(String::new());
    }
    let is_no_boot = |it| matches!(it, Some(Symptom::NoBoot | Symptom::NoBootOnDamage));
    judge(&failed).violations.iter().any(|(_, violation)| is_no_boot(violation.symptom))
}

/// No zygote outlives the run.
impl Drop for Runner {
    fn drop(&mut self) {
        self.runtime.block_on(self.pool.close());
    }
}
