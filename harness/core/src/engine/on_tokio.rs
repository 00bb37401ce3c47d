//! The tokio engine: a paused current-thread runtime and in-memory pipes.

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
pub use tokio::io::DuplexStream as Stream;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
pub use tokio::time::{Instant, sleep};

pub const NAME: &str = "tokio";

const PIPE_BYTES: usize = 1 << 20;

pub fn run(_seed: u64, main: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()
        .expect("a runtime without I/O needs nothing from the system")
        .block_on(main);
}

#[derive(Clone, Default)]
pub struct Node(Arc<Mutex<Tasks>>);

#[derive(Default)]
struct Tasks {
    running: Vec<AbortHandle>,
    backlog: Option<mpsc::UnboundedSender<Stream>>,
}

impl Node {
    pub fn start(_number: u32) -> Self {
        Self::default()
    }

    pub fn spawn(&self, task: BoxFuture<'static, ()>) {
        let task = tokio::spawn(task).abort_handle();
        self.0.lock().running.push(task);
    }

    pub fn kill(&self) {
        let tasks = std::mem::take(&mut *self.0.lock());
        tasks.running.iter().for_each(AbortHandle::abort);
    }

    pub async fn listen(&self) -> io::Result<Listener> {
        let (backlog, accepted) = mpsc::unbounded_channel();
        self.0.lock().backlog = Some(backlog);
        Ok(Listener(accepted))
    }

    /// Connects to this node. Connections are accepted in the order in which this returns.
    pub async fn connect(&self) -> io::Result<Stream> {
        // As long as a handshake and a round trip take on madsim.
        sleep(super::LATENCY * 5).await;
        let (near, far) = tokio::io::duplex(PIPE_BYTES);
        let sent = self.0.lock().backlog.as_ref().and_then(|backlog| backlog.send(far).ok());
        sent.map(|()| near).ok_or(io::ErrorKind::ConnectionRefused.into())
    }
}

pub struct Listener(mpsc::UnboundedReceiver<Stream>);

impl Listener {
    pub async fn accept(&mut self) -> io::Result<Stream> {
        self.0.recv().await.ok_or(io::ErrorKind::ConnectionAborted.into())
    }
}
