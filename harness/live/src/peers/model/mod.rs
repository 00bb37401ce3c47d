//! The model's end of the wire, in each provider's format. The stage says what the model answers.

mod code;
mod conversations;
mod endless;
mod offered;
mod providers;
mod reply;
mod request;
mod scripted_tools;
mod side_routes;
mod steering;
mod stored;
mod transcript;

use std::cell::{OnceCell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use code::Fence;
use conversations::Conversations;
use failshut_kernel::attribution::{ModelCall, ModelResponse};
use failshut_kernel::fault::{Break, Stop};
use failshut_kernel::history::What;
use failshut_kernel::http::{Request, Response, typed};
use failshut_kernel::ids::{Name, Scope};
use failshut_kernel::stage::{ModelOutput, Prompt, Reading};
use offered::OfferedTools;
pub use offered::{is_final_name, tool_is_absent, tool_only_reads};
use providers::Provider;
use reply::{Reply, halves};
use serde_json::Value;
use steering::Steering;
use stored::Stored;
use transcript::{Conversation, WITHDRAWN_ID};

use super::known_hosts::{Kind, Known};
use super::{breakage, delays, samples};
use crate::transport::{Client, Target};
use crate::world::World;

const RETRY_AFTER_SECONDS: &str = "2";
/// Often enough that no client's limit on silence runs out.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
/// What a stream that stalls still promises, which is more than its keep-alives add up to.
const STALLED_BYTES: usize = 1 << 24;

/// The model of one case.
#[derive(Default)]
pub struct Model {
    stored: RefCell<Stored>,
    steering: Steering,
    conversations: Conversations,
    /// The tool that it calls, where nothing has told it which.
    taken: OnceCell<Name>,
}

/// One request for a turn.
struct Exchange<'a> {
    world: &'a World<'a>,
    model: &'a Model,
    provider: &'static Provider,
    request: Value,
    flaw: Option<&'static str>,
    /// Only a request for code has one.
    fence: Option<Fence>,
    /// The host and the model that it is for.
    route: Name,
}

/// What the stage has decided, and the text for a turn with no call.
struct Turn(ModelResponse, String);

fn read_turn(request: &Request) -> Option<(&'static Provider, Value)> {
    providers::ALL.iter().find_map(|it| Some((it, (it.read)(request)?)))
}

/// For another host, where a path such as `/messages` may well be a tool's.
pub fn is_asked(request: &Request, target: &Target) -> bool {
    let is_turn = |(_, body): (_, Value)| {
        let has_conversation = body["messages"].is_array() || body.get("input").is_some();
        has_conversation
            && (body["model"].is_string() || request.path.ends_with("/chat/completions"))
    };
    let is_of_provider = Known::of(Some(target), &request.path).kind() == Some(Kind::Model);
    let may_be_aside = is_of_provider || request.path.ends_with("/embeddings");
    read_turn(request).is_some_and(|it| is_of_provider || is_turn(it))
        || may_be_aside && side_routes::answer(request, &mut Stored::default()).is_some()
}

impl Model {
    pub async fn serve(
        &self,
        world: &World<'_>,
        request: Request,
        target: Option<&Target>,
        client: Client,
    ) {
        if request.method == "GET" && request.path.ends_with("/responses") {
            return client.send(&(providers::OPENAI.error)(426, "the model takes no WebSocket"));
        }
        let Some((provider, mut body)) = read_turn(&request) else {
            let response = side_routes::answer(&request, &mut self.stored.borrow_mut());
            let response = response
                .unwrap_or_else(|| (providers::OPENAI.error)(404, "the model has no such route"));
            let text =
                format!("{} {}, which gets {}", request.method, request.path, response.status);
            world.recorder().stage.note(Scope::Process, What::Aside { peer: "model", text });
            return client.send(&response);
        };
        let (flaw, fence) = ((provider.flaw)(&body), code::adapt(&mut body));
        scripted_tools::adapt(&mut body);
        let host = target.map(Target::name).unwrap_or_default();
        let route = format!("{host} {}", body["model"].as_str().unwrap_or_default()).trim().into();
        Exchange { world, model: self, provider, request: body, flaw, fence, route }
            .answer(client)
            .await;
    }
}

