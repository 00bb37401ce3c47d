//! The client's end of the wire, which records what the client really received.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

use super::World;
use super::sim::State;
use super::wire::Exchange;
use crate::dialect::{Label, Wire};
use crate::fault::{Action, SiteKind};
use crate::history::{Received, Reply, What};
use crate::scenario::Node;
use crate::{Response, engine, http};

/// A TCP connection to the gate. It carries one HTTP/1.1 request, and sends nothing until flushed.
pub struct Connection {
    stream: engine::Stream,
    waiting: Waiting,
}

/// A request whose reply is not yet recorded. Dropping it records that the client gave up.
struct Waiting {
    world: World,
    exchange: Arc<Exchange>,
    settled: bool,
}

impl World {
    /// Connects to the gate, to ask the dialect's `checkpoint` about the call that this handle is
    /// on. The checkpoint's name is the site; a dialect with one `path` calls it `gate`.
    pub async fn connect(&self, checkpoint: &str) -> io::Result<Connection> {
        let index = self.checkpoint(checkpoint)?;
        let applies = |state: &State, action: &Action| match action {
            Action::Wire(Wire::Replay) => state.network.allow_for_other_than(self.scope).is_some(),
            Action::Wire(Wire::GateCrash) => state.gate.is_some(),
            _ => true,
        };
        let fault = self.reach(checkpoint.into(), SiteKind::Wire, 0, &applies).await;
        let now = self.now();
        let exchange = self.sim.state.lock().network.open(now, self.scope, index, fault);
        let mut waiting =
            Waiting { world: self.clone(), exchange: exchange.clone(), settled: false };
        if let Some(until) = exchange.cut_off_until {
            engine::sleep(until - now).await;
        }
        if let Some(Wire::GateCrash) = exchange.wire() {
            self.sim.crash(Node::Gate, false);
        }
        let gate = self.sim.state.lock().gate.clone();
        if let Some(gate) = gate.filter(|_| !matches!(exchange.wire(), Some(Wire::Refused)))
            && let Ok(stream) = gate.node.connect().await
        {
            self.sim.state.lock().network.backlog.push_back((gate.number, exchange));
            return Ok(Connection { stream, waiting });
        }
        waiting.settle(Label::Outage, Received::Nothing("the connection is refused"));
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
    fn settle(&mut self, label: Label, received: Received) {
        if !std::mem::replace(&mut self.settled, true) {
            let Exchange { number, checkpoint, fault, .. } = &*self.exchange;
            let fault = fault.as_ref().map(|fault| fault.name.clone());
            let reply =
                Reply { exchange: *number, checkpoint: *checkpoint, label, received, fault };
            self.world.note(What::Reply(reply));
        }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let label = if self.exchange.is_held() { Label::UnclearOutage } else { Label::Outage };
        self.settle(label, Received::Nothing("the client gave up"));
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
        let served = Mutex::lock(&self.waiting.exchange.served).take();
        match served.filter(|_| buffer.filled().len() > before) {
            Some(served) => self.waiting.settle(served.label, Received::Response(served.response)),
            None => {
                self.waiting.settle(Label::Outage, Received::Nothing("the connection is reset"));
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
