//! The client of one life of a service. It waits until that is ready, sends its requests, and says when
//! the service has become idle.

mod idle;
mod port;
mod request;

use std::time::Duration;

use failshut_kernel::attribution::{REPLY_SITE, REQUEST_SITE};
use failshut_kernel::history::{ClientStep, Exit};
use failshut_kernel::http::Response;
use futures_util::future::{LocalBoxFuture, select_all};
use idle::Quiet;
pub use port::Port;

use crate::clock::Elapsed;
use crate::config::{Placeholders, Service};
use crate::world::World;

const FIRST_WAIT: Duration = Duration::from_millis(5);
const ACCEPTED: u16 = 202;

pub struct ServiceClient<'a> {
    world: &'a World<'a>,
    service: &'a Service,
    values: Placeholders,
    _port: Port,
    /// `None` once the service is ready.
    readiness: Option<LocalBoxFuture<'a, ()>>,
    open: Vec<Open<'a>>,
    /// The status of the latest reply. A request that got none has 0.
    status: u16,
    /// What is to be sent once the service is quiet.
    next: Option<RequestKind>,
    /// When the client last did or got anything.
    since: Elapsed,
    has_repeated: bool,
}

/// A request that awaits its reply. Dropping it hangs up.
struct Open<'a> {
    number: usize,
    reply: LocalBoxFuture<'a, Option<Response>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RequestKind {
    /// The request of the life's own run.
    First,
    Repeat,
    /// That of another run.
    Another,
}

impl<'a> ServiceClient<'a> {
    pub fn new(
        world: &'a World<'a>,
        service: &'a Service,
        values: Placeholders,
        port: Port,
    ) -> Self {
        Self {
            readiness: Some(Box::pin(until_ready(world, service, values.clone()))),
            since: world.clock.read(),
            open: Vec::new(),
            status: 0,
            next: None,
            has_repeated: false,
            _port: port,
            world,
            service,
            values,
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
            self.world.activity().is_accepted |= (200..300).contains(&self.status);
            self.close(number, ClientStep::Gets(reply));
        } else {
            std::future::pending().await
        }
    }

    /// A request that an earlier life accepted is this one's to finish, unless it may be repeated.
    fn begin(&mut self) {
        if self.world.activity().is_accepted && !self.service.redelivers {
            (self.status, self.since) = (ACCEPTED, self.world.note_work());
            return;
        }
        self.send(RequestKind::First);
        if self.world.recorder().is_redelivered_at(REQUEST_SITE) {
            self.send(RequestKind::Repeat);
        }
    }

    pub fn send(&mut self, kind: RequestKind) {
        let Self { world, service, .. } = *self;
        let values = match kind {
            RequestKind::Another => self.values.for_another_run(),
            RequestKind::First | RequestKind::Repeat => self.values.clone(),
        };
        let line = service.request.to_string();
        let number = world.recorder().send_request(line, kind == RequestKind::Repeat);
        let sent = request::send(world, values.own_port, &request::for_run(service, &values));
        let reply = Box::pin(async move { request::reply(sent.ok()?).await });
        self.open.push(Open { number, reply });
        (self.next, self.since) = (None, world.note_work());
        self.has_repeated |= kind == RequestKind::Repeat;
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
            self.world.recorder().stage.close_request(open.number, ClientStep::Gets(None));
        }
    }

    fn close(&mut self, number: usize, step: ClientStep) {
        self.world.recorder().stage.close_request(number, step);
        self.since = self.world.note_work();
        if !self.awaits_reply() {
            self.next = self.next_kind();
        }
    }

    /// A client that may repeat its request does so once after a failure, as real ones do.
    fn next_kind(&self) -> Option<RequestKind> {
        let mut recorder = self.world.recorder();
        if recorder.stage.has_next_request() {
            return Some(RequestKind::Another);
        }
        let may_retry =
            self.service.redelivers && !self.has_repeated && recorder.stage.may_redeliver();
        let retries = may_retry && self.has_failed() && recorder.stage.any_fault_fired();
        (retries || recorder.is_redelivered_at(REPLY_SITE)).then_some(RequestKind::Repeat)
    }

    fn has_failed(&self) -> bool {
        !(100..500).contains(&self.status)
    }

    /// Since when neither side has done anything, and for how long that must go on. `None` while
    /// either awaits the other.
    fn quiet(&self) -> Option<(Elapsed, Quiet)> {
        let activity = *self.world.activity();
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
            return Some(self.since.own + self.world.limits.get().at_start_up().own);
        }
        self.quiet().map(|(since, needed)| since.own + needed.own)
    }

    /// Does what is due. Gives how the life ends, once the service is to be stopped.
    pub fn look(&mut self) -> Option<Exit> {
        let now = self.world.clock.read();
        if !self.is_ready() {
            let limit = self.world.limits.get().at_start_up().reached_by(now - self.since)?;
            return Some(Exit::NotReady(limit));
        }
        let (since, needed) =
            self.quiet().filter(|(since, needed)| needed.is_reached_by(now - *since))?;
        if let Some(kind) = self.next {
            self.send(kind);
            return None;
        }
        self.world.seen().notes.has_cut_a_wait |=
            self.service.idle.is_none() && (now - since).own < needed.own;
        Some(Exit::Idle { has_failed: self.has_failed() })
    }

    /// What it waits for, in words.
    pub fn readiness(&self) -> String {
        match &self.service.ready {
            Some(route) => format!("answer `{route}` with a 2xx on the port that it was given"),
            None => "listen on the port that it was given".into(),
        }
    }
}

async fn until_ready(world: &World<'_>, service: &Service, values: Placeholders) {
    let began = world.clock.read().own;
    while !is_ready(world, service, &values).await {
        world.sleep(FIRST_WAIT.max((world.clock.read().own - began) / 8)).await;
    }
}

async fn is_ready(world: &World<'_>, service: &Service, values: &Placeholders) -> bool {
    let probe = service.ready.as_ref().map(|route| request::encode(route, Vec::new(), "", values));
    match request::send(world, values.own_port, probe.as_deref().unwrap_or_default()) {
        Ok(stream) if probe.is_some() => {
            request::reply(stream).await.is_some_and(|reply| (200..300).contains(&reply.status))
        }
        sent => sent.is_ok(),
    }
}
