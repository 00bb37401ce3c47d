//! Hears from which line a request is about to be sent, or a tool's function is entered. `live/watchers`
//! has the other ends.

use failshut_kernel::http::{Request, Response};

use crate::transport::Client;
use crate::world::World;
use crate::world::stacks::KEPT_MAX;

pub async fn serve(world: &World<'_>, request: Request, client: Client) {
    let announced = &mut world.seen().stacks.announced;
    announced.drain(..announced.len().saturating_sub(KEPT_MAX));
    // Without it a finding only names no line.
    announced.extend(serde_json::from_slice(&request.body));
    client.send(&Response::json(200, "{}"));
}
