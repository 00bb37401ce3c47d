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

mod canonical;
mod case_file;
mod claim;
mod classifier;
mod conventions;
mod dialect;
mod engine;
mod fault;
mod harness;
mod history;
mod http;
mod input;
mod invariants;
mod judge;
mod mention;
mod plan;
mod recorder;
mod report;
mod run;
mod scenario;
#[cfg(test)]
mod schemas;
mod search;
mod subject;
mod swarm;
mod text;
mod world;

mod built_in {
    include!(concat!(env!("OUT_DIR"), "/built_in.rs"));
}

pub use claim::{Claim, Decision, Frame};
pub use harness::{Harness, Report};
pub use http::{Request, Response};
pub use input::InputError;
pub use report::Verdict;
pub use run::{Call, Failure, Outcome, Run, Status, Turn};
pub use subject::{Agent, Gate, Part, Subject};
pub use world::{Connection, Disk, Injected, Party, Swap, Table, World};

/// What the `failshut` command is built from. It is no part of the API: any release may change it.
#[doc(hidden)]
pub mod internal {
    macro_rules! share {
        ($($module:ident),*) => {$(pub mod $module { pub use crate::$module::*; })*};
    }
    share!(canonical, conventions, dialect, engine, fault, harness, history, http, input);
    share!(invariants, judge, mention, plan, recorder, report, scenario, search, text);
}

/// A short name that is cheap to clone.
type Name = smol_str::SmolStr;

/// Whether `text` fits `pattern`, in which `*` stands for anything.
fn matches(pattern: &str, text: &str) -> bool {
    pattern == text || pattern.contains('*') && wildmatch::WildMatch::new(pattern).matches(text)
}

fn first_format() -> u32 {
    1
}

fn yes() -> bool {
    true
}
