//! The madsim engine: seeded scheduling, nodes and simulated TCP.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use futures_util::future::BoxFuture;
use madsim::net::TcpListener;
pub use madsim::net::TcpStream as Stream;
use madsim::runtime::{Handle, NodeHandle, Runtime};
pub use madsim::time::{Instant, sleep};

pub const NAME: &str = "madsim";

pub fn run(seed: u64, main: impl Future<Output = ()>) {
    let mut config = madsim::Config::default();
    config.net.send_latency = super::LATENCY..super::LATENCY + Duration::from_micros(1);
    Runtime::with_seed_and_config(seed, config).block_on(main);
}

#[derive(Clone)]
pub struct Node {
    handle: NodeHandle,
    address: SocketAddr,
}

impl Node {
    pub fn start(number: u32) -> Self {
        let ip = Ipv4Addr::from(0x0a00_0001 + number);
        Self {
            handle: Handle::current().create_node().ip(ip.into()).build(),
            address: (ip, 80).into(),
        }
    }

    pub fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.handle.spawn(task);
    }

    pub fn kill(&self) {
        Handle::current().kill(self.handle.id());
    }

    /// Must be called from a task on this node.
    pub async fn listen(&self) -> io::Result<Listener> {
        TcpListener::bind(self.address).await.map(Listener)
    }

    /// Connects to this node. Connections are accepted in the order in which this returns.
    pub async fn connect(&self) -> io::Result<Stream> {
        Stream::connect(self.address).await
    }
}

pub struct Listener(TcpListener);

impl Listener {
    pub async fn accept(&mut self) -> io::Result<Stream> {
        Ok(self.0.accept().await?.0)
    }
}
