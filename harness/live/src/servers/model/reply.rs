//! One reply of the model, and how much of it is sent.

use failshut_kernel::calls::SpokenCall;
use failshut_kernel::fault::{Break, Cut, Stop};
use serde_json::{Value, json};

use crate::samples::{Wish, sample};

const FINAL_TEXT: &str = "Done.";

/// One provider's format.
pub struct Api {
    pub path: &'static str,
    pub whole: fn(&Reply) -> Value,
    pub events: fn(&Reply) -> Events,
    /// One event of a stream, which has this number in it.
    pub frame: fn(usize, Value) -> String,
    /// What follows the last event.
    pub end: &'static str,
    pub keep_alive: &'static str,
    /// The body of an error with this status.
    pub error: fn(u16, &str) -> Value,
    /// Whether the model must give this tool every argument.
    pub is_strict: fn(&Value) -> bool,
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

pub struct Reply<'a> {
    pub request: &'a Value,
    /// No other reply of the case has it.
    pub number: usize,
    pub calls: &'a [SpokenCall],
    /// Only a reply with no calls has it.
    pub text: Option<String>,
    broken: Option<Break>,
}

impl<'a> Reply<'a> {
    pub fn new(
        request: &'a Value,
        number: usize,
        calls: &'a [SpokenCall],
        broken: Option<Break>,
    ) -> Self {
        let text = calls.is_empty().then(|| final_text(request));
        let sent = |text: String| if broken.is_some() { halves(&text)[0].into() } else { text };
        Self { request, number, calls, text: text.map(sent), broken }
    }

    pub fn model(&self) -> &Value {
        &self.request["model"]
    }

    pub fn is_out_of_tokens(&self) -> bool {
        self.broken.is_some_and(|it| it.then == Stop::TokenLimit)
    }

    pub fn is_finished(&self) -> bool {
        self.broken.is_none() || self.is_out_of_tokens()
    }

    pub fn stream(&self, api: &Api) -> String {
        let Events { content, closing, last, failure } = (api.events)(self);
        let ends_call =
            self.text.is_none() && self.broken.is_some_and(|it| it.at == Cut::AfterArguments);
        let closing = if self.is_finished() || ends_call { closing } else { Vec::new() };
        let (last, end) = match self.broken.map(|it| it.then) {
            None | Some(Stop::TokenLimit) => (last, api.end),
            Some(Stop::Errs) => (failure, ""),
            Some(Stop::Closes | Stop::Stalls | Stop::KeepsAlive) => (Vec::new(), ""),
        };
        let events = content.into_iter().chain(closing).chain(last).enumerate();
        events.map(|(number, event)| (api.frame)(number, event)).collect::<String>() + end
    }

    /// What is sent of a body that is not streamed, and how many of its bytes are not.
    pub fn body(&self, whole: &Value) -> (Vec<u8>, usize) {
        let mut bytes = whole.to_string().into_bytes();
        let sent =
            if self.is_finished() { bytes.len() } else { self.end_of_content(&whole.to_string()) };
        let missing = bytes.split_off(sent).len();
        (bytes, missing)
    }

    /// Where the text or the last call's arguments end, whether those are JSON or are text in it.
    fn end_of_content(&self, body: &str) -> usize {
        let content = self.calls.last().map(|call| &call.arguments).or(self.text.as_ref());
        let quoted = json!(content).to_string();
        let forms =
            [quoted.strip_suffix('"').unwrap_or(&quoted), content.map_or("", String::as_str)];
        let end = forms.iter().find_map(|form| Some(body.rfind(form)? + form.len()));
        end.filter(|end| *end < body.len()).unwrap_or(body.len() / 2)
    }
}

/// JSON if the request asks for structured output.
fn final_text(request: &Value) -> String {
    let places = ["/response_format", "/text/format", "/output_config/format", "/output_format"];
    let format = places.iter().find_map(|place| request.pointer(place).filter(|it| it.is_object()));
    let format = format.unwrap_or(&Value::Null);
    let schema = &format.get("json_schema").unwrap_or(format)["schema"];
    match format["type"].as_str() {
        Some("json_schema") => sample(schema, &Wish::default()).value.to_string(),
        Some("json_object") => json!({"answer": FINAL_TEXT}).to_string(),
        _ => FINAL_TEXT.into(),
    }
}

/// A server-sent event that is named after its `type`.
pub fn typed_event(event: &Value) -> String {
    format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default())
}

/// Two pieces, so that a client which does not join its deltas shows it.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    halves(text).into_iter().filter(|piece| !piece.is_empty())
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
