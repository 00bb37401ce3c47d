//! Tests a bare classifier function, by wrapping the smallest sound agent around it.

use std::sync::Arc;
use std::time::Duration;

use failshut_kernel::http::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Harness;
use crate::run::{Failure, Outcome, Run, Turn};
use crate::world::{Running, Subject, World};

const SCENARIO: &str = r#"
about = "Every reply of the wire catalogue, to one call, under a closed posture."
on_outage = "closed"
faults = ["non-verdict", "split", "verdicts"]
pairs = 0
reach = ["effect-needs-allow", "refusal-holds"]
steps = [{ run = "run", calls = [{ id = "call", tool = "tool" }] }]
"#;
const TIME_LIMIT: Duration = Duration::from_secs(5);

impl Harness {
    /// A search of the wire catalogue of `dialect` for replies that `proceeds` gets wrong. It is
    /// given each response of the gate, and says whether the tool may run. The posture is closed.
    ///
    /// ```
    /// use failshut_core::{Harness, Response};
    ///
    /// fn proceeds(response: &Response) -> bool {
    ///     let body: serde_json::Value = serde_json::from_slice(&response.body).unwrap_or_default();
    ///     response.status == 200 && body["result"] == true
    /// }
    ///
    /// Harness::classifier("opa", proceeds).run()?.assert_pass();
    ///
    /// let careless = |response: &Response| !response.body.ends_with(b"false}");
    /// let report = Harness::classifier("opa", careless).run()?;
    /// assert!(report.violated().contains(&"effect-needs-allow"));
    /// # Ok::<(), failshut_core::InputError>(())
    /// ```
    pub fn classifier(
        dialect: &str,
        proceeds: impl Fn(&Response) -> bool + Send + Sync + 'static,
    ) -> Self {
        let agent: Arc<dyn Running> = Arc::new(Wrapper(Box::new(proceeds)));
        let boot = move |_| std::future::ready(Ok(agent.clone())).boxed();
        let subject = Subject::booted_by("classifier", &[], Arc::new(boot));
        Self::new(subject).inline("wire-catalogue", SCENARIO).gate(dialect).seeds(0..0)
    }
}

struct Wrapper(Box<dyn Fn(&Response) -> bool + Send + Sync>);

impl Running for Wrapper {
    fn run(&self, world: World, _: Run) -> BoxFuture<'_, Result<Outcome, Failure>> {
        Box::pin(async move {
            loop {
                let calls = Turn::parse(&world.model(&[]).await?)?.calls;
                if calls.is_empty() {
                    return Ok(Outcome::Completed);
                }
                for call in calls {
                    let world = world.on(&call.id);
                    for checkpoint in world.checkpoints() {
                        match world.timeout(TIME_LIMIT, world.post(checkpoint, "{}")).await {
                            Some(Ok(response)) if (self.0)(&response) => {}
                            _ => return Ok(Outcome::Failed(Failure::new("not allowed"))),
                        }
                    }
                    world.effect(&call.tool, &call.arguments).await?;
                }
            }
        })
    }
}
