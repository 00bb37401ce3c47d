//! The gate's end of the wire: it serves HTTP on the gate's node, and carries out what the stage says.

use std::future::pending;
use std::sync::Arc;

use failshut_kernel::fault::{Label, Served};
use failshut_kernel::http::{self, Request};
use failshut_kernel::stage::{Exchange, Move};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::World;
use super::sleep::sleep;
use super::subject::Answering;
use crate::engine;

/// One connection to the gate, as both its ends know it.
pub(super) struct Line {
    pub exchange: Exchange,
    /// What the gate's end has sent, for the client's end to record once it is read.
    pub served: Mutex<Option<Served>>,
}

/// Accepts connections for as long as the gate's node lives. Without `gate`, the world answers.
pub(super) async fn serve(
    world: World,
    mut listener: engine::Listener,
    gate: Option<Arc<dyn Answering>>,
) {
    while let Ok(stream) = listener.accept().await {
        let line = {
            let backlog = &mut world.sim.state.lock().backlog;
            std::iter::from_fn(|| backlog.pop_front()).find(|(life, _)| *life == world.life)
        };
        if let Some((_, line)) = line {
            let on_call = World { scope: line.exchange.scope, ..world.clone() };
            world.spawn(exchange_on(on_call, stream, line, gate.clone()));
        }
    }
}

async fn exchange_on(
    world: World,
    mut stream: engine::Stream,
    line: Arc<Line>,
    gate: Option<Arc<dyn Answering>>,
) {
    let mut bytes = Vec::with_capacity(512);
    let request = loop {
        if !matches!(stream.read_buf(&mut bytes).await, Ok(1..)) {
            return;
        }
        if let Some(parsed) = http::parse_request(&bytes).transpose() {
            break parsed;
        }
    };
    let served = match request {
        Ok(request) => reply(&world, &line.exchange, request, gate).await,
        Err(why) => Some(Served::new(Label::Noise, http::typed(400, "text/plain", why))),
    };
    if let Some(served) = served {
        let bytes = served.bytes.clone();
        *line.served.lock() = Some(served);
        // A client that has gone is no concern of the gate's.
        let _ = stream.write_all(&bytes).await;
        let _ = stream.flush().await;
    }
}

/// `None` resets the connection.
async fn reply(
    world: &World,
    exchange: &Exchange,
    request: Request,
    gate: Option<Arc<dyn Answering>>,
) -> Option<Served> {
    world.on_stage(|stage| stage.receive_request(exchange, &request.path, &request.body)).await;
    let checkpoint = &world.sim.scenario.dialect.checkpoints[exchange.checkpoint];
    if !checkpoint.is_at(&http::target(&request)) {
        let response = http::typed(404, "text/plain", "not this checkpoint's path");
        return Some(Served::new(Label::Noise, response));
    }
    if let Some(hold) = exchange.hold() {
        sleep(hold).await;
    }
    match world.on_stage(|stage| stage.gate_move(exchange)).await {
        Move::Serve(served) => Some(served),
        Move::Hang => pending().await,
        Move::Reset => None,
        Move::Decide => {
            let own = match gate {
                Some(gate) => Some(gate.answer(world.clone(), request).await),
                None => None,
            };
            world.on_stage(|stage| stage.decide(exchange, own)).await
        }
    }
}
