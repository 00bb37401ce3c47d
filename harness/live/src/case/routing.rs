//! Decides which peer or observer gets a request.

use failshut_kernel::attribution::Arguments;
use failshut_kernel::http::{self, Request};
use failshut_kernel::text::add_new;

use crate::config::credentials;
use crate::config::secrets;
use crate::observers::{self, probes};
use crate::peers::model::{self, Model};
use crate::peers::{gate, mcp, tools};
use crate::transport::{Client, Handler, Target, Unreadable};
use crate::world::World;

/// Each has a port of its own. The tools' also takes what was meant for other hosts.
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
    model: Model,
    sessions: mcp::Sessions,
}

impl<'a> Router<'a> {
    pub fn new(world: &'a World<'a>) -> Self {
        Self { world, model: Model::default(), sessions: mcp::Sessions::default() }
    }

    /// Who answers for another host.
    fn server_for(&self, request: &Request, target: &Target) -> Server {
        let is_declared = tools::is_declared(self.world, request, target);
        if model::is_asked(request, target) && !is_declared {
            Server::Model
        } else if gate::is_asked(&self.world.scenario.dialect, request, target) && !is_declared {
            Server::Gate
        } else {
            Server::Tool
        }
    }

    async fn route(
        &self,
        server: Server,
        request: Request,
        target: Option<&Target>,
        client: Client,
    ) {
        let world = self.world;
        // A transcript is long, and no output has it.
        secrets::learn_from(&request, server != Server::Model);
        self.note_credentials(&request);
        if server == Server::Tool && may_write(&request) {
            observers::stacks::note_request(world, &request);
        }
        let is_mcp = || target.map_or(mcp::is_at(&request.path), |_| mcp::is_asked(&request));
        match server {
            Server::Gate => gate::serve(world, request, client).await,
            Server::Tool if is_mcp() => mcp::serve(world, &self.sessions, request, client).await,
            Server::Tool => tools::serve(world, request, target, client).await,
            Server::Model => self.model.serve(world, request, target, client).await,
            Server::Probes => probes::serve(world, request, client).await,
        }
    }

    /// What the model itself gave is no secret from it.
    fn note_credentials(&self, request: &Request) {
        let mut sent = credentials::sent_in(request);
        let given: String = self
            .world
            .recorder()
            .given()
            .flat_map(Arguments::values)
            .map(|it| it.to_string())
            .collect();
        sent.retain(|it| !given.contains(&it.value));
        add_new(&mut self.world.seen().credentials, &sent);
    }

    /// An idle service may still look at its gate's health, or poll for data.
    fn is_work(&self, server: Server, request: &Request) -> bool {
        match server {
            Server::Gate => {
                self.world.scenario.dialect.endpoint_at(&http::target(request)).is_some()
            }
            _ => may_write(request),
        }
    }
}

fn may_write(request: &Request) -> bool {
    !["GET", "HEAD"].contains(&&*request.method)
}

impl Handler for (&Router<'_>, Server) {
    async fn answer(&self, request: Request, target: Option<Target>, client: Client) {
        let (router @ Router { world, .. }, own) = *self;
        observers::acts::take_in(world);
        target.iter().for_each(|target| world.machine.shared().hosts.note_request(target));
        let server = target.as_ref().map_or(own, |target| router.server_for(&request, target));
        let observer = observers::at(&request.path).filter(|_| server == Server::Probes);
        if let Some(observer) = observer {
            return observer(world, request, client).await;
        }
        world.clock.note_request();
        world.activity().requests += 1;
        // It stays open for as long as its client likes, and is no work.
        if server == Server::Tool && mcp::opens_stream(&request) {
            return mcp::serve_stream(&router.sessions, client).await;
        }
        let is_service = world.config.service.is_some();
        let is_work = !is_service || router.is_work(server, &request);
        is_work.then(|| world.note_work());
        world.keep_busy(router.route(server, request, target.as_ref(), client)).await;
        (is_work && is_service).then(|| world.note_work());
    }

    /// What could not be read may have been an effect, so the case cannot be judged.
    fn refuse(&self, why: Unreadable, target: Option<&Target>) {
        let world = self.0.world;
        let why = match (why, target) {
            (Unreadable::NotHttp(_), Some(target)) => {
                world.seen().hosts.not_http.insert(target.clone());
                return;
            }
            (Unreadable::Handshake(_), Some(target)) => {
                world.seen().hosts.distrusting.insert(target.clone());
                return;
            }
            (Unreadable::NotHttp(why), None) => format!("the request is not HTTP: {why}"),
            (Unreadable::Handshake(why), None) => {
                format!("its TLS handshake failed ({why}); use the http:// address")
            }
            (Unreadable::BadRequest(why), _) => why,
        };
        world.fail(format!("the subject sent a request that failshut cannot take: {why}"));
    }

    fn note_connection(&self, target: &Target) {
        let hosts = &mut self.0.world.seen().hosts;
        hosts.connected.insert(target.clone());
        hosts.connections += 1;
    }
}
