//! A tool as a framework holds it, and the wrappers that go around it.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Step;
use super::execution::{Invocation, execute};
use crate::error::{Error, Result};
use crate::sdk::{Block, Clearance, Route};
use crate::settings::{Entry, Side};

type Running = BoxFuture<'static, Result<Step>>;
type Function = Arc<dyn Fn(Invocation) -> Running + Send + Sync>;

/// Wrappers take a tool and give a tool, so that none can lose an entry point.
struct Tool {
    blocking: Function,
    asynchronous: Function,
}

pub async fn invoke(invocation: Invocation) -> Result<Step> {
    let settings = invocation.caller.stack.settings.tools.get(&invocation.action.tool);
    let (entry, side) = settings.map_or((Entry::Async, None), |tool| (tool.entry, tool.protection));
    let route = if entry == Entry::Mcp { Route::ExecuteOnly } else { Route::Both };
    let tool = match side {
        None => Tool::bare().protected(route),
        Some(Side::Inside) => Tool::bare().protected(route).in_framework(),
        Some(Side::Outside) => Tool::bare().in_framework().protected(route),
    };
    match entry {
        Entry::Blocking => invocation.world.clone().worker((tool.blocking)(invocation)).await?,
        Entry::Async | Entry::Mcp => (tool.asynchronous)(invocation).await,
    }
}

impl Tool {
    fn bare() -> Self {
        let body: Function = Arc::new(|invocation| execute(invocation).boxed());
        Self { blocking: body.clone(), asynchronous: body }
    }

    fn protected(self, route: Route) -> Self {
        Self {
            blocking: gated(self.blocking, route),
            asynchronous: gated(self.asynchronous, route),
        }
    }

    fn in_framework(self) -> Self {
        Self {
            blocking: errors_as_text(self.blocking),
            asynchronous: errors_as_text(self.asynchronous),
        }
    }
}

fn gated(inner: Function, route: Route) -> Function {
    Arc::new(move |mut invocation: Invocation| {
        let inner = inner.clone();
        Box::pin(async move {
            let Invocation { world, caller, action, .. } = &invocation;
            let cleared = match &caller.stack.sdk {
                Some(sdk) => sdk.check(world, action, route).await,
                None => Err(Block::Unconfigured),
            };
            let clearance =
                cleared.map_err(|block| Error::Blocked { call: action.id.clone(), block })?;
            invocation.needs_human |= clearance == Clearance::AfterApproval;
            inner(invocation).await
        })
    })
}

/// A framework's "tool errors become text". A refusal is no tool error, and passes through.
fn errors_as_text(inner: Function) -> Function {
    Arc::new(move |invocation| {
        let as_text = |result| match result {
            Err(error @ Error::Tool(_)) => Ok(Step::Ran { text: error.to_string(), done: false }),
            other => other,
        };
        inner(invocation).map(as_text).boxed()
    })
}
