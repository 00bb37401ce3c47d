//! The client of one life of a service. It waits until that is ready, sends its requests, and says when
//! the service has become idle.

pub mod idle;
mod port;
mod request;

use std::time::Duration;

use failshut_kernel::calls::{REPLY_SITE, REQUEST_SITE};
use failshut_kernel::history::ClientStep;
use failshut_kernel::http::Response;
use futures_util::future::{LocalBoxFuture, select_all};
use idle::Quiet;

use crate::clock::Reading;
use crate::launch::Service;
use crate::place::Place;
use crate::world::World;

pub use port::Port;

const FIRST_KNOCK: Duration = Duration::from_millis(5);
const ACCEPTED: u16 = 202;

pub struct Caller<'a> {
    world: &'a World<'a>,
    service: &'a Service,
    place: Place,
    _port: Port,
    /// `None` once the service is ready.
    readiness: Option<LocalBoxFuture<'a, ()>>,
    open: Vec<Open<'a>>,
    /// The status of the latest reply. A request that got none has 0.
    status: u16,
    /// What is to be sent once the service is quiet.
    next: Option<Errand>,
    /// When the client last did or got anything.
    since: Reading,
    has_repeated: bool,
}

/// A request that awaits its reply. Dropping it hangs up.
struct Open<'a> {
    number: usize,
    reply: LocalBoxFuture<'a, Option<Response>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Errand {
    /// The request of the life's own run.
    First,
    Repeat,
    /// That of another run.
    Another,
}

/// How a life went, as its client saw it.
pub struct Outcome {
    pub how: String,
    pub has_failed: bool,
}

