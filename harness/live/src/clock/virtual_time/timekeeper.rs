//! Moves the virtual clock, and wakes whoever is then due.
//!
//! | The subject | Its clock |
//! |---|---|
//! | Is at work, or the world is | Follows its processor time, slowly at first |
//! | May be waiting for someone else | Runs at its real pace |
//! | Is asleep, and the world has nothing for it | Jumps to the next deadline |

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::files::Peer;
use super::ids::InnerIds;
use super::page::{Member, Page, Sleeper};
use super::state::{VirtualClock, ns};
use super::system::{processor_time, wake};
use super::threads::{self, Census};
use crate::clock::ProcessTree;

/// Work costs this many times less than it takes, so that no first use of a library, and no slow
/// machine, runs a short timeout out.
const WORK_DISCOUNT: u32 = 10;
/// Work past this much since the last request costs in full, so that a watchdog stops a spin.
const DISCOUNTED_WORK_MAX: Duration = Duration::from_secs(5);
/// One look says nothing of a longer time before it, in which the timekeeper itself was kept waiting.
const PACED_STEP_MAX: Duration = Duration::from_millis(10);
/// A sleep just after a word with an outside server may be a wait for that server's work.
const OUTSIDE_LINGERS: Duration = Duration::from_secs(1);
/// Bytes may be on their way for this long. A request that stalls half-way looks the same.
const IN_FLIGHT_MAX: Duration = Duration::from_millis(100);
/// A thread that sleeps on through this many wakes has left its timed wait without saying so.
const MISSED_WAKES_MAX: i64 = 3;
/// A thread that was running is looked at by itself this often, before all are again.
const GLANCES_MAX: u32 = 8;
/// After this many jumps with no request, a clock that may stride does so by a share of its quiet.
const EXACT_JUMPS: u32 = 10;
const STRIDE_SHARE: i64 = 3;
const PAUSE_MIN: Duration = Duration::from_micros(10);
const PAUSE_MAX: Duration = Duration::from_millis(2);
/// Each look takes a processor from the subject, so one that works on and on gets fewer.
const PAUSE_IN_WORK_MAX: Duration = Duration::from_millis(8);
/// A wait that follows work is noticed within this share of the work's time.
const PAUSE_IN_WORK_SHARE: u32 = 8;

pub struct Timekeeper<'a> {
    clock: &'a VirtualClock,
    page: &'a Page,
    families: Vec<ProcessTree>,
    ids: InnerIds,
    /// The processor time of each process, as it was at the last look.
    processes: BTreeMap<u32, Duration>,
    /// The threads that had ended by the last look.
    ended: Vec<u32>,
    /// A thread that was running, and how many more times it alone is looked at.
    runner: Option<(PathBuf, u32)>,
    in_flight_since: Option<Instant>,
    /// The last look at all threads found a wait that cannot be followed.
    was_in_doubt: bool,
    last_look: Instant,
    last_ns: i64,
}

enum Pace {
    Work,
    Real,
    Jumped,
}

impl<'a> Timekeeper<'a> {
    pub fn new(clock: &'a VirtualClock, families: Vec<ProcessTree>) -> Self {
        clock.tally.lock().blindness = families.iter().find_map(|it| threads::blindness(it.keeper));
        Self {
            clock,
            page: &clock.page,
            families,
            ids: InnerIds::default(),
            processes: BTreeMap::new(),
            ended: Vec::new(),
            runner: None,
            in_flight_since: None,
            was_in_doubt: false,
            last_look: Instant::now(),
            last_ns: clock.page.now_ns(),
        }
    }

    pub fn run(mut self) {
        let (mut pause, mut last_jump) = (PAUSE_MAX, Instant::now());
        loop {
            std::thread::park_timeout(pause);
            if self.clock.is_over.load(SeqCst) {
                return;
            }
            pause = match self.tick() {
                Pace::Jumped => {
                    last_jump = self.last_look;
                    PAUSE_MIN
                }
                Pace::Work if self.runner.is_some() => {
                    let share = last_jump.elapsed() / PAUSE_IN_WORK_SHARE;
                    share.clamp(PAUSE_MAX, PAUSE_IN_WORK_MAX).min(pause * 2)
                }
                Pace::Work | Pace::Real => PAUSE_MAX.min(pause * 2),
            };
        }
    }

