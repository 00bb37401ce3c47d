//! Carries requests and replies over HTTP/1.1 and HTTP/2, plain or under TLS.
//!
//! hyper gives up on a request whose client has gone, and a peer must not. So hyper only hands each
//! request over, and the peer answers it beside the connection, in the same task.

pub mod body;
mod client;
mod listener;
mod target;
mod tls;

use std::convert::identity;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;

pub use client::{Client, Waiter};
use client::{Link, Reply};
use failshut_kernel::http::{Request, parse_request, typed};
use futures_util::future::{LocalBoxFuture, join3};
use futures_util::{StreamExt, TryFutureExt, stream};
use hyper::Version;
use hyper::body::Incoming;
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, CONNECTION, CONTENT_TYPE, HeaderValue, UPGRADE, USER_AGENT,
};
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
pub use listener::Listener;
pub use target::Target;
pub use tls::{authority, practice_server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::clock::{CaseClock, until};

/// Whoever is at failshut's end of a connection.
pub trait Handler {
    /// It has no `target` if it was meant for one of failshut's own ports.
    async fn answer(&self, request: Request, target: Option<Target>, client: Client);

    fn refuse(&self, why: Unreadable, target: Option<&Target>);

    /// A connection that was meant for this host has been made.
    fn note_connection(&self, target: &Target);
}

/// Why what came on a connection is no request.
pub enum Unreadable {
    NotHttp(String),
    /// Mostly, the client does not trust the certificate.
    Handshake(String),
    /// It is HTTP, and is broken or too large.
    BadRequest(String),
}

/// The connections of one case.
pub struct Transport<'a> {
    clock: &'a dyn CaseClock,
}

type Arrival = (hyper::Request<Incoming>, oneshot::Sender<Reply>);

/// Keeps the streams of HTTP/2 in the case's own task, where the clock sees them at work.
#[derive(Clone)]
struct InTask(UnboundedSender<LocalBoxFuture<'static, ()>>);

impl<F: Future<Output = ()> + 'static> hyper::rt::Executor<F> for InTask {
    fn execute(&self, stream: F) {
        let _ = self.0.send(Box::pin(stream));
    }
}

impl<'a> Transport<'a> {
    pub fn new(clock: &'a dyn CaseClock) -> Self {
        Self { clock }
    }

    /// Until the connection has ended, and each of its requests has been dealt with.
    pub async fn serve(
        &self,
        mut stream: TcpStream,
        target: Option<Target>,
        handler: &impl Handler,
    ) {
        self.clock.note_connection(&stream);
        let link = match Link::to(&stream) {
            Ok(link) => Rc::new(link),
            Err(error) => return handler.refuse(Unreadable::BadRequest(error.to_string()), None),
        };
        let target = &open_tunnel(&mut stream).await.or(target);
        target.iter().for_each(|target| handler.note_connection(target));
        let ((arrive, arrivals), (spawn, streams)) = (unbounded_channel(), unbounded_channel());
        let speaking = async {
            let mut spoken = pin!(speak(stream, target.as_ref(), arrive, InTask(spawn)));
            let acknowledging =
                poll_fn(|context| (spoken.as_mut().poll(context), link.acknowledge()).0);
            if let Some(Err(why)) = until(link.is_dropped.notified(), acknowledging).await {
                handler.refuse(why, target.as_ref());
            }
        };
        let answering = for_each(arrivals, |(request, reply): Arrival| {
            let target = target_of(&request, target.as_ref());
            self.answer(request, target, Client::new(link.clone(), reply), handler)
        });
        // In this order, a reply is written in the same turn in which it is given.
        join3(answering, for_each(streams, identity), speaking).await;
    }

    async fn answer(
        &self,
        request: hyper::Request<Incoming>,
        target: Option<Target>,
        client: Client,
        handler: &impl Handler,
    ) {
        if let Some(protocol) = other_protocol(&request) {
            handler.refuse(Unreadable::NotHttp(format!("it is {protocol}")), target.as_ref());
            return client.reset();
        }
        self.clock.note_transfer(true);
        let request = body::read(request).await;
        self.clock.note_transfer(false);
        match request {
            Ok(Some(request)) => handler.answer(request, target, client).await,
            Ok(None) => {}
            Err(why) => {
                handler.refuse(Unreadable::BadRequest(why.clone()), target.as_ref());
                client.send(&typed(400, "text/plain", why));
            }
        }
    }
}

