//! Decides whose a request is, and whether it is work.

use failshut_kernel::dialect::Dialect;
use failshut_kernel::http::{self, Request};

use crate::peers::{gate, mcp, model, tools};
use crate::transport::Target;
use crate::world::World;

/// Each has a port of its own. The tools' also takes what was meant for other hosts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Server {
    Gate,
    Tool,
    Model,
    Probes,
}

/// Who answers for another host.
pub fn server_for(world: &World, request: &Request, target: &Target) -> Server {
    let is_declared = tools::is_declared(world, request, target);
    if model::is_asked(request, target) && !is_declared {
        Server::Model
    } else if gate::is_asked(&world.scenario.dialect, request, target) && !is_declared {
        Server::Gate
    } else {
        Server::Tool
    }
}

/// Of a request to the tools' server.
pub fn is_mcp(request: &Request, target: Option<&Target>) -> bool {
    target.map_or(mcp::is_at(&request.path), |_| mcp::is_asked(request))
}

/// An idle service may still look at its gate's health, or poll for data.
pub fn is_work(dialect: &Dialect, server: Server, request: &Request) -> bool {
    match server {
        Server::Gate => dialect.endpoint_at(&http::target(request)).is_some(),
        _ => may_write(request),
    }
}

fn may_write(request: &Request) -> bool {
    !["GET", "HEAD"].contains(&&*request.method)
}