    fn tick(&mut self) -> Pace {
        let passed = std::mem::replace(&mut self.last_look, Instant::now()).elapsed();
        let worked = self.take_work().min(passed);
        let pace = if self.is_runner_running() { Pace::Work } else { self.look() };
        let step = match pace {
            Pace::Real => self.count_paced(passed),
            Pace::Work | Pace::Jumped => self.count_work(worked),
        };
        self.page.advance_to(self.last_ns.saturating_add(ns(step)));
        self.last_ns = self.page.now_ns();
        self.wake_those_due();
        pace
    }

    fn count_paced(&self, passed: Duration) -> Duration {
        let step = passed.min(PACED_STEP_MAX);
        self.clock.tally.lock().paced += passed;
        step
    }

    fn count_work(&self, worked: Duration) -> Duration {
        let mut tally = self.clock.tally.lock();
        tally.worked += worked;
        if tally.worked > DISCOUNTED_WORK_MAX { worked } else { worked / WORK_DISCOUNT }
    }

    /// The processor time that the known processes have used since this was last called.
    fn take_work(&mut self) -> Duration {
        let each = self.processes.iter_mut().map(|(pid, before)| {
            let now = processor_time(*pid).unwrap_or(*before);
            now.saturating_sub(std::mem::replace(before, now))
        });
        each.sum()
    }

    fn is_runner_running(&mut self) -> bool {
        let Some((thread, glances_left @ 1..)) = &mut self.runner else { return false };
        *glances_left -= 1;
        threads::is_running(thread)
    }

    /// Looks at every thread, and jumps if all is at rest.
    fn look(&mut self) -> Pace {
        let turn_before = self.clock.turns.at_rest().map(|turn| *turn);
        let is_in_flight = self.may_have_bytes_in_flight();
        let mut census = Census::take(&self.families, self.page, &mut self.ids);
        let has_stood_still = self.has_stood_still(&census);
        let was_in_doubt = std::mem::take(&mut self.was_in_doubt);
        self.runner = census.working.take().map(|thread| (thread, GLANCES_MAX));
        if self.runner.is_some() || census.asleep.is_empty() || census.has_empty_family {
            return Pace::Work;
        }
        let has_missed_a_wake = has_stood_still && self.has_missed_a_wake(&census);
        let is_still = has_stood_still && !has_missed_a_wake && !is_in_flight;
        let rest =
            self.clock.turns.at_rest().filter(|turn| is_still && Some(**turn) == turn_before);
        // Whoever waited for this moment acts before the clock moves on.
        let has_woken = rest.is_some() && self.clock.idlers.lock().drain(..).count() > 0;
        if self.is_in_doubt(&census) {
            self.was_in_doubt = true;
            // One look may have caught a thread between two calls.
            if was_in_doubt { Pace::Real } else { Pace::Work }
        } else if rest.is_some() && !has_woken {
            self.jump(&census)
        } else {
            Pace::Work
        }
    }

    /// Threads are looked at one by one, so one may have woken another behind the census's back.
    /// None did if no process has run since before it began. The last work of a thread that ends is
    /// counted late, so none may have ended either.
    fn has_stood_still(&mut self, census: &Census) -> bool {
        let now = census.processes.iter().map(|pid| (*pid, processor_time(*pid)));
        let now: BTreeMap<_, _> = now.map(|(pid, time)| (pid, time.unwrap_or_default())).collect();
        let has_stood_still = now == self.processes && census.ended == self.ended;
        self.ended.clone_from(&census.ended);
        let with_time_before = |(pid, time)| (pid, *self.processes.get(&pid).unwrap_or(&time));
        self.processes = now.into_iter().map(with_time_before).collect();
        has_stood_still
    }

    /// A wake is lost if it comes just before the wait begins.
    fn has_missed_a_wake(&self, census: &Census) -> bool {
        let sleepers = census.asleep.iter().filter_map(|tid| self.sleeper(*tid));
        let missed = sleepers.filter(|sleeper| self.is_to_be_woken(sleeper));
        missed.map(|sleeper| sleeper.missed_wakes.fetch_add(1, SeqCst)).max().is_some()
    }

