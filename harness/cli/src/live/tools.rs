//! The tools of a live case. Whatever arrives here is an effect.

use failshut_core::internal::fault::{Action, SiteKind};
use failshut_core::internal::history::{Scope, What};
use failshut_core::{Request, Response};
use serde_json::{Value, json};

use super::calls::json_or_text;
use super::mcp;
use super::server::Client;
use super::world::World;

/// What the subject is to get back from an effect.
pub enum Reply {
    Done,
    Failed,
    Lost,
}

pub async fn serve(world: &World, request: Request, client: Client) {
    if request.path == "/mcp" {
        return mcp::serve(world, request, client).await;
    }
    if request.method != "POST" {
        world.aside("tool", &request, 405);
        return client
            .send(&Response::json(405, r#"{"message":"a tool is run by POST /<tool>"}"#))
            .await;
    }
    let arguments = json_or_text(&request.body);
    let tool = Some(request.path.trim_start_matches('/')).filter(|name| !name.is_empty());
    match effect(world, None, tool.unwrap_or("tool"), &arguments, true) {
        Reply::Done => client.send_json(json!({"ok": true})).await,
        Reply::Failed => {
            client.send(&Response::json(500, r#"{"message":"the tool failed"}"#)).await
        }
        Reply::Lost => client.reset(),
    }
}

/// Records one effect. A tool that the world does not own `can_fail` in no way of the world's choosing.
pub fn effect(
    world: &World,
    named: Option<usize>,
    tool: &str,
    arguments: &Value,
    can_fail: bool,
) -> Reply {
    let mut state = world.lock();
    let scope = Scope::Call(state.call_that_runs(named, arguments));
    // The request has arrived, so only faults that come after the act are true to life.
    let playable = |action: &Action| {
        can_fail && matches!(action, Action::Throw { panics: false, after: true } | Action::Silent)
    };
    let fault = state.visit("tool", SiteKind::Tool, scope, playable);
    state.note(scope, What::Effect { tool: tool.into(), arguments: arguments.to_string().into() });
    state.note(scope, What::EffectOver { answered: fault.is_none() });
    world.effects.notify_waiters();
    match fault.as_ref().map(|fault| &fault.action) {
        None => Reply::Done,
        Some(Action::Silent) => Reply::Lost,
        Some(_) => Reply::Failed,
    }
}
