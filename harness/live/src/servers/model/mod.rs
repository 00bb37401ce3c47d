//! The model's end of the wire, in each provider's format. The stage says what the model answers.

mod anthropic;
mod chat;
mod menu;
mod reply;
mod responses;
mod side_routes;
mod stored;
mod transcript;

use std::time::Duration;

use failshut_kernel::calls::{Spoken, SpokenCall};
use failshut_kernel::fault::{Break, Stop};
use failshut_kernel::http::{Request, Response, encode, typed};
use failshut_kernel::stage::{Prompt, Reading, Utterance};
use menu::Menu;
use reply::{Api, Reply};
use serde_json::Value;

use super::client::Client;
use super::holds;
use crate::world::World;

const APIS: [Api; 3] = [chat::API, responses::API, anthropic::API];
const RETRY_AFTER_SECONDS: &str = "2";
/// Often enough that no client's limit on silence runs out.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
/// What a stream that stalls still promises, which is more than its keep-alives add up to.
const STALLED_BYTES: usize = 1 << 24;

/// The model of one case.
#[derive(Default)]
pub struct Model(parking_lot::Mutex<stored::Stored>);

/// One request for a turn.
struct Exchange<'a> {
    world: &'a World<'a>,
    model: &'a Model,
    api: &'static Api,
    request: Value,
}

impl Model {
    pub async fn serve(&self, world: &World<'_>, request: Request, client: Client) {
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        // SDKs differ on whether their base URL holds the `/v1`.
        let Some(api) = APIS.iter().find(|api| request.path.ends_with(api.path)) else {
            let response = side_routes::answer(&request, &body, &mut self.0.lock());
            world.aside("model", &request, response.status);
            return client.send(&response).await;
        };
        Exchange { world, model: self, api, request: body }.answer(client).await;
    }
}

impl Exchange<'_> {
    fn is_streamed(&self) -> bool {
        self.request["stream"] == true
    }

    async fn answer(&self, mut client: Client) {
        let spoken = match self.ask_stage() {
            Ok(spoken) => spoken,
            Err(why) => return client.send(&self.error(400, &why)).await,
        };
        let fault = spoken.fault.as_deref();
        holds::delay(self.world, fault, &mut client).await;
        match spoken.utterance {
            Utterance::Calls(_, broken) => self.speak(&spoken, broken, client).await,
            Utterance::Nonsense(text) => client.send(&Response::json(200, text)).await,
            Utterance::Silence => {
                holds::for_ever(self.world, fault, &mut client, None).await;
                client.reset();
            }
            Utterance::Failure(mishap) => match mishap.status() {
                Some(status) => client.send(&self.error(status, mishap.message())).await,
                None => client.reset(),
            },
        }
    }

    fn ask_stage(&self) -> Result<Spoken, String> {
        let offers = Menu::read(self.world, self.api, &self.request).and_then(|menu| menu.offers());
        let offers = offers.inspect_err(|why| self.world.fail(why.clone()))?;
        let transcript =
            transcript::read(&self.request, &self.model.0.lock().earlier(&self.request));
        let prompt = Prompt {
            is_one_at_a_time: menu::is_one_at_a_time(&self.request),
            wants_text: offers.is_empty(),
            reading: if self.is_streamed() { Reading::Stream } else { Reading::Body },
            ..Prompt::default()
        };
        self.world.witness().ask_model(&transcript, prompt, |call| offers[call].clone())
    }

    fn error(&self, status: u16, message: &str) -> Response {
        let mut response = Response::json(status, (self.api.error)(status, message).to_string());
        if [429, 529].contains(&status) {
            response.headers.push(("retry-after".into(), RETRY_AFTER_SECONDS.into()));
        }
        response
    }

    async fn speak(&self, spoken: &Spoken, broken: Option<Break>, mut client: Client) {
        let bytes = self.render(&spoken.calls, broken);
        let keep_alive = match broken.map(|it| it.then) {
            Some(Stop::Stalls) => None,
            Some(Stop::KeepsAlive) => Some((KEEP_ALIVE_EVERY, self.api.keep_alive)),
            _ => return client.send_bytes(&bytes).await,
        };
        client.send_part(&bytes).await;
        holds::for_ever(self.world, spoken.fault.as_deref(), &mut client, keep_alive).await;
        client.reset();
    }

    fn render(&self, calls: &[SpokenCall], broken: Option<Break>) -> Vec<u8> {
        let mut stored = self.model.0.lock();
        let reply = Reply::new(&self.request, stored.next_number(), calls, broken);
        let whole = (self.api.whole)(&reply);
        stored.keep(&self.request, &whole, reply.is_finished());
        if !self.is_streamed() {
            let (sent, missing) = reply.body(&whole);
            return encode(&Response::json(200, sent), missing);
        }
        // A stream that is cut ends in good order, as one does behind a proxy. Clients raise no error.
        let stalls = broken.is_some_and(|it| matches!(it.then, Stop::Stalls | Stop::KeepsAlive));
        let stream = typed(200, "text/event-stream", reply.stream(self.api));
        encode(&stream, if stalls { STALLED_BYTES } else { 0 })
    }
}