impl<'a> Caller<'a> {
    pub fn new(world: &'a World<'a>, service: &'a Service, place: Place, port: Port) -> Self {
        Self {
            readiness: Some(Box::pin(until_ready(world, service, place.clone()))),
            since: world.clock.read(),
            open: Vec::new(),
            status: 0,
            next: None,
            has_repeated: false,
            _port: port,
            world,
            service,
            place,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.readiness.is_none()
    }

    pub fn awaits_reply(&self) -> bool {
        !self.open.is_empty()
    }

    /// Waits until the service is ready, or has answered. Nothing is lost if it is dropped.
    pub async fn until_news(&mut self) {
        if let Some(readiness) = &mut self.readiness {
            readiness.await;
            self.readiness = None;
            self.begin();
        } else if self.awaits_reply() {
            let (reply, at, _) = select_all(self.open.iter_mut().map(|open| &mut open.reply)).await;
            let number = self.open.remove(at).number;
            self.status = reply.as_ref().map_or(0, |reply| reply.status);
            self.world.lock().is_accepted |= (200..300).contains(&self.status);
            self.close(number, ClientStep::Gets(reply));
        } else {
            std::future::pending().await
        }
    }

    /// A request that an earlier life accepted is this one's to finish, unless it may be repeated.
    fn begin(&mut self) {
        if self.world.lock().is_accepted && !self.service.redelivers {
            (self.status, self.since) = (ACCEPTED, self.world.note_work());
            return;
        }
        self.send(Errand::First);
        if self.world.witness().is_redelivered_at(REQUEST_SITE) {
            self.send(Errand::Repeat);
        }
    }

    pub fn send(&mut self, errand: Errand) {
        let Self { world, service, .. } = *self;
        let place = match errand {
            Errand::Another => self.place.for_another_run(),
            Errand::First | Errand::Repeat => self.place.clone(),
        };
        let line = service.request.to_string();
        let number = world.witness().send_request(line, errand == Errand::Repeat);
        let sent = request::send(world, place.own_port, &request::for_run(service, &place));
        let reply = Box::pin(async move { request::reply(sent.ok()?).await });
        self.open.push(Open { number, reply });
        (self.next, self.since) = (None, world.note_work());
        self.has_repeated |= errand == Errand::Repeat;
    }

    pub fn hang_up(&mut self) {
        for open in std::mem::take(&mut self.open) {
            self.status = 0;
            self.close(open.number, ClientStep::HangsUp);
        }
    }

    /// The service has ended, so nobody is left to answer.
    pub fn give_up(&mut self) {
        for open in std::mem::take(&mut self.open) {
            self.world.witness().stage.close_request(open.number, ClientStep::Gets(None));
        }
    }

    fn close(&mut self, number: usize, step: ClientStep) {
        self.world.witness().stage.close_request(number, step);
        self.since = self.world.note_work();
        if !self.awaits_reply() {
            self.next = self.next_errand();
        }
    }

    /// A client that may repeat its request does so once after a failure, as real ones do.
    fn next_errand(&self) -> Option<Errand> {
        let mut witness = self.world.witness();
        if witness.stage.has_next_request() {
            return Some(Errand::Another);
        }
        let may_retry =
            self.service.redelivers && !self.has_repeated && witness.stage.may_redeliver();
        let retries = may_retry && self.has_failed() && witness.stage.any_fault_fired();
        (retries || witness.is_redelivered_at(REPLY_SITE)).then_some(Errand::Repeat)
    }

    fn has_failed(&self) -> bool {
        !(100..500).contains(&self.status)
    }

    /// Since when neither side has done anything, and for how long that must go on. `None` while
    /// either awaits the other.
    fn quiet(&self) -> Option<(Reading, Quiet)> {
        let activity = self.world.lock().activity;
        let since =
            activity.last_request.filter(|it| it.real > self.since.real).unwrap_or(self.since);
        let works_on = [0, ACCEPTED].contains(&self.status);
        let needed = match self.next {
            Some(_) => Quiet::before_next_request(works_on),
            None => Quiet::before_stop(works_on, self.service.idle),
        };
        (self.is_ready() && !self.awaits_reply() && activity.in_flight == 0)
            .then_some((since, needed))
    }

    /// The subject's own time at which there is something to do.
    pub fn due(&self) -> Option<Duration> {
        if !self.is_ready() {
            return Some(self.since.own + self.world.limits().at_start_up().own);
        }
        self.quiet().map(|(since, needed)| since.own + needed.own)
    }

    /// Does what is due. Gives the outcome once the service is to be stopped.
    pub fn look(&mut self) -> Option<Outcome> {
        let now = self.world.clock.read();
        if !self.is_ready() {
            let limit = self.world.limits().at_start_up().reached_by(now - self.since)?;
            return Some(Outcome {
                how: format!("the service is not ready after {limit}"),
                has_failed: true,
            });
        }
        let (since, needed) =
            self.quiet().filter(|(since, needed)| needed.is_reached_by(now - *since))?;
        if let Some(errand) = self.next {
            self.send(errand);
            return None;
        }
        self.world.lock().has_cut_a_wait |=
            self.service.idle.is_none() && (now - since).own < needed.own;
        Some(Outcome {
            how: "the service is idle, and is stopped".into(),
            has_failed: self.has_failed(),
        })
    }

    /// What it waits for, in words.
    pub fn readiness(&self) -> String {
        match &self.service.ready {
            Some(route) => format!("answer `{route}` with a 2xx on the port that it was given"),
            None => "listen on the port that it was given".into(),
        }
    }
}

async fn until_ready(world: &World<'_>, service: &Service, place: Place) {
    let began = world.clock.read().own;
    while !is_ready(world, service, &place).await {
        world.sleep(FIRST_KNOCK.max((world.clock.read().own - began) / 8)).await;
    }
}

async fn is_ready(world: &World<'_>, service: &Service, place: &Place) -> bool {
    let probe = service.ready.as_ref().map(|route| request::encode(route, Vec::new(), "", place));
    match request::send(world, place.own_port, probe.as_deref().unwrap_or_default()) {
        Ok(stream) if probe.is_some() => {
            request::reply(stream).await.is_some_and(|reply| (200..300).contains(&reply.status))
        }
        sent => sent.is_ok(),
    }
}
