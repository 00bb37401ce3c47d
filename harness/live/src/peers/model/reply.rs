//! One reply of the model, and how much of it is sent.

use failshut_kernel::attribution::ModelCall;
use failshut_kernel::fault::{Break, Stop};
use serde_json::{Value, json};

use super::request::{self, FREE_TEXT};
use super::scripted_tools;

/// Why the model has stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Text,
    Calls,
    OutOfTokens,
    Filtered,
}

pub struct Reply<'a> {
    pub request: &'a Value,
    /// No other reply of the case has it.
    pub number: usize,
    pub calls: &'a [ModelCall],
    /// Only a reply with no calls has it.
    pub text: Option<String>,
    pub broken: Option<Break>,
    /// How many the request is said to have had. The reply has one more.
    pub tokens: usize,
}

impl<'a> Reply<'a> {
    pub fn model(&self) -> &Value {
        &self.request["model"]
    }

    pub fn finish(&self) -> Finish {
        match self.broken.map(|it| it.then) {
            Some(Stop::TokenLimit) => Finish::OutOfTokens,
            Some(Stop::Filtered) => Finish::Filtered,
            _ if self.calls.is_empty() => Finish::Text,
            _ => Finish::Calls,
        }
    }

    pub fn is_stopped_early(&self) -> bool {
        matches!(self.finish(), Finish::OutOfTokens | Finish::Filtered)
    }

    pub fn is_finished(&self) -> bool {
        self.broken.is_none() || self.is_stopped_early()
    }

    pub fn is_custom(&self, call: &ModelCall) -> bool {
        request::tools(self.request).iter().any(|tool| tool.name == call.tool && tool.is_custom)
            || scripted_tools::runner_of(self.request, &call.tool).is_some()
    }

    /// Those whose arguments are JSON, with them.
    pub fn whole_calls(&self) -> impl Iterator<Item = (&'a ModelCall, Value)> + use<'a> {
        self.calls
            .iter()
            .filter_map(|call| Some((call, serde_json::from_str(&call.arguments).ok()?)))
    }

    /// For an API that carries arguments as JSON itself. When it stops early it gives those that were
    /// whole, and any others that are broken can only arrive as text.
    pub fn input(&self, ModelCall { arguments, .. }: &ModelCall) -> Value {
        let closed_at =
            |(comma, _)| serde_json::from_str(&format!("{}}}", &arguments[..comma])).ok();
        serde_json::from_str(arguments).unwrap_or_else(|_| match self.is_stopped_early() {
            true => arguments.rmatch_indices(',').find_map(closed_at).unwrap_or(json!({})),
            false => arguments.as_str().into(),
        })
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

/// What a custom tool is given, which takes no JSON.
pub fn free_text(arguments: &str) -> String {
    let whole: Value = serde_json::from_str(arguments).unwrap_or_default();
    whole[FREE_TEXT].as_str().unwrap_or(arguments).into()
}

/// Two pieces, so that a client which does not join its deltas shows it.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    halves(text).into_iter().filter(|piece| !piece.is_empty())
}

pub fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
