//! The HTTP+SSE transport of 2024-11-05: a client opens a stream, posts its messages to the address that
//! this names, and reads each answer from it.

use std::cell::RefCell;

use failshut_kernel::fault::ReplyError;
use failshut_kernel::http::{Request, Response, query, typed};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::transport::Client;

pub const MESSAGES_PATH: &str = "/mcp/messages";
/// What a stream promises, which is more than it will ever carry.
const PROMISED_BYTES: usize = 1 << 30;

/// By number. `None` ends one, as when its server dies.
#[derive(Default)]
pub struct Streams(RefCell<Vec<UnboundedSender<Option<Vec<u8>>>>>);

pub fn opens_stream(request: &Request) -> bool {
    let wants_events = request.header("accept").is_some_and(|it| it.contains("text/event-stream"));
    let is_in_session = request.headers.iter().any(|(name, _)| name == super::SESSION_HEADER);
    request.method == "GET"
        && request.path.trim_end_matches('/').ends_with("/sse")
        && wants_events
        && !is_in_session
}

impl Streams {
    pub async fn serve(&self, mut client: Client) {
        let (sender, mut answers) = unbounded_channel();
        let opening =
            format!("event: endpoint\ndata: {MESSAGES_PATH}?stream={}\n\n", self.0.borrow().len());
        self.0.borrow_mut().push(sender);
        client.begin(&typed(200, "text/event-stream", opening), PROMISED_BYTES);
        loop {
            let mut next = None;
            client.hold(async { next = answers.recv().await.flatten() }).await;
            let Some(answer) = next else { return client.reset() };
            client.send_part(&[b"event: message\ndata: ", &answer[..], b"\n\n"].concat());
        }
    }

    /// Sends what the server has to say to a message down the stream that the message names.
    pub fn pass_on(
        &self,
        request: &Request,
        answered: Result<Response, ReplyError>,
        client: Client,
    ) {
        let number = query(request).strip_prefix("stream=").and_then(|it| it.parse::<usize>().ok());
        let streams = self.0.borrow();
        let Some(stream) = number.and_then(|it| streams.get(it)).filter(|it| !it.is_closed())
        else {
            return client.send(&Response::json(404, ""));
        };
        let answer = answered.ok().map(|it| it.body);
        if answer.as_ref().is_none_or(|it| !it.is_empty()) {
            // Its client may have gone meanwhile.
            let _ = stream.send(answer);
        }
        client.send(&Response::json(202, ""));
    }
}