    fn sleeper(&self, tid: u32) -> Option<Sleeper<'a>> {
        self.page.sleeper(self.ids.of(tid)?)
    }

    fn member(&self, pid: u32) -> Option<Member<'a>> {
        self.page.member(self.ids.of(pid)?)
    }

    fn is_to_be_woken(&self, sleeper: &Sleeper) -> bool {
        sleeper.due_ns <= self.page.now_ns() && sleeper.missed_wakes.load(SeqCst) < MISSED_WAKES_MAX
    }

    fn is_in_doubt(&self, census: &Census) -> bool {
        let mut tally = self.clock.tally.lock();
        let awaits = |peer| census.awaited.contains(&peer);
        if self.page.take_outside_contacts() || awaits(Peer::Outside) {
            tally.went_outside = Some(Instant::now());
        }
        let has_outsiders = self.families.iter().any(|family| !family.is_sealed);
        let lingers = tally.went_outside.is_some_and(|at| at.elapsed() < OUTSIDE_LINGERS);
        awaits(Peer::Unknown) || awaits(Peer::Outside) || has_outsiders && lingers
    }

    fn may_have_bytes_in_flight(&mut self) -> bool {
        let is_moving = self.clock.transfers.load(SeqCst) > 0 || has_queued_packets();
        self.in_flight_since = is_moving.then(|| self.in_flight_since.unwrap_or_else(Instant::now));
        self.in_flight_since.is_some_and(|since| since.elapsed() < IN_FLIGHT_MAX)
    }

    fn jump(&self, census: &Census) -> Pace {
        let now = self.page.now_ns();
        let sleepers = census.asleep.iter().filter_map(|tid| self.sleeper(*tid));
        let waits = sleepers.filter(|it| it.due_ns > now || self.is_to_be_woken(it));
        let alarms = census.processes.iter().filter_map(|pid| self.member(*pid)?.alarm_at_ns());
        let own = waits.map(|it| it.due_ns).chain(alarms).min();
        let own = own.map(|due| due.max(now.saturating_add(self.stride_ns(now))));
        let Some(next) = own.into_iter().chain(self.clock.next_due_ns()).min() else {
            return Pace::Work;
        };
        self.clock.tally.lock().skipped += Duration::from_nanos((next.max(now) - now) as u64);
        self.page.advance_to(next);
        Pace::Jumped
    }

    /// The least that a jump takes. A timer that fires late is no more than a busy machine gives.
    fn stride_ns(&self, now: i64) -> i64 {
        let Some((since, jumps)) = &mut self.clock.tally.lock().striding else { return 0 };
        *jumps += 1;
        if *jumps > EXACT_JUMPS { (now - *since) / STRIDE_SHARE } else { 0 }
    }

    fn wake_those_due(&self) {
        let now = self.page.now_ns();
        let has_alarm = |pid: &&u32| self.member(**pid).is_some_and(|it| it.take_alarm(now));
        let alarmed = self.processes.keys().filter(has_alarm);
        for pid in alarmed.filter_map(|pid| Pid::from_raw(*pid as i32)) {
            // It fails only for a process that is already gone.
            let _ = kill_process(pid, Signal::ALARM);
        }
        for (pid, tid) in self.ids.threads() {
            if let Some(sleeper) = self.sleeper(tid).filter(|it| self.is_to_be_woken(it))
                && !wake(pid, tid)
            {
                sleeper.missed_wakes.store(MISSED_WAKES_MAX, SeqCst);
            }
        }
        self.clock.end_due_waits();
    }
}

/// A packet on loopback is mostly delivered as it is sent. A busy system may leave it in a queue.
fn has_queued_packets() -> bool {
    const BACKLOG_COLUMN: usize = 11;
    let table = std::fs::read_to_string("/proc/net/softnet_stat").unwrap_or_default();
    table.lines().any(|row| row.split(' ').nth(BACKLOG_COLUMN).is_some_and(|it| it != "00000000"))
}
