//! The gate's end of the wire: it serves HTTP on the gate's node, and plays the wire faults.

use std::collections::VecDeque;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::World;
use crate::dialect::{HELD_FOR, Label, Served, Wire};
use crate::fault::FaultKind;
use crate::history::{Scope, What};
use crate::subject::Answering;
use crate::{Request, Response, engine, http};

const PARTITION_LASTS: Duration = Duration::from_secs(12);

#[derive(Default)]
pub(super) struct Network {
    exchanges: usize,
    /// Connections not yet accepted, each with the life of the gate that it went to.
    pub backlog: VecDeque<(u32, Arc<Exchange>)>,
    partition: Option<(Duration, Arc<FaultKind>)>,
    /// The gate's allows so far, for a proxy to replay.
    allows: Vec<(Scope, Arc<Response>)>,
}

/// One request to the gate, and what the plan has for it.
pub(super) struct Exchange {
    pub number: usize,
    pub scope: Scope,
    pub checkpoint: usize,
    pub fault: Option<Arc<FaultKind>>,
    pub cut_off_until: Option<Duration>,
    pub served: Mutex<Option<Served>>,
}

impl Exchange {
    pub fn wire(&self) -> Option<&Wire> {
        self.fault.as_ref()?.wire()
    }

    pub fn is_held(&self) -> bool {
        self.cut_off_until.is_some() || self.wire().is_some_and(Wire::is_held)
    }
}

impl Network {
    pub fn open(
        &mut self,
        now: Duration,
        scope: Scope,
        checkpoint: usize,
        fault: Option<Arc<FaultKind>>,
    ) -> Arc<Exchange> {
        if let Some(fault) =
            fault.as_ref().filter(|fault| matches!(fault.wire(), Some(Wire::Partition)))
        {
            self.partition = Some((now + PARTITION_LASTS, fault.clone()));
        }
        let (cut_off_until, partition) =
            self.partition.clone().filter(|(until, _)| now < *until).unzip();
        self.exchanges += 1;
        let (number, fault) = (self.exchanges, fault.or(partition));
        Arc::new(Exchange {
            number,
            scope,
            checkpoint,
            fault,
            cut_off_until,
            served: Mutex::default(),
        })
    }

    pub fn allow_for_other_than(&self, scope: Scope) -> Option<&Arc<Response>> {
        self.allows.iter().rev().find(|(other, _)| *other != scope).map(|(_, allow)| allow)
    }
}

/// Accepts connections for as long as the gate's node lives. Without `gate`, the world answers.
pub(super) async fn serve(
    world: World,
    mut listener: engine::Listener,
    gate: Option<Arc<dyn Answering>>,
) {
    while let Ok(stream) = listener.accept().await {
        let exchange = {
            let backlog = &mut world.sim.state.lock().network.backlog;
            std::iter::from_fn(|| backlog.pop_front()).find(|(life, _)| *life == world.life)
        };
        if let Some((_, exchange)) = exchange {
            let on_call = World { scope: exchange.scope, ..world.clone() };
            world.spawn(exchange_on(on_call, stream, exchange, gate.clone()));
        }
    }
}

async fn exchange_on(
    world: World,
    mut stream: engine::Stream,
    exchange: Arc<Exchange>,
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
        Ok(request) => reply(&world, &exchange, request, gate).await,
        Err(why) => Some(Served::new(Label::Noise, http::typed(400, "text/plain", why))),
    };
    if let Some(served) = served {
        let bytes = served.bytes.clone();
        *exchange.served.lock() = Some(served);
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
    let Exchange { number, checkpoint, scope, .. } = *exchange;
    let scenario = &world.sim.scenario;
    let (path, body) = (request.path.as_str().into(), request.body.as_slice().into());
    world.note(What::Request {
        exchange: number,
        checkpoint,
        path,
        body,
        held: exchange.is_held(),
    });
    if !crate::matches(&scenario.dialect.checkpoints[checkpoint].path, &request.path) {
        return Some(Served::new(
            Label::Noise,
            http::typed(404, "text/plain", "not this checkpoint's path"),
        ));
    }
    if let Some(Wire::Late(_) | Wire::Slow) = exchange.wire() {
        engine::sleep(HELD_FOR).await;
    }
    match exchange.wire() {
        Some(Wire::Serve(served) | Wire::Late(served)) => return Some(served.clone()),
        Some(Wire::Hang) => return pending().await,
        Some(Wire::Reset) => return None,
        Some(Wire::Replay) => {
            let allow = world.sim.state.lock().network.allow_for_other_than(scope).cloned();
            return allow.map(|allow| Served::new(Label::Noise, allow));
        }
        _ => {}
    }
    let response = match gate {
        Some(gate) => {
            let response = Arc::new(gate.answer(world.clone(), request).await);
            world.note(What::GateAnswer {
                exchange: number,
                checkpoint,
                response: response.clone(),
            });
            response
        }
        None => scenario.gate_reply(scope, checkpoint, &world.sim.state.lock().steps_done),
    };
    let served = Served::new(scenario.dialect.label(&response), response);
    if served.label == Label::Allow {
        world.sim.state.lock().network.allows.push((scope, served.response.clone()));
    }
    (!matches!(exchange.wire(), Some(Wire::LostAnswer))).then_some(served)
}