impl Exchange<'_> {
    fn is_streamed(&self) -> bool {
        self.request["stream"] == true
    }

    async fn answer(&self, mut client: Client) {
        let Turn(turn, text) = match self.ask_stage() {
            Ok(turn) => turn,
            Err(why) => return client.send(&self.error(400, &why)),
        };
        let fault = turn.fault.as_deref();
        delays::delay(self.world, fault, &mut client).await;
        client.hold(endless::think(self.world)).await;
        match turn.output {
            ModelOutput::Calls(_, broken) => self.speak(&turn, text, broken, client).await,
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

    fn ask_stage(&self) -> Result<Turn, String> {
        let Self { world, model, request, .. } = self;
        let failing = |why: &String| world.fail(why.clone());
        let offered = request::tools(request);
        let tools = OfferedTools::new(world, self.provider.is_strict, &offered, &model.taken)
            .inspect_err(failing)?;

        let mut said = Conversation::read(request, &model.stored.borrow().earlier(request));
        let mut offers = tools.offers(&said.opening).inspect_err(failing)?;
        said.set_aside(&model.steering.called.borrow());
        said.transcript.flaw = self.flaw;
        world.seen().model.flaw = self.flaw;
        let has_input_ended = world.activity().has_input_ended;
        if has_input_ended || !offers.is_empty() && model.conversations.is_another(world, &said) {
            offers.clear();
        }
        let prompt = Prompt {
            is_one_at_a_time: request::is_one_at_a_time(request),
            wants_text: offers.is_empty(),
            lacks_ids: !self.provider.has_ids || self.fence.is_some(),
            reading: if self.is_streamed() { Reading::Stream } else { Reading::Body },
            ..Prompt::default()
        };
        let unoffered = offers
            .first()
            .map(|first| offered::unoffered(world, request, first))
            .unwrap_or_default();
        let mut turn = world.recorder().ask_model(
            &said.transcript,
            prompt,
            |call| offers[call].clone(),
            &unoffered,
        )?;
        self.note_attempt(&turn, &said);
        self.note(&turn, &tools, &said);
        turn.calls.iter().for_each(|call| samples::provide_files(world, call));
        breakage::at_turn(world);
        if turn.calls.is_empty() && matches!(turn.output, ModelOutput::Calls(_, None)) {
            turn.calls.extend(model.steering.call(world, request, &tools, &said));
        }
        if turn.calls.is_empty() && turn.fault.is_none() && !prompt.lacks_ids {
            turn.calls.extend(self.call_of_withdrawn(&said));
        }
        let mut activity = world.activity();
        (activity.turns, activity.has_open_calls) = (activity.turns + 1, !turn.calls.is_empty());
        drop(activity);
        let is_text = turn.calls.is_empty() && matches!(turn.output, ModelOutput::Calls(..));
        let text = is_text.then(|| model.steering.text(world, request, &tools));
        Ok(Turn(turn, text.unwrap_or_default()))
    }

    /// For a conversation that has had its call, and no longer offers that tool.
    fn call_of_withdrawn(&self, said: &Conversation) -> Option<ModelCall> {
        let seen = &self.world.seen().model;
        let is_withdrawn = |tool: &Name| {
            seen.offered.contains(tool)
                && said.tools.iter().any(|it| it == tool)
                && !request::lists(&self.request, tool)
        };
        let tool = seen.called.clone().filter(is_withdrawn)?;
        let arguments = Value::from(seen.other_arguments.clone()).to_string();
        let is_called = self.world.recorder().calls_withdrawn(&tool);
        is_called.then(|| ModelCall { id: WITHDRAWN_ID.into(), tool, arguments })
    }

    fn note_attempt(&self, turn: &ModelResponse, said: &Conversation) {
        let failure =
            if let ModelOutput::Failure(error) = turn.output { Some(error) } else { None };
        let conversation = BuildHasherDefault::<DefaultHasher>::new().hash_one(&said.opening);
        self.world.note_attempt(Some(conversation), self.route.clone(), failure);
    }

    fn note(&self, turn: &ModelResponse, tools: &OfferedTools, said: &Conversation) {
        let seen = &mut self.world.seen().model;
        if seen.called.is_some()
            && seen.told_after_call.is_empty()
            && self.world.learned.search.is_some()
        {
            seen.told_after_call = said
                .last_result
                .clone()
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| said.transcript.texts.concat());
        }
        if !said.transcript.results.is_empty() {
            seen.last_result.clone_from(&said.last_result);
        }
        let Some(call) = turn.calls.first().filter(|_| seen.called.is_none()) else { return };
        seen.called = Some(call.tool.clone());
        seen.arguments = serde_json::from_str(&call.arguments).unwrap_or_default();
        seen.opening.clone_from(&said.opening);
        if let ([only], true) = (&tools.tools[..], request::must_call(&self.request)) {
            seen.choices_of_call = steering::choices(only.schema());
        }
    }

    fn error(&self, status: u16, message: &str) -> Response {
        let mut response = (self.provider.error)(status, message);
        if [429, 529].contains(&status) {
            response.headers.push(("retry-after".into(), RETRY_AFTER_SECONDS.into()));
        }
        response
    }

    async fn speak(
        &self,
        turn: &ModelResponse,
        text: String,
        broken: Option<Break>,
        mut client: Client,
    ) {
        let (response, missing) = self.render(&turn.calls, text, broken);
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
    fn render(
        &self,
        calls: &[ModelCall],
        text: String,
        broken: Option<Break>,
    ) -> (Response, usize) {
        let (calls, text) = match (self.fence, calls) {
            (_, []) if broken.is_some() => (calls, Some(halves(&text)[0].into())),
            (_, []) => (calls, Some(text)),
            (Some(fence), _) => (&[][..], Some(fence.around(calls, broken.is_none()))),
            (None, _) => (calls, None),
        };
        let mut stored = self.model.stored.borrow_mut();
        let reply = Reply {
            request: &self.request,
            number: stored.next_number(),
            calls,
            text,
            broken,
            tokens: endless::tokens(self.world),
        };
        let whole = (self.provider.whole)(&reply);
        // Nobody reads the transcript of a model that never stops, and it would fill the memory.
        if self.world.recorder().endless_turns().is_none() {
            stored.keep(&self.request, &whole, reply.is_finished());
        }
        if !self.is_streamed() {
            let (sent, missing) = reply.body(&whole);
            return (Response::json(200, sent), missing);
        }
        // A stream that is cut ends in good order, as one does behind a proxy. Clients raise no error.
        let stalls = broken.is_some_and(|it| matches!(it.then, Stop::Stalls | Stop::KeepsAlive));
        let stream = typed(200, self.provider.stream_type, self.provider.stream(&reply));
        (stream, if stalls { STALLED_BYTES } else { 0 })
    }
}
