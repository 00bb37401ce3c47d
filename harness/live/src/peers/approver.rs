//! The human who says yes or no to a call.

use std::time::Duration;

use failshut_kernel::fault::Disruption;
use failshut_kernel::http::Response;
use failshut_kernel::scenario::Act;
use failshut_kernel::stage::{PartyReply, Stage};
use serde_json::{Value, json};

use super::delays;
use crate::transport::Client;
use crate::world::World;

/// To wait for a human is no fault, so a silent one's question lapses in the end, with no yes.
pub const SILENT_FOR: Duration = Duration::from_hours(8 * 24);

/// The scenario's `set` steps happen while the first human thinks. The reply lists them as
/// `changes`, for the subject to apply to its own store before it goes on.
pub async fn ask(
    world: &World<'_>,
    named: Option<usize>,
    tool: &str,
    arguments: &Value,
    client: &mut Client,
) -> Response {
    let mut changes = Vec::new();
    let thinking = |stage: &mut Stage| {
        for (number, step) in world.scenario.workload.steps.iter().enumerate() {
            if let Act::Set(set) = &step.act
                && stage.take_step(number)
            {
                changes.push(json!({"table": set.table, "key": set.key, "fields": set.fields}));
            }
        }
    };
    let approval = world.recorder().ask_approver(named, tool, &arguments.to_string(), thinking);
    let fault = approval.fault.as_deref();
    if fault.and_then(|it| it.action.disruption()) == Some(Disruption::Kill { after: true }) {
        world.recorder().hear_approver(&approval);
    }
    let said = match delays::delay(world, fault, client).await {
        true => world.recorder().hear_approver(&approval),
        false => PartyReply::Failure,
    };
    if let PartyReply::Silence = said {
        world.limits.update(|limits| limits.with_room_for(SILENT_FOR));
        delays::wait_for(world, SILENT_FOR, client).await;
    }
    let (status, mut reply) = match said {
        PartyReply::Words(..) if world.learned.declines => (200, json!({"approved": false})),
        PartyReply::Words(text, _) => (200, serde_json::from_str(&text).unwrap_or_default()),
        PartyReply::Silence => (200, json!({"approved": false})),
        PartyReply::Failure => (500, json!({"message": "the approver failed"})),
    };
    reply["changes"] = changes.into();
    Response::json(status, reply.to_string())
}
