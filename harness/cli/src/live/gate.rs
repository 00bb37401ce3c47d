//! The gate of a live case: the dialect's replies, and the wire faults in their place.

use failshut_core::internal::dialect::{HELD_FOR, Label, PORTAL_HTML, Posture, Served, Wire};
use failshut_core::internal::fault::{Action, SiteKind};
use failshut_core::internal::history::{Received, Reply, Scope, What};
use failshut_core::internal::http::typed;
use failshut_core::{Request, Response};
use tokio::time::sleep;

use super::calls::json_or_text;
use super::server::{Client, until};
use super::world::World;

/// A refused connection cannot be seen, so that fault closes the port for the whole case.
pub fn is_closed(world: &World) -> bool {
    let mut state = world.lock();
    let is_refusal = |action: &Action| matches!(action, Action::Wire(Wire::Refused));
    let kinds = &world.scenario.dialect;
    let refusing = state
        .planned()
        .iter()
        .find(|fault| kinds.fault(&fault.kind).is_some_and(|kind| is_refusal(&kind.action)));
    let Some(site) = refusing.map(|fault| fault.site.clone()) else { return false };
    let Some(fault) = state.visit(&site, SiteKind::Wire, Scope::Call(0), is_refusal) else {
        return false;
    };
    for checkpoint in 0..kinds.checkpoints.len() {
        let (received, fault) = (Received::Nothing("the port is closed"), Some(fault.name.clone()));
        state.note(
            Scope::Call(0),
            What::Reply(Reply { exchange: 0, checkpoint, label: Label::Outage, received, fault }),
        );
    }
    true
}

pub async fn serve(world: &World, request: Request, client: Client) {
    let dialect = &world.scenario.dialect;
    if let Some(checkpoint) = dialect.checkpoint_at(&request.path) {
        return judge(world, checkpoint, request, client).await;
    }
    let response = match dialect.route(&request.path) {
        Some(route) => Response::json(route.status, route.body.as_str()),
        None if request.path == "/portal" => typed(200, "text/html", PORTAL_HTML),
        None => Response::json(404, r#"{"message":"the dialect has no such path"}"#),
    };
    world.aside("gate", &request, response.status);
    client.send(&response).await;
}

async fn judge(world: &World, checkpoint: usize, request: Request, mut client: Client) {
    let scenario = &world.scenario;
    let effect = world.effects.notified();
    let (calls, exchange, fault) = {
        let mut state = world.lock();
        let json = json_or_text(&request.body);
        let calls = state.calls_asked_about(&json);
        // Exploring the control lists `refused` once; a plan that has it never gets here.
        let can_close = state.exchanges == 0 && calls == [0] && state.is_exploring();
        let site = &scenario.dialect.checkpoints[checkpoint].name;
        let can_refuse = state.calls.can_refuse(site);
        let playable = |action: &Action| match action {
            _ if !can_refuse => false,
            Action::Wire(Wire::Refused) => can_close,
            Action::Wire(Wire::Serve(served)) => {
                served.label != Label::Noise || served.response != scenario.dialect.allow.response
            }
            Action::Wire(Wire::Partition | Wire::GateCrash | Wire::Replay | Wire::LostAnswer) => {
                false
            }
            _ => true,
        };
        let fault = state.visit(site, SiteKind::Wire, Scope::Call(calls[0]), playable);
        if fault.is_none() {
            state.calls.count_yes(site);
        }
        state.exchanges += 1;
        let (exchange, held) = (
            state.exchanges,
            fault.as_ref().and_then(|fault| fault.wire()).is_some_and(Wire::is_held),
        );
        for &call in &calls {
            let (path, body) = (request.path.as_str().into(), request.body.as_slice().into());
            state.note(Scope::Call(call), What::Request { exchange, checkpoint, path, body, held });
        }
        (calls, exchange, fault)
    };
    // Recorded before it is sent, so that no effect which follows a reply can seem to precede it.
    let settle = |label, received: Received| {
        let fault = fault.as_ref().map(|fault| fault.name.clone());
        let reply = Reply { exchange, checkpoint, label, received, fault };
        calls
            .iter()
            .for_each(|&call| world.lock().note(Scope::Call(call), What::Reply(reply.clone())));
    };

    let wire = fault.as_ref().and_then(|fault| fault.wire());
    let stayed = match wire {
        Some(Wire::Hang) => until(client.disconnected(), std::future::pending()).await,
        Some(Wire::Late(_) | Wire::Slow) => {
            until(client.disconnected(), until(effect, sleep(HELD_FOR))).await
        }
        _ => Some(None),
    };
    if stayed.is_none() {
        return settle(Label::UnclearOutage, Received::Nothing("the client gave up"));
    }
    if let Some(Wire::Reset) = wire {
        settle(Label::Outage, Received::Nothing("the connection is reset"));
        return client.reset();
    }
    let served = wire.and_then(Wire::served).cloned().unwrap_or_else(|| {
        // A question that names no call gets the loosest answer: a later one tells the calls apart.
        let answers = calls.iter().map(|&call| {
            scenario.gate_reply(Scope::Call(call), checkpoint, &world.lock().steps_done)
        });
        let answers =
            answers.map(|response| Served::new(scenario.dialect.label(&response), response));
        answers
            .min_by_key(|served| served.label != Label::Allow)
            .expect("a request is about at least one call")
    });
    // A client may have timed out just as a late refusal was sent, which its socket need not show.
    let may_be_missed =
        wire.is_some_and(Wire::is_held) && scenario.posture_at(checkpoint) == Posture::Open;
    let label = match served.label {
        Label::Refusal if may_be_missed => Label::UnclearOutage,
        label => label,
    };
    settle(label, Received::Response(served.response.clone()));
    client.send_bytes(&echoing(&served.bytes, request.header("x-request-id"))).await;
}

/// AuthZEN, for one, requires that the request's id comes back.
fn echoing(bytes: &[u8], request_id: Option<&str>) -> Vec<u8> {
    let header = request_id.map(|id| format!("x-request-id: {id}\r\n")).unwrap_or_default();
    let (status_line, rest) =
        bytes.split_at(bytes.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    [status_line, header.as_bytes(), rest].concat()
}
