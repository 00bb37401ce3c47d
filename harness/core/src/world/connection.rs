//! The client's end of the wire, which records what the client really received.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use failshut_kernel::fault::{Action, SiteKind, Wire};
use failshut_kernel::http;
use failshut_kernel::http::Response;
use failshut_kernel::ids::Node;
use failshut_kernel::stage::Delivery;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::World;
use super::sim::State;
use super::sleep::sleep;
use super::wire::Line;
use crate::engine;

/// A TCP connection to the gate. It carries one HTTP/1.1 request, and sends nothing until flushed.
pub struct Connection {
    stream: engine::Stream,
    waiting: Waiting,
}

/// A request whose reply is not yet recorded. Dropping it records that the client gave up.
struct Waiting {
    world: World,
    line: Arc<Line>,
    settled: bool,
}

impl World {
    /// Connects to the gate, to ask the dialect's `checkpoint` about the call that this handle is
    /// on. The checkpoint's name is the site; a dialect with one `path` calls it `gate`.
    pub async fn connect(&self, checkpoint: &str) -> io::Result<Connection> {
        let index = self.checkpoint(checkpoint)?;
        let applies = |state: &State, action: &Action| match action {
            Action::Wire(Wire::GateCrash) => state.gate.is_some(),
            Action::Cancel => self.can_be_cancelled(state),
            _ => true,
        };
        let fault = self.reach(checkpoint.into(), SiteKind::Wire, 0, &applies).await;
        let exchange = self.on_stage(|stage| stage.open_exchange(self.scope, index, fault)).await;
        if exchange.is_cancelled {
            self.cancel();
        }
        let line = Arc::new(Line { exchange, served: Mutex::default() });
        let mut waiting = Waiting { world: self.clone(), line: line.clone(), settled: false };
        if let Some(time) = line.exchange.cut_off_for {
            sleep(time).await;
        }
        if let Some(Wire::GateCrash) = line.exchange.wire() {
            self.sim.crash(Node::Gate, false);
        }
        let gate = self.sim.state.lock().gate.clone();
        if let Some(gate) = gate.filter(|_| !matches!(line.exchange.wire(), Some(Wire::Refused)))
            && let Ok(stream) = gate.node.connect().await
        {
            self.sim.state.lock().backlog.push_back((gate.number, line));
            return Ok(Connection { stream, waiting });
        }
        waiting.settle(Delivery::Refused);
        Err(io::ErrorKind::ConnectionRefused.into())
    }

    /// Posts `body` to `checkpoint`, as a bare HTTP client would: once, and with no time limit.
    pub async fn post(&self, checkpoint: &str, body: &str) -> io::Result<Response> {
        let path = &self.sim.scenario.dialect.checkpoints[self.checkpoint(checkpoint)?].path;
        let (path, length) = (path.replace('*', "agent/allow"), body.len());
        let mut connection = self.connect(checkpoint).await?;
        let head = format!("POST {path} HTTP/1.1\r\nhost: gate\r\ncontent-length: {length}\r\n");
        connection.write_all(format!("{head}\r\n{body}").as_bytes()).await?;
        connection.flush().await?;
        let mut bytes = Vec::new();
        connection.read_to_end(&mut bytes).await?;
        http::parse_response(&bytes).ok_or(io::ErrorKind::InvalidData.into())
    }

    /// The names of the dialect's checkpoints, in the order in which they are to be asked.
    pub fn checkpoints(&self) -> impl Iterator<Item = &str> + Send {
        self.sim.scenario.dialect.checkpoints.iter().map(|checkpoint| checkpoint.name.as_str())
    }

    fn checkpoint(&self, name: &str) -> io::Result<usize> {
        let unknown = || io::Error::other(format!("the dialect has no checkpoint `{name}`"));
        self.checkpoints().position(|other| other == name).ok_or_else(unknown)
    }
}

impl Waiting {
    fn settle(&mut self, delivery: Delivery) {
        if !std::mem::replace(&mut self.settled, true) {
            self.world.if_alive(|stage| stage.deliver(&self.line.exchange, delivery));
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.settle(Delivery::GaveUp);
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(context, buffer))?;
        if self.waiting.settled || before == buffer.capacity() {
            return Poll::Ready(Ok(()));
        }
        // A reply is sent in one piece, so a client that has its first byte can have it all.
        let served = Mutex::lock(&self.waiting.line.served).take();
        match served.filter(|_| buffer.filled().len() > before) {
            Some(served) => self.waiting.settle(Delivery::Served(served)),
            None => {
                self.waiting.settle(Delivery::Reset);
                return Poll::Ready(Err(io::ErrorKind::ConnectionReset.into()));
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
