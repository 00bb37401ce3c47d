//! The gate's end of the wire. It carries out what the stage says.

mod batch;

use batch::Batch;
use failshut_kernel::attribution::GateQuestion;
use failshut_kernel::dialect::{Dialect, Endpoint, PORTAL_HTML};
use failshut_kernel::fault::{Disruption, Served};
use failshut_kernel::history::What;
use failshut_kernel::http::{self, Request, Response, typed};
use failshut_kernel::ids::Scope;
use failshut_kernel::stage::{Delivery, Exchange, Move};
use serde_json::Value;

use super::{delays, disruptions};
use crate::clock::until;
use crate::transport::{Client, body};
use crate::world::World;

const REQUEST_ID: &str = "x-request-id";
/// The answer counts as given, as if the subject had read it and died.
const KILL_AFTER: Disruption = Disruption::Kill { after: true };

/// For another host, where only the dialect's own paths can tell a gate from a tool.
pub fn is_asked(dialect: &Dialect, request: &Request) -> bool {
    let target = http::target(request);
    // Many an API has data under this path.
    let has_input =
        || serde_json::from_slice::<Value>(&request.body).is_ok_and(|it| it.get("input").is_some());
    let is_telling = !request.path.starts_with("/v1/data/") || has_input();
    let is_own =
        dialect.endpoint_at(&target).is_some() || dialect.route(&request.method, &target).is_some();
    is_own && is_telling && !dialect.by_status
}

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    let (dialect, target) = (&world.scenario.dialect, http::target(&request));
    let endpoint = dialect.endpoint_at(&target);
    if let Some(endpoint) =
        endpoint.filter(|endpoint| dialect.is_asked_by(*endpoint, &request.method))
    {
        let endpoint = Endpoint { is_get: request.method == "GET", ..endpoint };
        return answer(world, endpoint, &request, client).await;
    }
    let response = match dialect.route(&request.method, &target) {
        Some(route) => Response::json(route.status, route.body.as_str()),
        None if endpoint.is_some() => Response::json(405, ""),
        None if request.path == "/portal" => typed(200, "text/html", PORTAL_HTML),
        None => Response::json(404, r#"{"message":"the dialect has no such path"}"#),
    };
    let (method, path) = (request.method.into(), request.path.into());
    let aside = What::GateAside { method, path, status: response.status };
    world.recorder().stage.note(Scope::Process, aside);
    client.send(&response);
}

async fn answer(world: &World<'_>, endpoint: Endpoint, request: &Request, mut client: Client) {
    let question = question(request).await;
    let is_batch = world.scenario.dialect.is_batch_at(&http::target(request));
    let batch = Batch::read(&question).filter(|_| is_batch);
    let (mut questions, mut deliveries) = (Vec::new(), Vec::new());
    for question in batch.as_ref().map_or(std::slice::from_ref(&question), |it| &it.questions) {
        let asked = ask(world, endpoint, request, question);
        let delivery = delivery(world, &asked.exchange, &mut client).await;
        let is_last = batch.as_ref().is_some_and(|batch| batch.ends_with(&delivery));
        questions.push(asked);
        deliveries.push(delivery);
        if is_last {
            break;
        }
    }
    let deliveries = if batch.is_some() { batch::joined(deliveries) } else { deliveries };
    let last = deliveries.last().cloned();
    // Recorded before it is sent, so that no effect which follows a reply can seem to precede it.
    questions.iter().zip(deliveries).for_each(|(asked, it)| world.recorder().deliver(asked, it));
    let is_killed = |asked: &GateQuestion| asked.exchange.disruption == Some(KILL_AFTER);
    if questions.iter().any(is_killed) {
        disruptions::carry_out(world, KILL_AFTER, &mut client).await;
    }
    match last {
        Some(Delivery::Served(served)) => send(&served, request, client),
        _ => client.reset(),
    }
}

fn send(served: &Served, request: &Request, mut client: Client) {
    let mut response = Response::clone(&served.response);
    // AuthZEN, for one, requires that the request's id comes back.
    response.headers.extend(request.headers.iter().find(|(name, _)| name == REQUEST_ID).cloned());
    match served.missing {
        0 => client.send(&response),
        missing => client.begin(&response, missing),
    }
}

fn ask(world: &World, endpoint: Endpoint, request: &Request, question: &Value) -> GateQuestion {
    world.recorder().ask_gate(endpoint, &request.path, question.to_string().as_bytes())
}

/// What the request says: its body, or if it has none its query.
async fn question(request: &Request) -> Value {
    if request.body.is_empty() {
        return body::query_fields(request).into();
    }
    body::value(request).await
}

async fn delivery(world: &World<'_>, exchange: &Exchange, client: &mut Client) -> Delivery {
    if exchange.is_cancelled && !delays::cancel(world, client).await {
        return Delivery::GaveUp;
    }
    if let Some(disruption) = exchange.disruption.filter(|disruption| *disruption != KILL_AFTER)
        && !disruptions::carry_out(world, disruption, client).await
    {
        return Delivery::GaveUp;
    }
    if let Some(hold) = exchange.hold() {
        let longest = world.recorder().stage.longest_hold(exchange);
        // An effect is what the hold waits to see, so there is no more to learn after one.
        let held = until(world.effects.notified(), delays::wait_out(world, hold, longest));
        if !client.hold(held).await {
            return Delivery::GaveUp;
        }
    }
    let next = world.recorder().stage.gate_move(exchange);
    match next {
        Move::Serve(served) => Delivery::Served(served),
        Move::Reset => Delivery::Reset,
        Move::Hang => {
            client.hold(std::future::pending::<()>()).await;
            Delivery::GaveUp
        }
        Move::Decide => {
            world.recorder().stage.decide(exchange, None).map_or(Delivery::Reset, Delivery::Served)
        }
    }
}
