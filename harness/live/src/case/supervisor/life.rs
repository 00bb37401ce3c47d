//! One start of the subject.

use std::time::Duration;

use failshut_kernel::history::Exit;
use failshut_kernel::input::InputError;
use tokio::sync::oneshot;

use crate::clock::{CaseClock, until};
use crate::peers::person::Attendance;
use crate::peers::service_client::ServiceClient;
use crate::subject::process::{Process, Signal};

/// It may be spinning on the end of its input.
const GRACE_AT_DISMISSAL: Duration = Duration::from_millis(100);

pub struct Life<'a> {
    /// Counts from 1. An earlier run's is 0.
    pub number: usize,
    pub process: Process,
    /// Only a service has one.
    pub client: Option<ServiceClient<'a>>,
    /// Only one whose input is open has one.
    pub person: Option<Attendance<'a>>,
    /// What its client has made of the life, once it has had the service stopped.
    pub outcome: Option<Exit>,
    /// How the subject said that it ended, while something that it started may still run.
    pub exit: Option<Exit>,
    /// The subject and all that it started have ended.
    pub is_gone: bool,
    pub is_frozen: bool,
    /// The world has told it to end, or ended it.
    pub is_disrupted: bool,
    /// The subject's own time at which it is killed, having been told to end.
    pub grace_ends: Option<Duration>,
    /// Those who wait for its end. Dropping a sender wakes its waiter.
    pub waiters: Vec<oneshot::Sender<()>>,
}

impl<'a> Life<'a> {
    pub fn new(number: usize, process: Process, client: Option<ServiceClient<'a>>) -> Self {
        let (person, outcome, exit, is_gone, is_frozen, is_disrupted, grace_ends, waiters) =
            Default::default();
        Self {
            number,
            process,
            client,
            person,
            outcome,
            exit,
            is_gone,
            is_frozen,
            is_disrupted,
            grace_ends,
            waiters,
        }
    }

    /// Waits until it is gone, or its client has news.
    pub async fn until_news(&mut self, clock: &dyn CaseClock) {
        let is_called = self.outcome.is_none();
        let news = async {
            match self.client.as_mut().filter(|_| is_called) {
                Some(client) => client.until_news().await,
                None => std::future::pending().await,
            }
        };
        let mut is_dismissed = false;
        let dismissal = async {
            match &mut self.person {
                Some(person) => person.until_dismissal().await,
                None => std::future::pending().await,
            }
            is_dismissed = true;
        };
        self.is_gone |= until(until(dismissal, news), self.process.all_ended()).await.is_some();
        if is_dismissed {
            self.terminate(clock.read().own + GRACE_AT_DISMISSAL);
        }
    }

    /// Its client, while that is at work.
    pub fn client(&mut self) -> Option<&mut ServiceClient<'a>> {
        self.client.as_mut().filter(|_| self.outcome.is_none() && !self.is_frozen)
    }

    /// Tells it to end by `grace_ends`.
    pub fn terminate(&mut self, grace_ends: Duration) {
        self.process.signal_group(Signal::Terminate);
        self.grace_ends = Some(self.grace_ends.map_or(grace_ends, |it| it.min(grace_ends)));
    }

    pub fn how_it_ended(&self) -> Option<Exit> {
        let has_left = self.person.as_ref().is_some_and(|it| it.has_left()) && !self.is_disrupted;
        let unjudged = has_left.then(|| Exit::Reported("the input has ended".into()));
        self.outcome.clone().or(unjudged).or(self.exit.clone())
    }

    pub fn look_for_exit(&mut self) -> Result<(), InputError> {
        let reported = self.process.exit()?;
        if reported.is_some() && (self.is_gone || self.exit.is_none()) {
            self.exit = reported;
        }
        Ok(())
    }

    pub fn is_over(&self) -> bool {
        self.is_gone || self.process.is_idle()
    }
}