async fn for_each<T, F: Future<Output = ()>>(
    mut all: UnboundedReceiver<T>,
    work: impl FnMut(T) -> F,
) {
    stream::poll_fn(|context| all.poll_recv(context)).for_each_concurrent(None, work).await;
}

/// The error is for what is no request. A connection that merely breaks has none.
async fn speak(
    stream: TcpStream,
    target: Option<&Target>,
    arrive: UnboundedSender<Arrival>,
    executor: InTask,
) -> Result<(), Unreadable> {
    let Some((stream, is_tls)) = tls::accept_if_offered(stream, target).await? else {
        return Ok(());
    };
    let service = service_fn(move |request| {
        let (reply, replied) = oneshot::channel();
        let closes = is_written_by_hand(&request);
        let _ = arrive.send((request, reply));
        replied.map_ok(move |mut reply: Reply| {
            reply
                .headers_mut()
                .extend(closes.then(|| (CONNECTION, HeaderValue::from_static("close"))));
            reply
        })
    });
    let mut server = auto::Builder::new(executor);
    // A plain client may shut its sending half, and still await the reply.
    server.http1().half_close(!is_tls).auto_date_header(false);
    let error = server.serve_connection(TokioIo::new(stream), service).await.err();
    match error.and_then(|error| error.downcast::<hyper::Error>().ok()) {
        Some(error) if error.is_parse() => Err(Unreadable::NotHttp(error.to_string())),
        _ => Ok(()),
    }
}

/// If the client takes failshut for a proxy, and asks for a tunnel, gives where that is to lead.
async fn open_tunnel(stream: &mut TcpStream) -> Option<Target> {
    let mut start = [0; 8];
    stream.peek(&mut start).await.ok().filter(|_| start == *b"CONNECT ")?;
    let target = Target::parse(&read_own_request(stream).await?.path, 443)?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.ok().map(|()| target)
}

/// A request to a proxy names its host in full. Any other goes where its connection does.
fn target_of(request: &hyper::Request<Incoming>, connected: Option<&Target>) -> Option<Target> {
    let named = request.uri().authority().filter(|_| request.version() < Version::HTTP_2);
    let port = if request.uri().scheme_str() == Some("https") { 443 } else { 80 };
    named.and_then(|it| Target::parse(it.as_str(), port)).or(connected.cloned())
}

/// Those that only begin as HTTP.
fn other_protocol(request: &hyper::Request<Incoming>) -> Option<&'static str> {
    let begins = |name, start: &[u8]| {
        let value = request.headers().get(name).map(|it| it.as_bytes().to_ascii_lowercase());
        value.is_some_and(|value| value.starts_with(start))
    };
    let is_grpc = begins(CONTENT_TYPE, b"application/grpc").then_some("gRPC");
    // The model turns this one down, and its client then uses HTTP.
    let is_to_model = request.uri().path().ends_with("/responses");
    is_grpc.or((begins(UPGRADE, b"websocket") && !is_to_model).then_some("a WebSocket"))
}

/// Such a client may read its reply up to the end of the connection. Each library sends one of these.
fn is_written_by_hand(request: &hyper::Request<Incoming>) -> bool {
    let signs = [CONNECTION, USER_AGENT, ACCEPT, ACCEPT_ENCODING];
    request.version() < Version::HTTP_2
        && !signs.iter().any(|it| request.headers().contains_key(it))
}

/// A request from a helper of failshut's own, on a connection that hyper does not have.
pub async fn read_own_request(stream: &mut TcpStream) -> Option<Request> {
    let mut bytes = Vec::new();
    while let Ok(1..) = stream.read_buf(&mut bytes).await {
        if let Some(request) = parse_request(&bytes).ok()? {
            return Some(request);
        }
    }
    None
}
