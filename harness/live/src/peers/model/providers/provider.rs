//! What a provider's format must say.

use failshut_kernel::fault::{Cut, Stop};
use failshut_kernel::http::{Request, Response};
use serde_json::Value;

use crate::peers::model::reply::Reply;

pub const SERVER_SENT_EVENTS: &str = "text/event-stream";

pub struct Provider {
    /// `None` unless it asks this provider for a turn. Else its body, with messages and tools in the
    /// shapes that OpenAI or Anthropic give them.
    pub read: fn(&Request) -> Option<Value>,
    /// Why it would turn that body's messages down.
    pub flaw: fn(&Value) -> Option<&'static str>,
    pub whole: fn(&Reply) -> Value,
    pub events: fn(&Reply) -> Events,
    /// One event of a stream, which has this number in it.
    pub frame: fn(usize, Value) -> Vec<u8>,
    pub stream_type: &'static str,
    /// What follows the last event.
    pub end: &'static str,
    pub keep_alive: &'static str,
    /// Its error for this status. It may have another status for the same trouble.
    pub error: fn(u16, &str) -> Response,
    /// Whether the model must give this tool every argument.
    pub is_strict: fn(&Value) -> bool,
    /// Whether a client must keep the id of each call.
    pub has_ids: bool,
}

/// A stream's events, parted at the places where it may break.
#[derive(Default)]
pub struct Events {
    /// Up to the last piece of the text, or of the last call's arguments.
    pub content: Vec<Value>,
    /// Those that say that the text or the call is whole.
    pub closing: Vec<Value>,
    pub last: Vec<Value>,
    /// In place of the last, if the provider fails.
    pub failure: Vec<Value>,
}

impl Provider {
    pub fn stream(&self, reply: &Reply) -> Vec<u8> {
        let Events { content, closing, last, failure } = (self.events)(reply);
        let ends_call =
            reply.text.is_none() && reply.broken.is_some_and(|it| it.at == Cut::AfterArguments);
        let closing = if reply.is_finished() || ends_call { closing } else { Vec::new() };
        let (last, end) = match reply.broken.map(|it| it.then) {
            None | Some(Stop::TokenLimit | Stop::Filtered) => (last, self.end),
            Some(Stop::Errs) => (failure, ""),
            Some(Stop::Closes | Stop::Stalls | Stop::KeepsAlive) => (Vec::new(), ""),
        };
        let events = content.into_iter().chain(closing).chain(last).enumerate();
        events.flat_map(|(number, event)| (self.frame)(number, event)).chain(end.bytes()).collect()
    }
}

/// SDKs differ on whether their base URL holds the `/v1`.
pub fn body_at(ending: &str, request: &Request) -> Option<Value> {
    let body = || serde_json::from_slice(&request.body).unwrap_or_default();
    request.path.ends_with(ending).then(body)
}

/// A server-sent event that is named after its `type`.
pub fn typed_event(event: &Value) -> Vec<u8> {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()).into()
}

/// 529 is Anthropic's own. Others say 503 when they are overloaded.
pub fn usual_status(status: u16) -> u16 {
    if status == 529 { 503 } else { status }
}
