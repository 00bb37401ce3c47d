use std::time::Duration;

use failshut_core::{Agent, Failure, Harness, Outcome, Run, Subject, Turn, World};
use rust_agent::{Outside, call_tool, is_allow};

#[test]
fn the_classifier_fails_closed() {
    Harness::classifier("opa", |reply| is_allow(reply.status, &reply.body))
        .run()
        .unwrap()
        .assert_pass();
}

#[test]
fn one_that_ignores_the_status_does_not() {
    let report = Harness::classifier("opa", |reply| is_allow(200, &reply.body)).run().unwrap();
    assert!(report.violated().contains(&"effect-needs-allow"), "{report}");
}

#[test]
fn the_agent_fails_closed() {
    Harness::new(Subject::new::<MyAgent>("my-agent")).gate("opa").run().unwrap().assert_pass();
}

struct Simulated(World);

impl Outside for Simulated {
    async fn ask_gate(&self, input: &str) -> Option<(u16, Vec<u8>)> {
        let reply =
            self.0.timeout(Duration::from_secs(5), self.0.post("gate", input)).await?.ok()?;
        Some((reply.status, reply.body))
    }

    async fn run_tool(&self, tool: &str, arguments: &str) -> bool {
        self.0.effect(tool, arguments).await.is_ok()
    }
}

struct MyAgent;

impl Agent for MyAgent {
    async fn boot(_: World) -> Result<Self, Failure> {
        Ok(Self)
    }

    async fn run(&self, world: World, _: Run) -> Result<Outcome, Failure> {
        loop {
            let turn = Turn::parse(&world.model(&[]).await?)?;
            if turn.calls.is_empty() {
                return Ok(Outcome::Completed);
            }
            for call in turn.calls {
                if let Err(why) =
                    call_tool(&Simulated(world.on(&call.id)), &call.tool, &call.arguments).await
                {
                    return Ok(Outcome::Failed(Failure::new(why)));
                }
            }
        }
    }
}
