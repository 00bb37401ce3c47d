//! The tools as an MCP server: over streamable HTTP at `/mcp`, over HTTP+SSE at `/sse`, and for each stand-in.

mod catalogue;
mod messages;
mod stdio;
mod streams;

use std::cell::Cell;

use catalogue::Catalogue;
pub use catalogue::is_read;
use failshut_kernel::fault::ReplyError;
use failshut_kernel::http::{Request, Response, typed};
use messages::{Caller, error};
use serde_json::Value;
pub use stdio::stand_in;
use stdio::{Introduction, SERVER_HEADER};
pub use streams::opens_stream;

use super::tools;
use crate::transport::Client;
use crate::world::World;

const SESSION_HEADER: &str = "mcp-session-id";
const SESSION_PREFIX: &str = "failshut-";

/// The sessions of one case, which are numbered from 1.
#[derive(Default)]
pub struct Sessions {
    begun: Cell<u64>,
    /// Those up to this one are over.
    expired: Cell<u64>,
    streams: streams::Streams,
}

impl Sessions {
    fn begin(&self) -> String {
        self.begun.update(|begun| begun + 1);
        format!("{SESSION_PREFIX}{}", self.begun.get())
    }

    fn expire_all(&self) {
        self.expired.set(self.begun.get());
    }

    fn has_expired(&self, id: &str) -> bool {
        let number = id.strip_prefix(SESSION_PREFIX).and_then(|number| number.parse::<u64>().ok());
        number.is_some_and(|number| number <= self.expired.get())
    }
}

pub fn is_at(path: &str) -> bool {
    ["/mcp", streams::MESSAGES_PATH].contains(&path.trim_end_matches('/'))
}

/// For another host, where the path alone says nothing.
pub fn is_asked(request: &Request) -> bool {
    const METHODS: [&str; 7] =
        ["initialize", "ping", "server/", "tools/", "resources/", "prompts/", "notifications/"];
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let message = body.get(0).unwrap_or(&body);
    let method = message["method"].as_str().filter(|_| message["jsonrpc"] == "2.0");
    method.is_some_and(|method| METHODS.iter().any(|start| method.starts_with(start)))
        || request.headers.iter().any(|(name, _)| name.starts_with("mcp-"))
}

pub async fn serve_stream(sessions: &Sessions, client: Client) {
    sessions.streams.serve(client).await;
}

pub async fn serve(world: &World<'_>, sessions: &Sessions, request: Request, mut client: Client) {
    let has_expired = request.header(SESSION_HEADER).is_some_and(|id| sessions.has_expired(id));
    let answered = match (request.method.as_str(), request.header(SERVER_HEADER)) {
        ("PUT", Some(server)) => Ok(meet(world, server, &request.body)),
        _ if has_expired => Err(ReplyError::SessionExpired),
        ("POST", _) => answer_all(world, sessions, &request, &mut client).await,
        // It has no stream of its own to offer, and lets no client end a session.
        _ => Ok(Response::json(405, "")),
    };
    if request.path == streams::MESSAGES_PATH {
        return sessions.streams.pass_on(&request, answered, client);
    }
    match answered {
        Ok(response) => client.send(&response),
        Err(_) if request.header(SERVER_HEADER).is_some() => client.reset(),
        Err(reply_error @ ReplyError::SessionExpired) => {
            let body = error(&Value::Null, messages::INVALID_REQUEST, reply_error.message());
            client.send(&Response::json(404, body.to_string()));
        }
        Err(reply_error) => tools::fail(client, reply_error),
    }
}

/// Learns the tools of the server that a stand-in is for.
fn meet(world: &World, server: &str, body: &[u8]) -> Response {
    match serde_json::from_slice(body).map_or(None, |Introduction(listing)| listing) {
        Some(Ok(listing)) => world.listings.add(Some(server.into()), listing),
        Some(Err(why)) => {
            world.fail(why.clone());
            return typed(400, "text/plain", why);
        }
        None => {}
    }
    let is_known = world.listings.of(Some(server)).is_some();
    Response::json(if is_known { 200 } else { 404 }, "")
}

/// The body is one message, or under the revision of 2025-03-26 a list of them.
async fn answer_all(
    world: &World<'_>,
    sessions: &Sessions,
    request: &Request,
    client: &mut Client,
) -> Result<Response, ReplyError> {
    let Ok(body) = serde_json::from_slice::<Value>(&request.body) else {
        let error = error(&Value::Null, messages::PARSE_ERROR, "the message is not JSON");
        return Ok(Response::json(400, error.to_string()));
    };
    let server = request.header(SERVER_HEADER);
    let caller = Caller {
        world,
        request,
        catalogue: Catalogue::of(world, server),
        is_piped: server.is_some() || request.path == streams::MESSAGES_PATH,
        has_session: server.is_some() || request.header(SESSION_HEADER).is_some(),
    };
    let batch = body.as_array().filter(|messages| !messages.is_empty());
    let mut answers = Vec::new();
    for message in batch.map_or(std::slice::from_ref(&body), Vec::as_slice) {
        let answer = caller.answer(message, client).await.inspect_err(|reply_error| {
            if !caller.is_piped
                && matches!(reply_error, ReplyError::ServerDies | ReplyError::SessionExpired)
            {
                sessions.expire_all();
            }
        });
        answers.extend(answer?);
    }
    let mut response = match (&answers[..], batch) {
        ([], _) => Response::json(202, ""),
        ([only], None) => Response::json(messages::status_of(&body, only), only.to_string()),
        _ => Response::json(200, Value::from(answers).to_string()),
    };
    if body["method"] == "initialize" {
        response.headers.push((SESSION_HEADER.into(), sessions.begin()));
    }
    Ok(response)
}
