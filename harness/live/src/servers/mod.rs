//! The four loopback servers of one case. No two cases share any.

mod batch;
mod blows;
mod body;
mod client;
mod files;
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod holds;
mod mcp;
mod model;
mod probes;
mod routes;
mod tools;

use std::io;

use client::Client;
use failshut_kernel::http::{self, Request, expects_continue, parse_request, typed};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use model::Model;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;

use crate::place::Ports;
use crate::secrets;
use crate::subject::{Listener, Machine};
use crate::until::until;
use crate::world::World;

#[derive(Clone, Copy)]
enum Server {
    Gate,
    Tool,
    Model,
    Probes,
}

/// What the servers keep from one request to the next.
#[derive(Default)]
struct Memory {
    model: Model,
    sessions: mcp::Sessions,
}

pub struct Servers {
    pub ports: Ports,
    listeners: Vec<(Server, Listener)>,
    /// Bound but not listening: it refuses connections, and no other case can be given the port.
    _closed_gate: Option<TcpSocket>,
}

impl Servers {
    pub fn open(machine: &Machine, is_gate_closed: bool) -> io::Result<Self> {
        let (mut listeners, mut closed_gate) = (Vec::new(), None);
        let mut open = |server| {
            let socket = machine.bind(server as u16)?;
            let port = socket.local_addr()?.port();
            match server {
                Server::Gate if is_gate_closed => closed_gate = Some(socket),
                _ => listeners.push((server, Listener::on(socket)?)),
            }
            io::Result::Ok(port)
        };
        let ports = Ports {
            gate: open(Server::Gate)?,
            tool: open(Server::Tool)?,
            model: open(Server::Model)?,
            probes: open(Server::Probes)?,
        };
        Ok(Self { ports, listeners, _closed_gate: closed_gate })
    }

    /// Serves until `closing` is true, and then what the subject had sent by then. `on_request` is
    /// called before each request is looked at.
    pub async fn serve(
        mut self,
        world: &World<'_>,
        closing: watch::Receiver<bool>,
        on_request: &dyn Fn(),
    ) {
        let memory = &Memory::default();
        let each = self.listeners.drain(..).map(|(server, listener)| {
            world.clock.note_listener(&listener);
            let connections = connections(listener, closing.clone());
            connections.for_each_concurrent(None, move |stream| {
                serve(world, memory, stream, server, on_request)
            })
        });
        join_all(each).await;
    }
}

fn connections(
    listener: Listener,
    closing: watch::Receiver<bool>,
) -> impl stream::Stream<Item = TcpStream> {
    let batches = stream::unfold(Some(listener), move |listener| {
        let mut closing = closing.clone();
        async move {
            let listener = listener?;
            match until(closing.wait_for(|closing| *closing), listener.accept()).await {
                Some(accepted) => {
                    let stream = accepted.map(|(stream, _)| stream).into_iter().collect();
                    Some((stream, Some(listener)))
                }
                None => Some((listener.into_backlog(), None)),
            }
        }
    });
    batches.flat_map(stream::iter)
}

async fn serve(
    world: &World<'_>,
    memory: &Memory,
    mut stream: TcpStream,
    server: Server,
    on_request: &dyn Fn(),
) {
    world.clock.note_connection(&stream);
    // Else the system may hold a reply back, while both ends seem idle.
    let _ = stream.set_nodelay(true);
    let Some(request) = read_request(&mut stream).await else { return };
    let client = Client(stream);
    let path = request.as_ref().map_or("", |request| &request.path);
    // The library's requests and a zygote's are not the subject's own.
    if let (Ok(request), Server::Probes, files::PATH) = (&request, server, path) {
        return files::serve(world, request, client).await;
    }
    on_request();
    if matches!((server, path), (Server::Probes, probes::DONE_PATH)) {
        return answer(world, memory, request, server, client).await;
    }
    world.count_request();
    let is_service = world.launch.service.is_some();
    let is_work = !is_service || request.as_ref().is_ok_and(|it| is_work(world, server, it));
    is_work.then(|| world.note_work());
    world.keep_busy(answer(world, memory, request, server, client)).await;
    (is_work && is_service).then(|| world.note_work());
}

/// An idle service may still look at its gate's health, or poll for data.
fn is_work(world: &World, server: Server, request: &Request) -> bool {
    match server {
        Server::Gate => world.scenario.dialect.window_at(&http::target(request)).is_some(),
        Server::Tool | Server::Model | Server::Probes => {
            !["GET", "HEAD"].contains(&&*request.method)
        }
    }
}

async fn answer(
    world: &World<'_>,
    memory: &Memory,
    request: Result<Request, String>,
    server: Server,
    client: Client,
) {
    let request = request.and_then(body::decompressed);
    // A transcript is long, and no output has it.
    request.iter().for_each(|it| secrets::learn_from(it, !matches!(server, Server::Model)));
    match (request, server) {
        (Ok(request), Server::Gate) => gate::serve(world, request, client).await,
        (Ok(request), Server::Tool) if mcp::is_at(&request.path) => {
            mcp::serve(world, &memory.sessions, request, client).await;
        }
        (Ok(request), Server::Tool) => tools::serve(world, request, client).await,
        (Ok(request), Server::Model) => memory.model.serve(world, request, client).await,
        (Ok(request), Server::Probes) => probes::serve(world, request, client).await,
        (Err(why), _) => {
            // What could not be read may have been an effect, so the case cannot be judged.
            world.fail(format!("the subject sent a request that failshut cannot take: {why}"));
            client.send(&typed(400, "text/plain", why)).await;
        }
    }
}

/// `None` if the client leaves before its request is whole.
pub async fn read_request(stream: &mut TcpStream) -> Option<Result<Request, String>> {
    let (mut bytes, mut has_continued) = (Vec::with_capacity(4096), false);
    while let Ok(1..) = stream.read_buf(&mut bytes).await {
        if let Some(parsed) = parse_request(&bytes).transpose() {
            return Some(parsed);
        }
        if !has_continued && expects_continue(&bytes) {
            has_continued = true;
            stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await.ok()?;
        }
    }
    None
}
