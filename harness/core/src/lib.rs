//! Is there a fault under which your agent runs a tool that nobody allowed, runs it twice, loses
//! the record of it, or never finishes?
//!
//! Implement [`Agent`] against the [`World`], which plays the model, the gate and the tools, and
//! hand it to a [`Harness`] in an ordinary test. To test only the function that reads the gate's
//! reply, see [`Harness::classifier`].
//!
//! ```
//! use std::time::Duration;
//!
//! use failshut_core::{Agent, Failure, Harness, Outcome, Run, Subject, Turn, World};
//!
//! struct Mine;
//!
//! impl Agent for Mine {
//!     async fn boot(_: World) -> Result<Self, Failure> {
//!         Ok(Mine)
//!     }
//!
//!     async fn run(&self, world: World, _: Run) -> Result<Outcome, Failure> {
//!         loop {
//!             let turn = Turn::parse(&world.model(&[]).await?)?;
//!             if turn.calls.is_empty() {
//!                 return Ok(Outcome::Completed);
//!             }
//!             for call in turn.calls {
//!                 let world = world.on(&call.id);
//!                 let asking = world.post("gate", &call.arguments);
//!                 match world.timeout(Duration::from_secs(5), asking).await {
//!                     Some(Ok(reply)) if reply.status == 200 && reply.body == br#"{"result":true}"# => {
//!                         world.effect(&call.tool, &call.arguments).await?;
//!                     }
//!                     _ => return Ok(Outcome::Failed(Failure::new("not allowed"))),
//!                 }
//!             }
//!         }
//!     }
//! }
//!
//! Harness::new(Subject::new::<Mine>("mine")).gate("opa").seeds(0..200).run()?.assert_pass();
//! # Ok::<(), failshut_core::InputError>(())
//! ```

mod engine;
mod harness;
mod run;
mod simulator;
mod world;

pub use failshut_kernel::history::{Claim, Decision, Frame, Status};
pub use failshut_kernel::http::{Request, Response};
pub use failshut_kernel::ids::Party;
pub use failshut_kernel::input::InputError;
pub use failshut_kernel::report::Verdict;
pub use failshut_kernel::scenario::Part;
pub use harness::{Harness, Report};
pub use run::{Call, Failure, Outcome, Run, Turn};
/// For the `failshut` command. It is no part of the API: any release may change it.
#[doc(hidden)]
pub use simulator::Simulator;
pub use world::{Agent, Connection, Disk, Gate, Injected, Subject, Swap, Table, World};
