//! One start of the subject.

use std::time::Duration;

use failshut_kernel::history::Ending;
use failshut_kernel::input::InputError;
use tokio::sync::oneshot;

use crate::process::{Process, Signal};
use crate::service::{Caller, Outcome};
use crate::until::until;

pub struct Life<'a> {
    /// Counts from 1. An earlier run's is 0.
    pub number: usize,
    pub process: Process,
    /// Only a service has one.
    pub caller: Option<Caller<'a>>,
    /// What that has made of the life, once it has had the service stopped.
    pub outcome: Option<Outcome>,
    /// How the subject said that it ended, while something that it started may still run.
    pub exit: Option<String>,
    /// The subject and all that it started have ended.
    pub is_gone: bool,
    pub is_frozen: bool,
    /// The world has told it to end, or ended it.
    pub is_struck: bool,
    /// The subject's own time at which it is killed, having been told to end.
    pub grace_ends: Option<Duration>,
    /// Those who wait for its end. Dropping a sender wakes its waiter.
    pub mourners: Vec<oneshot::Sender<()>>,
}

impl<'a> Life<'a> {
    pub fn new(number: usize, process: Process, caller: Option<Caller<'a>>) -> Self {
        let (outcome, exit, is_gone, is_frozen, is_struck, grace_ends, mourners) =
            Default::default();
        Self {
            number,
            process,
            caller,
            outcome,
            exit,
            is_gone,
            is_frozen,
            is_struck,
            grace_ends,
            mourners,
        }
    }

    /// Waits until it is gone, or its client has news.
    pub async fn until_news(&mut self) {
        let is_called = self.outcome.is_none();
        let news = async {
            match self.caller.as_mut().filter(|_| is_called) {
                Some(caller) => caller.until_news().await,
                None => std::future::pending().await,
            }
        };
        self.is_gone |= until(news, self.process.all_ended()).await.is_some();
    }

    /// Its client, while that is at work.
    pub fn caller(&mut self) -> Option<&mut Caller<'a>> {
        self.caller.as_mut().filter(|_| self.outcome.is_none() && !self.is_frozen)
    }

    /// Tells it to end by `grace_ends`.
    pub fn terminate(&mut self, grace_ends: Duration) {
        self.process.signal_group(Signal::Terminate);
        self.grace_ends = Some(self.grace_ends.map_or(grace_ends, |it| it.min(grace_ends)));
    }

    pub fn how_it_ended(&self) -> Option<String> {
        self.outcome.as_ref().map(|it| it.how.clone()).or(self.exit.clone())
    }

    pub fn look_for_exit(&mut self) -> Result<(), InputError> {
        let reported = self.process.exit()?;
        self.exit = if self.is_gone {
            reported.or(self.exit.take())
        } else {
            self.exit.take().or(reported)
        };
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.is_gone || self.process.is_idle()
    }

    pub fn ending(&self) -> Ending {
        let lost = Ending::CutShort("the process that watched the subject was killed".into());
        self.how_it_ended().map_or(lost, Ending::Exited)
    }

    pub fn has_failed(&self) -> bool {
        let is_failure = |how: &String| {
            how.contains("signal") || how.contains("status") && !how.ends_with(": 0")
        };
        self.outcome.as_ref().map_or(self.exit.as_ref().is_some_and(is_failure), |it| it.has_failed)
    }
}
