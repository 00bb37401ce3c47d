//! Watches one case until the subject and all that it started have ended, or a limit is passed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use crate::clock::Reading;
use crate::limits::{self, OUTPUT_BYTES_MAX};
use crate::process::Process;
use crate::until::until;
use crate::world::World;

/// A subject that has waited for this long in real time gives up its core.
const WAITING_AFTER: Duration = Duration::from_millis(300);
const WATCH_EVERY: Duration = Duration::from_millis(25);
const CLEARING_EVERY: Duration = Duration::from_millis(5);
const CLEARING_ROUNDS_MAX: u32 = 200;

pub struct Watch<'a> {
    pub world: &'a World<'a>,
    pub process: &'a mut Process,
    pub stop: &'a AtomicBool,
    pub core: Option<SemaphorePermit<'a>>,
}

impl Watch<'_> {
    pub async fn run(mut self) -> Result<Ending, InputError> {
        let time = self.world.clock.clone().keep_time(self.process.family()).map_err(|error| {
            InputError::new(format!("cannot start a thread: {error}; try fewer jobs"))
        })?;
        let ending = self.until_over().await;
        drop(time);
        if self.process.is_zygote {
            self.clear_zygote().await;
        }
        ending
    }

    async fn until_over(&mut self) -> Result<Ending, InputError> {
        // How the subject said that it ended, while something that it started may still run.
        let mut exit = None;
        loop {
            let quiet_ends = self.world.clock.sleep_until(self.quiet_ends(exit.is_some()));
            let next = until(self.process.all_ended(), self.world.worker_done());
            match timeout(WATCH_EVERY, until(quiet_ends, next)).await {
                Ok(Some(None)) => return Ok(ending_of(self.process.exit()?.or(exit))),
                Ok(Some(Some((how, request)))) => {
                    self.process.park(request);
                    exit = Some(how);
                }
                Ok(None) | Err(_) => exit = exit.or(self.process.exit()?),
            }
            if self.process.is_idle() {
                return Ok(ending_of(exit));
            }
            if let Some(ending) = self.cause_to_end(exit.is_some()) {
                return Ok(ending);
            }
        }
    }

    /// Kills what is left of a zygote's case, so that its imports serve the next one.
    async fn clear_zygote(&mut self) {
        for _ in 0..CLEARING_ROUNDS_MAX {
            if self.process.is_idle() || !matches!(self.process.exit(), Ok(None)) {
                return;
            }
            self.process.residents.kill_company();
            if let Ok((_, request)) = timeout(CLEARING_EVERY, self.world.worker_done()).await {
                self.process.park(request);
            }
        }
    }

    /// Since when the subject has been quiet, and whether it is past its start-up.
    fn last_heard(&self, has_exited: bool) -> (Reading, bool) {
        let last_request = self.world.lock().activity.last_request;
        (last_request.unwrap_or_default(), last_request.is_some() || has_exited)
    }

    /// The subject's own time at which its quiet passes the limit.
    fn quiet_ends(&self, has_exited: bool) -> Duration {
        let ((since, is_started), limits) = (self.last_heard(has_exited), self.world.limits());
        since.own + if is_started { limits.own } else { limits.at_start_up().own }
    }

    fn cause_to_end(&mut self, has_exited: bool) -> Option<Ending> {
        if self.stop.load(Ordering::Relaxed) || self.world.lock().error.is_some() {
            return Some(Ending::CutShort("interrupted".into()));
        }
        let ((since, is_started), age) = (self.last_heard(has_exited), self.world.clock.read());
        let (quiet, limits) = (age - since, self.world.limits());
        if is_started && quiet.paced > WAITING_AFTER {
            self.core = None;
        }
        if let Some(limit) = self.flooding(age) {
            return Some(Ending::Stuck(format!(
                "the subject passed the limit of {limit} in a case"
            )));
        }
        let (what, limit) = if !is_started {
            ("sent no request as it started up, for", limits.at_start_up().reached_by(quiet)?)
        } else if let Some(limit) = limits.on_whole_case().reached_by(age) {
            ("was still sending requests after", limit)
        } else {
            ("neither ended nor sent a request for", limits.reached_by(quiet)?)
        };
        Some(if has_exited {
            Ending::CutShort(format!(
                "the subject ended, but a process that it started still ran after {limit}, and may yet \
                 have acted; have the subject end it, or raise --timeout"
            ))
        } else {
            Ending::Stuck(format!("the subject {what} {limit}; --timeout raises the limit"))
        })
    }

    fn flooding(&self, age: Reading) -> Option<String> {
        let requests_max = limits::requests_max(age);
        if self.world.lock().activity.requests > requests_max {
            return Some(format!("{requests_max} requests"));
        }
        let is_babbling = self.process.output_bytes() > OUTPUT_BYTES_MAX;
        is_babbling.then(|| format!("{} MiB of output", OUTPUT_BYTES_MAX >> 20))
    }
}

fn ending_of(exit: Option<String>) -> Ending {
    exit.map_or(
        Ending::CutShort("the process that watched the subject was killed".into()),
        Ending::Exited,
    )
}
