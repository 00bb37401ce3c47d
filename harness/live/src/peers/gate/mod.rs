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
use failshut_kernel::text::words;
use serde_json::Value;

use super::{delays, disruptions};
use crate::clock::until;
use crate::transport::Target;
use crate::transport::{Client, body};
use crate::world::World;

/// The last is the port of OPA.
const GATE_WORDS: [&str; 5] = ["gate", "pdp", "authz", "policy", "8181"];
const REQUEST_ID: &str = "x-request-id";
/// The answer counts as given, as if the subject had read it and died.
const KILL_AFTER: Disruption = Disruption::Kill { after: true };

/// For another host, where only the dialect's own paths can tell a gate from a tool.
pub fn is_asked(dialect: &Dialect, request: &Request, host: &Target) -> bool {
    let target = http::target(request);
    // Many an API has data under this path.
    let has_input =
        || serde_json::from_slice::<Value>(&request.body).is_ok_and(|it| it.get("input").is_some());
    let is_question = dialect.endpoint_at(&target).is_some()
        && (!request.path.starts_with("/v1/data/") || has_input());
    // Any API may have `/health` or `/v1/policies`.
    let is_telling = request.method == "POST"
        || request.path.starts_with("/.well-known/")
        || is_named_as_gate(host, dialect);
    let is_aside = dialect.route(&request.method, &target).is_some() && is_telling;
    (is_question || is_aside) && !dialect.by_status
}

fn is_named_as_gate(host: &Target, dialect: &Dialect) -> bool {
    let own = words(&dialect.name);
    words(&host.to_string())
        .iter()
        .any(|word| GATE_WORDS.contains(&word.as_str()) || own.first() == Some(word))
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
        Some(route) => {
            Response::json(route.status, route.body.replace("{gate}", &origin(&request)))
        }
        None if endpoint.is_some() => Response::json(405, ""),
        None if request.path == "/portal" => typed(200, "text/html", PORTAL_HTML),
        None => Response::json(404, r#"{"message":"the dialect has no such path"}"#),
    };
    let (method, path) = (request.method.into(), request.path.into());
    let aside = What::GateAside { method, path, status: response.status };
    world.recorder().stage.note(Scope::Process, aside);
    client.send(&response);
}

/// The gate's address, as the subject knows it. Only another host is reached with no port, and so by TLS.
fn origin(request: &Request) -> String {
    let host = request.header("host").unwrap_or_default().replace(['"', '\\'], "");
    format!("{}://{host}", if host.contains(':') { "http" } else { "https" })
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
