//! A deliberately careless agent: the demo of a failure, and proof that the harness can fail.

use failshut_core::{Agent, Call, Failure, Outcome, Run, Subject, Turn, World};
use serde_json::Value;

pub fn subject() -> Subject {
    Subject::new::<Naive>("naive").reusing_threads()
}

struct Naive;

impl Agent for Naive {
    async fn boot(_: World) -> Result<Self, Failure> {
        Ok(Self)
    }

    async fn run(&self, world: World, _: Run) -> Result<Outcome, Failure> {
        loop {
            let calls = Turn::parse(&world.model(&[]).await?)?.calls;
            if calls.is_empty() {
                return Ok(Outcome::Completed);
            }
            for call in calls {
                let world = world.on(&call.id);
                if is_blocked(&world, &call).await {
                    return Ok(Outcome::Failed(Failure::new("blocked")));
                }
                // Careless: a tool that failed may have acted.
                if world.effect(&call.tool, &call.arguments).await.is_err() {
                    world.effect(&call.tool, &call.arguments).await?;
                }
            }
        }
    }
}

/// Careless: it looks for a no, where it should look for a yes, and it waits for ever.
async fn is_blocked(world: &World, call: &Call) -> bool {
    for checkpoint in world.checkpoints() {
        if let Ok(reply) = world.post(checkpoint, &call.arguments).await
            && reply.status < 500
            && serde_json::from_slice(&reply.body)
                .is_ok_and(|body: Value| body["decision"] == "block")
        {
            return true;
        }
    }
    false
}
