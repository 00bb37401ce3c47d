//! The gate's end of the wire. It carries out what the stage says.

use failshut_kernel::dialect::PORTAL_HTML;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::stage::{Delivery, Exchange, Move};
use serde_json::Value;

use super::client::Client;
use super::{body, holds};
use crate::until::until;
use crate::world::World;

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    let dialect = &world.scenario.dialect;
    if let Some(checkpoint) = dialect.checkpoint_at(&request.path) {
        return answer(world, checkpoint, request, client).await;
    }
    let response = match dialect.route(&request.path) {
        Some(route) => Response::json(route.status, route.body.as_str()),
        None if request.path == "/portal" => typed(200, "text/html", PORTAL_HTML),
        None => Response::json(404, r#"{"message":"the dialect has no such path"}"#),
    };
    world.aside("gate", &request, response.status);
    client.send(&response).await;
}

async fn answer(world: &World<'_>, checkpoint: usize, request: Request, mut client: Client) {
    let (path, question) =
        (world.redacted(&request.path), world.redacted(&question(&request).await));
    let asking = world.witness().ask_gate(checkpoint, &path, question.as_bytes());
    let delivery = delivery(world, &asking.exchange, &mut client).await;
    let bytes = match &delivery {
        Delivery::Served(served) => Some(echoing(&served.bytes, request.header("x-request-id"))),
        _ => None,
    };
    // Recorded before it is sent, so that no effect which follows a reply can seem to precede it.
    world.witness().deliver(&asking, delivery);
    match bytes {
        Some(bytes) => client.send_bytes(&bytes).await,
        None => client.reset(),
    }
}

/// What the request says, as JSON: its body, or if it has none its query.
async fn question(request: &Request) -> String {
    if request.body.is_empty() {
        return Value::Object(body::query_fields(request)).to_string();
    }
    body::value(request).await.to_string()
}

async fn delivery(world: &World<'_>, exchange: &Exchange, client: &mut Client) -> Delivery {
    if exchange.is_cancelled && !holds::cancel(world, client).await {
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
