//! A world with one case's nodes, messages and timers, and nothing else: no subject, plan or judge.

use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::history::{Record, What};
use futures_util::FutureExt;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::engine::{self, Node};

const TICK: Duration = Duration::from_millis(1);
/// The means of the benchmark's cases, fixed so that the baseline does not shrink with the simulator.
const TIMERS_SET: u32 = 74;
const TIMERS_FIRED: u32 = 57;

pub struct Traffic {
    nodes: u32,
    /// The bodies of the requests. Each is sent back as its own reply.
    requests: Arc<[Arc<[u8]>]>,
}

impl Traffic {
    pub fn like(record: &Record) -> Self {
        let events = || record.events.iter().map(|event| &event.what);
        let requests = events().filter_map(|what| match what {
            What::Request { body, .. } => Some(body.clone()),
            _ => None,
        });
        let nodes = events().filter(|what| matches!(what, What::Booted { .. })).count() as u32;
        Self { nodes: nodes.max(2), requests: requests.collect() }
    }

    pub fn play(&self) {
        engine::run(0, async {
            let nodes: Vec<Node> = (0..self.nodes).map(Node::start).collect();
            let (done, ended) = tokio::sync::oneshot::channel();
            nodes[0].spawn(serve(nodes[0].clone()).map(drop).boxed());
            let asking = ask(nodes[0].clone(), self.requests.clone());
            nodes[1].spawn(asking.map(|result| drop(done.send(result))).boxed());
            ended.await.expect("the node lives").expect("the gate answers");
            nodes.iter().for_each(Node::kill);
            engine::sleep(TICK).await;
        });
    }
}

async fn serve(node: Node) -> std::io::Result<()> {
    let mut listener = node.listen().await?;
    loop {
        let mut stream = listener.accept().await?;
        let echo = async move {
            let mut bytes = Vec::with_capacity(512);
            stream.read_buf(&mut bytes).await?;
            stream.write_all(&bytes).await?;
            stream.flush().await
        };
        node.spawn(echo.map(drop).boxed());
    }
}

async fn ask(gate: Node, requests: Arc<[Arc<[u8]>]>) -> std::io::Result<()> {
    // One more fires after the nodes are killed.
    for _ in 1..TIMERS_FIRED {
        engine::sleep(TICK).await;
    }
    for _ in TIMERS_FIRED..TIMERS_SET {
        engine::sleep(Duration::from_secs(3600)).now_or_never();
    }
    for request in requests.iter() {
        let mut stream = gate.connect().await?;
        stream.write_all(request).await?;
        stream.flush().await?;
        stream.read_to_end(&mut Vec::with_capacity(1024)).await?;
    }
    Ok(())
}
