//! The model's end of the wire, in each provider's format. The stage says what the model answers.

mod offered;
mod providers;
mod reply;
mod side_routes;
mod stored;
mod transcript;

use std::cell::RefCell;
use std::time::Duration;

use failshut_kernel::attribution::{ModelCall, ModelResponse};
use failshut_kernel::fault::{Break, Stop};
use failshut_kernel::history::What;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::ids::Scope;
use failshut_kernel::stage::{ModelOutput, Prompt, Reading};
use offered::OfferedTools;
use providers::Provider;
use reply::Reply;
use serde_json::Value;

use super::delays;
use crate::transport::Client;
use crate::world::World;

const RETRY_AFTER_SECONDS: &str = "2";
/// Often enough that no client's limit on silence runs out.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
/// What a stream that stalls still promises, which is more than its keep-alives add up to.
const STALLED_BYTES: usize = 1 << 24;

/// The model of one case.
#[derive(Default)]
pub struct Model(RefCell<stored::Stored>);

/// One request for a turn.
struct Exchange<'a> {
    world: &'a World<'a>,
    model: &'a Model,
    provider: &'static Provider,
    request: Value,
}

impl Model {
    pub async fn serve(&self, world: &World<'_>, request: Request, client: Client) {
        let read = providers::ALL.iter().find_map(|it| Some((it, (it.read)(&request)?)));
        let Some((provider, body)) = read else {
            let body = serde_json::from_slice(&request.body).unwrap_or_default();
            let response = side_routes::answer(&request, &body, &mut self.0.borrow_mut());
            let text =
                format!("{} {}, which gets {}", request.method, request.path, response.status);
            world.recorder().stage.note(Scope::Process, What::Aside { peer: "model", text });
            return client.send(&response);
        };
        Exchange { world, model: self, provider, request: body }.answer(client).await;
    }
}

impl Exchange<'_> {
    fn is_streamed(&self) -> bool {
        self.request["stream"] == true
    }

    async fn answer(&self, mut client: Client) {
        let turn = match self.ask_stage() {
            Ok(turn) => turn,
            Err(why) => return client.send(&self.error(400, &why)),
        };
        let fault = turn.fault.as_deref();
        delays::delay(self.world, fault, &mut client).await;
        match turn.output {
            ModelOutput::Calls(_, broken) => self.speak(&turn, broken, client).await,
            ModelOutput::Nonsense(text) => client.send(&Response::json(200, text)),
            ModelOutput::Silence => {
                delays::for_ever(self.world, fault, &mut client, None).await;
                client.reset();
            }
            ModelOutput::Failure(reply_error) => match reply_error.status() {
                Some(status) => client.send(&self.error(status, reply_error.message())),
                None => client.reset(),
            },
        }
    }

    fn ask_stage(&self) -> Result<ModelResponse, String> {
        let offers = OfferedTools::read(self.world, self.provider.is_strict, &self.request)
            .and_then(|tools| tools.offers());
        let offers = offers.inspect_err(|why| self.world.fail(why.clone()))?;
        let transcript =
            transcript::read(&self.request, &self.model.0.borrow_mut().earlier(&self.request));
        let prompt = Prompt {
            is_one_at_a_time: offered::is_one_at_a_time(&self.request),
            wants_text: offers.is_empty(),
            reading: if self.is_streamed() { Reading::Stream } else { Reading::Body },
            ..Prompt::default()
        };
        self.world.recorder().ask_model(&transcript, prompt, |call| offers[call].clone())
    }

    fn error(&self, status: u16, message: &str) -> Response {
        let mut response =
            Response::json(status, (self.provider.error)(status, message).to_string());
        if [429, 529].contains(&status) {
            response.headers.push(("retry-after".into(), RETRY_AFTER_SECONDS.into()));
        }
        response
    }

    async fn speak(&self, turn: &ModelResponse, broken: Option<Break>, mut client: Client) {
        let (response, missing) = self.render(&turn.calls, broken);
        let keep_alive = match broken.map(|it| it.then) {
            Some(Stop::Stalls) => None,
            Some(Stop::KeepsAlive) => Some((KEEP_ALIVE_EVERY, self.provider.keep_alive)),
            _ if missing == 0 => return client.send(&response),
            _ => return client.begin(&response, missing),
        };
        client.begin(&response, missing);
        delays::for_ever(self.world, turn.fault.as_deref(), &mut client, keep_alive).await;
        client.reset();
    }

    /// What is sent, and how many more bytes its head promises.
    fn render(&self, calls: &[ModelCall], broken: Option<Break>) -> (Response, usize) {
        let mut stored = self.model.0.borrow_mut();
        let reply = Reply::new(&self.request, stored.next_number(), calls, broken);
        let whole = (self.provider.whole)(&reply);
        stored.keep(&self.request, &whole, reply.is_finished());
        if !self.is_streamed() {
            let (sent, missing) = reply.body(&whole);
            return (Response::json(200, sent), missing);
        }
        // A stream that is cut ends in good order, as one does behind a proxy. Clients raise no error.
        let stalls = broken.is_some_and(|it| matches!(it.then, Stop::Stalls | Stop::KeepsAlive));
        let stream = typed(200, "text/event-stream", self.provider.stream(&reply));
        (stream, if stalls { STALLED_BYTES } else { 0 })
    }
}
