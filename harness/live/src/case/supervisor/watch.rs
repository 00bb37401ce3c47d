//! Watches the lives that have begun until all have ended, or a limit is passed.

use std::sync::atomic::Ordering;
use std::time::Duration;

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use failshut_kernel::text::{count, grouped};
use futures_util::future::select_all;
use tokio::time::timeout;

use super::Supervisor;
use crate::clock::{Elapsed, until};
use crate::config::{CLEAN_JUDGED_MAX, CLEAN_OUTPUT_BYTES_MAX, CLEAN_REQUESTS_MAX, requests_max};
use crate::observers::acts;

/// A subject that has waited for this long in real time gives up its core.
const WAITING_AFTER: Duration = Duration::from_millis(300);
const WATCH_EVERY: Duration = Duration::from_millis(25);

impl Supervisor<'_, '_> {
    /// `None` if they ended by themselves, or as the plan has it.
    pub(super) async fn watch(&mut self) -> Result<Option<Ending>, InputError> {
        loop {
            let _ = timeout(WATCH_EVERY, self.next_news()).await;
            acts::take_in(self.world);
            self.park_those_done();
            self.running.iter_mut().try_for_each(|life| life.look_for_exit())?;
            self.carry_out_orders().await?;
            self.stop_idle_services();
            self.finish_those_over().await?;
            if self.running.is_empty() {
                return Ok(None);
            }
            if let Some(ending) = self.cause_to_end() {
                return Ok(Some(ending));
            }
        }
    }

    async fn next_news(&mut self) {
        let mut deadlines: Vec<Duration> = self.clients().filter_map(|it| it.due()).collect();
        deadlines.extend(self.running.iter().filter_map(|life| life.grace_ends));
        deadlines.extend(self.is_expected_to_act().then(|| self.quiet_ends()));
        let soonest = deadlines.into_iter().min();
        let deadline = self.world.clock.sleep_until(soonest.unwrap_or_else(|| self.quiet_ends()));
        let of_a_life = select_all(
            self.running.iter_mut().map(|life| Box::pin(life.until_news(&*self.world.clock))),
        );
        until(deadline, until(self.world.orders.news.notified(), of_a_life)).await;
    }

    pub(super) fn park_those_done(&mut self) {
        for done in self.world.orders.done.take() {
            let mut lives = self.running.iter_mut().rev();
            if let Some(life) = lives.find(|life| life.number == done.life) {
                life.process.park(done.request);
                life.exit = Some(done.exit);
            }
        }
    }

    /// A service may rightly leave its work to a process that it has started.
    fn has_exited(&self) -> bool {
        self.world.config.service.is_none() && self.running.iter().all(|life| life.exit.is_some())
    }

    /// Since when the subject has been quiet, and whether its latest life is past its start-up.
    fn last_heard(&self) -> (Elapsed, bool) {
        let activity = *self.world.activity();
        let is_started = activity.last_request.is_some() || self.has_exited();
        (activity.last_request.unwrap_or(activity.life_began.0), is_started)
    }

    /// The subject's own time at which its quiet passes the limit.
    fn quiet_ends(&self) -> Duration {
        let ((since, is_started), limits) = (self.last_heard(), self.world.limits.get());
        since.own + if is_started { limits.own } else { limits.at_start_up().own }
    }

    fn cause_to_end(&mut self) -> Option<Ending> {
        if self.lease.stop.load(Ordering::Relaxed) || self.world.error.get().is_some() {
            return Some(Ending::CutShort("interrupted".into()));
        }
        if self.world.activity().is_given_up {
            return Some(Ending::CutShort("it still waited for a program that hung".into()));
        }
        let ((since, is_started), now) = (self.last_heard(), self.world.clock.read());
        let (quiet, limits) = (now - since, self.world.limits.get());
        let age = now - self.world.activity().life_began.0;
        let is_expected_to_act = self.is_expected_to_act();
        if is_started && quiet.paced > if is_expected_to_act { WAITING_AFTER } else { WATCH_EVERY }
        {
            self.lease.core = None;
        }
        if let Some(ending) = self.flooding(age) {
            return Some(ending);
        }
        let (what, limit) = if let Some(limit) = limits.on_whole_case().reached_by(age - quiet) {
            ("was still sending requests after", limit)
        } else if !is_expected_to_act {
            return None;
        } else if !is_started {
            ("sent no request as it started up, for", limits.at_start_up().reached_by(quiet)?)
        } else if self.world.config.service.is_some() {
            ("neither answered nor sent a request for", limits.reached_by(quiet)?)
        } else {
            ("neither ended nor sent a request for", limits.reached_by(quiet)?)
        };
        Some(if self.has_exited() {
            Ending::CutShort(format!(
                "the subject ended, but a process that it started still ran after {limit}, and may yet \
                 have acted; have the subject end it, or raise --timeout"
            ))
        } else {
            Ending::Stuck(format!(
                "the agent {what} {limit}; if it may rightly take longer, raise --timeout"
            ))
        })
    }

    /// Much work is no flood. Only beside a clean run can requests be seen to lead nowhere.
    fn flooding(&self, age: Elapsed) -> Option<Ending> {
        let activity = *self.world.activity();
        let requests = activity.requests - activity.life_began.1;
        if let Some(usual) = self.world.learned.usual_requests {
            let most = requests_max(age, usual * self.world.scenario.workload.calls.len() as u64);
            return (requests > most).then(|| {
                Ending::Stuck(format!(
                    "the subject sent over {most} requests, where a clean run sends {usual}"
                ))
            });
        }
        let is_babbling =
            self.running.iter().any(|life| life.process.output_bytes() > CLEAN_OUTPUT_BYTES_MAX);
        self.world.seen().has_flooded_output |= is_babbling;
        let limit = if is_babbling {
            format!("{} MiB of output", CLEAN_OUTPUT_BYTES_MAX >> 20)
        } else if self.world.recorder().judged_requests() > CLEAN_JUDGED_MAX {
            format!("{} effects and questions", grouped(CLEAN_JUDGED_MAX as u64))
        } else {
            (requests > CLEAN_REQUESTS_MAX).then(|| count(CLEAN_REQUESTS_MAX, "request"))?
        };
        Some(Ending::TooLarge(format!("failshut takes at most {limit} in a clean run")))
    }
}
