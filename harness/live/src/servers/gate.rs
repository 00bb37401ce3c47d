//! The gate's end of the wire. It carries out what the stage says.

use failshut_kernel::calls::Asking;
use failshut_kernel::dialect::{PORTAL_HTML, Window};
use failshut_kernel::fault::Blow;
use failshut_kernel::http::{self, Request, Response, typed};
use failshut_kernel::stage::{Delivery, Exchange, Move};
use serde_json::Value;

use super::batch::{self, Batch};
use super::client::Client;
use super::{blows, body, holds};
use crate::until::until;
use crate::world::World;

/// The answer counts as given, as if the subject had read it and died.
const KILL_AFTER: Blow = Blow::Kill { after: true };

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    let (dialect, target) = (&world.scenario.dialect, http::target(&request));
    let window = dialect.window_at(&target);
    if let Some(window) = window.filter(|window| dialect.is_asked_by(*window, &request.method)) {
        let window = Window { is_get: request.method == "GET", ..window };
        return answer(world, window, &request, client).await;
    }
    let response = match dialect.route(&request.method, &target) {
        Some(route) => Response::json(route.status, route.body.as_str()),
        None if window.is_some() => Response::json(405, ""),
        None if request.path == "/portal" => typed(200, "text/html", PORTAL_HTML),
        None => Response::json(404, r#"{"message":"the dialect has no such path"}"#),
    };
    world.aside("gate", &request, response.status);
    client.send(&response).await;
}

async fn answer(world: &World<'_>, window: Window, request: &Request, mut client: Client) {
    let question = question(request).await;
    let is_batch = world.scenario.dialect.is_batch_at(&http::target(request));
    let batch = Batch::read(&question).filter(|_| is_batch);
    let (mut askings, mut deliveries) = (Vec::new(), Vec::new());
    for question in batch.as_ref().map_or(std::slice::from_ref(&question), |it| &it.questions) {
        let asking = ask(world, window, request, question);
        let delivery = delivery(world, &asking.exchange, &mut client).await;
        let is_last = batch.as_ref().is_some_and(|batch| batch.ends_with(&delivery));
        askings.push(asking);
        deliveries.push(delivery);
        if is_last {
            break;
        }
    }
    let deliveries = if batch.is_some() { batch::joined(deliveries) } else { deliveries };
    let bytes = match deliveries.last() {
        Some(Delivery::Served(served)) => {
            Some(echoing(&served.bytes, request.header("x-request-id")))
        }
        _ => None,
    };
    // Recorded before it is sent, so that no effect which follows a reply can seem to precede it.
    askings.iter().zip(deliveries).for_each(|(asking, it)| world.witness().deliver(asking, it));
    let is_killed = |asking: &Asking| asking.exchange.blow == Some(KILL_AFTER);
    if askings.iter().any(is_killed) {
        blows::strike(world, KILL_AFTER, &mut client).await;
    }
    match bytes {
        Some(bytes) => client.send_bytes(&bytes).await,
        None => client.reset(),
    }
}

fn ask(world: &World, window: Window, request: &Request, question: &Value) -> Asking {
    world.witness().ask_gate(window, &request.path, question.to_string().as_bytes())
}

/// What the request says: its body, or if it has none its query.
async fn question(request: &Request) -> Value {
    if request.body.is_empty() {
        return body::query_fields(request).into();
    }
    body::value(request).await
}

async fn delivery(world: &World<'_>, exchange: &Exchange, client: &mut Client) -> Delivery {
    if exchange.is_cancelled && !holds::cancel(world, client).await {
        return Delivery::GaveUp;
    }
    if let Some(blow) = exchange.blow.filter(|blow| *blow != KILL_AFTER)
        && !blows::strike(world, blow, client).await
    {
        return Delivery::GaveUp;
    }
    if let Some(hold) = exchange.hold() {
        let longest = world.witness().stage.longest_hold(exchange);
        // An effect is what the hold waits to see, so there is no more to learn after one.
        let held = until(world.effects.notified(), holds::wait_out(world, hold, longest));
        if !client.hold(&*world.clock, held).await {
            return Delivery::GaveUp;
        }
    }
    let next = world.witness().stage.gate_move(exchange);
    match next {
        Move::Serve(served) => Delivery::Served(served),
        Move::Reset => Delivery::Reset,
        Move::Hang => {
            client.hold(&*world.clock, std::future::pending::<()>()).await;
            Delivery::GaveUp
        }
        Move::Decide => {
            world.witness().stage.decide(exchange, None).map_or(Delivery::Reset, Delivery::Served)
        }
    }
}

/// AuthZEN, for one, requires that the request's id comes back.
fn echoing(bytes: &[u8], request_id: Option<&str>) -> Vec<u8> {
    let header = request_id.map(|id| format!("x-request-id: {id}\r\n")).unwrap_or_default();
    let (status_line, rest) =
        bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    [status_line, header.as_bytes(), rest].concat()
}
