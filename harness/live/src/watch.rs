//! Watches one case until the subject and all that it started have ended, or a limit is passed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use tokio::sync::SemaphorePermit;
use tokio::time::timeout;

use crate::process::Process;
use crate::until::until;
use crate::world::World;

const TIMEOUT_DEFAULT: Duration = Duration::from_secs(15);
/// Before its first request a subject may be importing half an ecosystem.
const START_UP_MIN: Duration = Duration::from_secs(60);
/// A subject that retries slowly and for ever is never quiet, and would take long to reach the cap.
const CASE_TIMEOUTS_MAX: u32 = 8;
const REQUESTS_MAX: u32 = 500;
const OUTPUT_BYTES_MAX: usize = 64 << 20;
/// A subject that has been quiet for this long is taken to be waiting, and gives up its core.
const WAITING_AFTER: Duration = Duration::from_millis(300);
const WATCH_EVERY: Duration = Duration::from_millis(25);

pub struct Watch<'a> {
    pub world: &'a World<'a>,
    pub process: &'a mut Process,
    pub stop: &'a AtomicBool,
    pub core: Option<SemaphorePermit<'a>>,
    pub began: Instant,
}

impl Watch<'_> {
    pub async fn until_over(mut self) -> Result<Ending, InputError> {
        // How the subject said that it ended, while something that it started may still run.
        let mut exit = None;
        loop {
            let next = until(self.process.all_ended(), self.world.worker_done());
            match timeout(WATCH_EVERY, next).await {
                Ok(None) => return Ok(ending_of(self.process.exit()?.or(exit))),
                Ok(Some((how, request))) => {
                    self.process.park(request);
                    exit = Some(how);
                }
                Err(_) => exit = exit.or(self.process.exit()?),
            }
            if self.process.is_idle() {
                return Ok(ending_of(exit));
            }
            if let Some(ending) = self.cause_to_end(exit.is_some()) {
                return Ok(ending);
            }
        }
    }

    fn cause_to_end(&mut self, has_exited: bool) -> Option<Ending> {
        if self.stop.load(Ordering::Relaxed) || self.world.lock().error.is_some() {
            return Some(Ending::CutShort("interrupted".into()));
        }
        let last_request = self.world.lock().activity.last_request;
        let quiet = last_request.unwrap_or(self.began).elapsed();
        let is_started = last_request.is_some() || has_exited;
        if is_started && quiet > WAITING_AFTER {
            self.core = None;
        }
        if let Some(why) = flooding(self.world, self.process) {
            return Some(Ending::Stuck(why));
        }
        let limit = limit(self.world.launch.timeout);
        let why = lateness(limit, self.began.elapsed(), quiet, is_started)?;
        Some(if has_exited {
            Ending::CutShort(format!(
                "the subject ended, but a process that it started still ran after {limit:?}, and may yet \
                 have acted; have the subject end it, or raise --timeout"
            ))
        } else {
            Ending::Stuck(format!("{why}; --timeout raises the limit"))
        })
    }
}

pub fn limit(timeout: Option<Duration>) -> Duration {
    timeout.unwrap_or(TIMEOUT_DEFAULT)
}

fn ending_of(exit: Option<String>) -> Ending {
    exit.map_or(
        Ending::CutShort("the process that watched the subject was killed".into()),
        Ending::Exited,
    )
}

fn flooding(world: &World, process: &Process) -> Option<String> {
    let limit = if world.lock().activity.requests > REQUESTS_MAX {
        format!("{REQUESTS_MAX} requests")
    } else if process.output_bytes() > OUTPUT_BYTES_MAX {
        format!("{} MiB of output", OUTPUT_BYTES_MAX >> 20)
    } else {
        return None;
    };
    Some(format!("the subject passed the limit of {limit} in a case"))
}

fn lateness(limit: Duration, age: Duration, quiet: Duration, is_started: bool) -> Option<String> {
    let start_up = limit.max(START_UP_MIN);
    if !is_started {
        (quiet > start_up)
            .then(|| format!("the subject sent no request in {start_up:?} of starting up"))
    } else if age > START_UP_MIN + limit * CASE_TIMEOUTS_MAX {
        Some(format!("the subject was still sending requests after {age:.0?}"))
    } else {
        (quiet > limit)
            .then(|| format!("the subject neither ended nor sent a request for {limit:?}"))
    }
}
