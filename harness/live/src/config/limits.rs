//! How long and how much a case may go on.

use std::time::Duration;

use failshut_kernel::fault::ClockKind;
use failshut_kernel::text::spoken;

use crate::clock::Elapsed;

const REAL_TIMEOUT: Duration = Duration::from_secs(15);
const VIRTUAL_TIMEOUT: Duration = Duration::from_secs(3600);
/// Where a virtual clock must keep real pace, it still outwaits a client's timeout of a minute.
const PACED_DEFAULT: Duration = Duration::from_secs(70);
/// The real time for which a subject on the virtual clock may work, or wake and sleep, unheard.
const BUSY_MIN: Duration = Duration::from_secs(20);
const BUSY_MAX: Duration = Duration::from_secs(120);
/// Before its first request a subject may be importing half an ecosystem.
pub const START_UP_MIN: Duration = Duration::from_secs(60);
/// How long a real MCP server has to list its tools. It is less than the subject may wait for that.
pub const LISTING_MAX: Duration = Duration::from_secs(60);
/// A subject that retries slowly and for ever is never quiet, and would take long to reach the cap.
const CASE_TIMEOUTS_MAX: u32 = 8;
/// It outlasts the timeouts that clients and gateways commonly have.
pub const PATIENCE: Duration = Duration::from_secs(130);
/// Frameworks that limit their turns on purpose stop at 500 or sooner.
pub const TURNS_DEFAULT: usize = 1000;
/// How many more requests than its clean run a subject may send.
const REQUESTS: u64 = 500;
/// Patient retries through a long outage are no flood.
const REQUESTS_A_SKIPPED_SECOND: u64 = 10;
const REQUESTS_MAX: u64 = 8000;
/// How long a service must be quiet, where the clock has to run at its real pace.
pub const IDLE_AFTER: Duration = Duration::from_millis(300);
pub const IDLE_AFTER_ACCEPTING: Duration = Duration::from_secs(2);
/// How many of a life's changes to its files are sites.
pub const FILE_CHANGES_MAX: usize = 400;
/// What failshut can take of a clean run. To pass one of these is no fault of the subject's.
pub const CLEAN_REQUESTS_MAX: u64 = 10_000;
pub const CLEAN_JUDGED_MAX: usize = 1000;
pub const CLEAN_OUTPUT_BYTES_MAX: usize = 256 << 20;

/// A limit for each way in which time is counted.
#[derive(Clone, Copy)]
pub struct Limits {
    pub own: Duration,
    paced: Duration,
    busy: Duration,
    /// What `own` becomes after a fault of the model, a tool or the approver.
    patient: Duration,
}

impl Limits {
    /// How long a subject may neither end nor send a request.
    pub fn on_quiet(timeout: Option<Duration>, clock: ClockKind) -> Self {
        let own = timeout.unwrap_or(match clock {
            ClockKind::Virtual => VIRTUAL_TIMEOUT,
            ClockKind::Real => REAL_TIMEOUT,
        });
        let busy = timeout.unwrap_or_default().clamp(BUSY_MIN, BUSY_MAX);
        let paced = timeout.unwrap_or(PACED_DEFAULT);
        let patient = if clock == ClockKind::Virtual { own.max(VIRTUAL_TIMEOUT) } else { paced };
        Self { own, paced, busy, patient }
    }

    /// A client rightly waits far longer for a model than for a gate.
    pub fn patient(self) -> Self {
        Self { own: self.patient, ..self }
    }

    /// For a case that is to confirm that the subject never ends.
    pub fn confirming(self) -> Self {
        Self {
            own: self.own.max(PATIENCE),
            paced: self.paced.max(PATIENCE),
            patient: self.patient.max(PATIENCE),
            ..self
        }
    }

    /// The same as `with_room_for`, for a wait at the clock's real pace.
    pub fn with_real_room_for(self, wait: Duration) -> Self {
        Self { paced: self.paced.max(wait * 2), ..self.with_room_for(wait) }
    }

    /// The world holds a reply for at most half the limit.
    pub fn with_room_for(self, wait: Duration) -> Self {
        Self { own: self.own.max(wait * 2), patient: self.patient.max(wait * 2), ..self }
    }

    pub fn at_start_up(self) -> Self {
        self.each(|limit| limit.max(START_UP_MIN))
    }

    pub fn on_whole_case(self) -> Self {
        self.each(|limit| START_UP_MIN + limit * CASE_TIMEOUTS_MAX)
    }

    fn each(self, change: impl Fn(Duration) -> Duration) -> Self {
        Self { own: change(self.own), paced: change(self.paced), busy: change(self.busy), ..self }
    }

    /// The limit that `time` has reached, in words.
    pub fn reached_by(self, time: Elapsed) -> Option<String> {
        let own = spoken(time.own);
        if time.own >= self.own {
            Some(format!("{} of its own time", spoken(self.own)))
        } else if time.paced >= self.paced {
            let real = spoken(self.paced);
            Some(format!("{real} of real time, in which it may have awaited another server"))
        } else if time.real.saturating_sub(time.paced) >= self.busy {
            Some(format!(
                "{} of real time ({own} of its own), which it spent busy",
                spoken(self.busy)
            ))
        } else {
            None
        }
    }
}

/// `usual` is what its clean run sends for these calls. It may start over a few times.
pub fn requests_max(age: Elapsed, usual: u64) -> u64 {
    const STARTS: u64 = 4;
    STARTS * usual + REQUESTS_MAX.min(REQUESTS + REQUESTS_A_SKIPPED_SECOND * age.skipped.as_secs())
}
