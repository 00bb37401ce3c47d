//! Hands each request to its peer or observer.

mod choice;
#[cfg(test)]
mod tests;

pub use choice::Server;
use failshut_kernel::attribution::Arguments;
use failshut_kernel::http::Request;
use failshut_kernel::text::add_new;

use crate::config::credentials;
use crate::config::secrets;
use crate::observers::{self, probes};
use crate::peers::model::Model;
use crate::peers::{gate, mcp, tools};
use crate::transport::{Client, Handler, Target, Unreadable};
use crate::world::World;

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
        let is_mcp = || choice::is_mcp(&request, target);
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
}

impl Handler for (&Router<'_>, Server) {
    async fn answer(&self, request: Request, target: Option<Target>, client: Client) {
        let (router @ Router { world, .. }, own) = *self;
        observers::acts::take_in(world);
        target.iter().for_each(|target| world.machine.shared().hosts.note_request(target));
        let server = target.as_ref().map_or(own, |it| choice::server_for(world, &request, it));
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
        let is_work = !is_service || choice::is_work(&world.scenario.dialect, server, &request);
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
