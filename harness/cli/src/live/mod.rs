//! Live subjects: any command, in a world served on loopback sockets.
//!
//! The plan, the wire faults, the history and the invariants are the simulator's. Only the
//! transport differs.

mod calls;
mod environment;
mod gate;
mod mcp;
mod model;
mod probes;
mod process;
mod server;
mod survey;
mod tools;
mod world;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use environment::{parse_variable, replay_arguments};
use failshut_core::internal::history::Ending;
use failshut_core::internal::recorder::{Case, Record};
use failshut_core::internal::search::{Abandon, Backend};
use failshut_core::{InputError, Part};
use parking_lot::Mutex;
use process::{OUTPUT_BYTES_MAX, Process};
use server::{Ports, REQUESTS_MAX};
pub use survey::survey;
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use world::World;

use crate::args::Launch;

const TIMEOUT_DEFAULT: Duration = Duration::from_secs(15);
/// Before its first request a subject may be importing half an ecosystem.
const START_UP_MIN: Duration = Duration::from_secs(60);
/// A subject that retries slowly and for ever is never quiet, and would take long to reach the cap.
const CASE_TIMEOUTS_MAX: u32 = 8;
/// A subject that has been quiet for this long is taken to be waiting, and gives up its core.
const WAITING_AFTER: Duration = Duration::from_millis(300);
/// How long what a subject has left running may go on after it.
const LINGERING: Duration = Duration::from_secs(2);
const WATCH_EVERY: Duration = Duration::from_millis(25);

pub struct Live {
    launch: Launch,
    secrets: Vec<String>,
    /// What the control showed the subject to have, and to tell its gate.
    parts: Vec<Part>,
    judged_arguments: Vec<String>,
    cores: Semaphore,
    /// Worker loops that have finished a case, and wait for the next.
    idle: Mutex<Vec<Process>>,
    stop: Arc<AtomicBool>,
    runtime: Runtime,
}

impl Live {
    pub fn new(launch: &Launch, jobs: usize, stop: Arc<AtomicBool>) -> Result<Self, InputError> {
        if launch.command.is_empty() {
            return Err(InputError::new(
                "no command to test: put it after `--`, as in `failshut run -- python agent.py`",
            ));
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build();
        Ok(Self {
            launch: launch.clone(),
            secrets: environment::secrets(launch).into_iter().map(|(_, value)| value).collect(),
            parts: Vec::new(),
            judged_arguments: Vec::new(),
            cores: Semaphore::new(jobs),
            idle: Mutex::default(),
            stop,
            runtime: runtime
                .map_err(|error| InputError::new(format!("cannot start the servers: {error}")))?,
        })
    }

    async fn run_case(&self, case: &Case) -> Result<Record, InputError> {
        let cannot =
            |what: &str, error: std::io::Error| InputError::new(format!("cannot {what}: {error}"));
        let mut core = self.cores.acquire().await.ok();
        let world = World::new(case, self);
        if self.stop.load(Ordering::Relaxed) {
            return world.finish(Ending::Exited("interrupted".into()), String::new());
        }
        let scratch =
            tempfile::tempdir().map_err(|error| cannot("make a scratch folder", error))?;
        let ports =
            Ports::open(&world).await.map_err(|error| cannot("listen on loopback", error))?;
        let variables = environment::variables(&self.launch, &ports, scratch.path());
        let mut process = self.start(&variables).await?;

        let limit = self.launch.timeout.unwrap_or(TIMEOUT_DEFAULT);
        let began = Instant::now();
        let ending = loop {
            if let Some(how) = process.ended_within(WATCH_EVERY, &world).await {
                break Ending::Exited(how);
            }
            let (requests, last_request) = world.activity();
            let quiet = last_request.unwrap_or(began).elapsed();
            if last_request.is_some() && quiet > WAITING_AFTER {
                core.take();
            }
            let stuck = |why: String| Ending::Stuck(why);
            match last_request {
                _ if self.stop.load(Ordering::Relaxed) || world.has_error() => {
                    break Ending::Exited("interrupted".into());
                }
                _ if requests > REQUESTS_MAX => {
                    break stuck(format!(
                        "the subject passed the limit of {REQUESTS_MAX} requests in a case"
                    ));
                }
                _ if process.output_bytes() > OUTPUT_BYTES_MAX => {
                    break stuck(format!(
                        "the subject passed the limit of {} MiB of output in a case",
                        OUTPUT_BYTES_MAX >> 20
                    ));
                }
                Some(_) if began.elapsed() > START_UP_MIN + limit * CASE_TIMEOUTS_MAX => {
                    break stuck(format!(
                        "the subject was still sending requests after {:.0?}; --timeout raises the limit",
                        began.elapsed()
                    ));
                }
                None if quiet > limit.max(START_UP_MIN) => {
                    break stuck(format!(
                        "the subject sent no request in {:?} of starting up; --timeout raises the limit",
                        limit.max(START_UP_MIN)
                    ));
                }
                Some(_) if quiet > limit => {
                    break stuck(format!(
                        "the subject neither ended nor sent a request for {limit:?}; --timeout raises the limit"
                    ));
                }
                _ => {}
            }
        };
        drop(core);
        if matches!(ending, Ending::Exited(_)) && !self.stop.load(Ordering::Relaxed) {
            // An effect counts even if it comes from a child, or from a request that nobody waited for.
            let _ = timeout(LINGERING, async {
                while process.has_left_children() {
                    sleep(WATCH_EVERY).await;
                }
            })
            .await;
        }
        process.kill_unless_waiting();
        ports.drain().await;
        let stderr = process.take_stderr().await;
        if process.is_waiting() {
            self.idle.lock().push(process);
        }
        world.finish(ending, stderr)
    }

    /// Hands the case to an idle worker loop, or else starts the command.
    async fn start(&self, variables: &[(String, String)]) -> Result<Process, InputError> {
        loop {
            let Some(mut worker) = self.idle.lock().pop() else { break };
            if worker.hand_over(variables).await.is_ok() {
                return Ok(worker);
            }
        }
        Process::start(&self.launch.command, variables)
    }
}

impl Backend for Live {
    fn engine(&self) -> &'static str {
        "live"
    }

    /// The program and the files that it is given. Other arguments may be secret.
    fn subject(&self) -> String {
        let words = self.launch.command.iter().map(std::path::Path::new).enumerate();
        let named = words.filter(|(index, word)| *index == 0 || word.is_file());
        let names: Vec<_> =
            named.filter_map(|(_, word)| Some(word.file_name()?.to_string_lossy())).collect();
        names.join(" ")
    }

    fn arguments(&self) -> String {
        format!("{:?}", &self.launch.command[1..])
    }

    fn run(&self, case: &Case, _: &dyn Fn(Abandon)) -> Result<Record, InputError> {
        World::check(&case.scenario)?;
        self.runtime.block_on(self.run_case(case))
    }
}
