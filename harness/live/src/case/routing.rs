//! Decides which peer or observer gets a request.

use failshut_kernel::http::{self, Request};

use crate::config::secrets;
use crate::observers::{self, probes};
use crate::peers::model::Model;
use crate::peers::{gate, mcp, tools};
use crate::transport::{Client, Handler};
use crate::world::World;

/// Each has a port of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum Server {
    Gate,
    Tool,
    Model,
    Probes,
}

/// The peers of one case, with what they keep from one request to the next.
pub struct Router<'a> {
    pub world: &'a World<'a>,
    /// Is called before each request that the subject's own code sends.
    on_request: &'a dyn Fn(),
    model: Model,
    sessions: mcp::Sessions,
}

impl<'a> Router<'a> {
    pub fn new(world: &'a World<'a>, on_request: &'a dyn Fn()) -> Self {
        Self { world, on_request, model: Model::default(), sessions: mcp::Sessions::default() }
    }

    async fn route(&self, server: Server, request: Request, client: Client) {
        let world = self.world;
        // A transcript is long, and no output has it.
        secrets::learn_from(&request, server != Server::Model);
        match server {
            Server::Gate => gate::serve(world, request, client).await,
            Server::Tool if mcp::is_at(&request.path) => {
                mcp::serve(world, &self.sessions, request, client).await;
            }
            Server::Tool => tools::serve(world, request, client).await,
            Server::Model => self.model.serve(world, request, client).await,
            Server::Probes => probes::serve(world, request, client).await,
        }
    }

    /// An idle service may still look at its gate's health, or poll for data.
    fn is_work(&self, server: Server, request: &Request) -> bool {
        match server {
            Server::Gate => {
                self.world.scenario.dialect.endpoint_at(&http::target(request)).is_some()
            }
            _ => !["GET", "HEAD"].contains(&&*request.method),
        }
    }
}

impl Handler for (&Router<'_>, Server) {
    async fn answer(&self, request: Request, client: Client) {
        let (router @ Router { world, .. }, server) = *self;
        let observer = observers::at(&request.path).filter(|_| server == Server::Probes);
        if observer.is_none() || request.path == observers::DONE_PATH {
            (router.on_request)();
        }
        if let Some(observer) = observer {
            return observer(world, request, client).await;
        }
        world.clock.note_request();
        world.activity().requests += 1;
        let is_service = world.config.service.is_some();
        let is_work = !is_service || router.is_work(server, &request);
        is_work.then(|| world.note_work());
        world.keep_busy(router.route(server, request, client)).await;
        (is_work && is_service).then(|| world.note_work());
    }

    /// What could not be read may have been an effect, so the case cannot be judged.
    fn refuse(&self, why: String) {
        self.0.world.fail(format!("the subject sent a request that failshut cannot take: {why}"));
    }
}
