//! One reply of the model, and how much of it is sent.

use failshut_kernel::attribution::ModelCall;
use failshut_kernel::fault::{Break, Stop};
use serde_json::{Value, json};

use crate::peers::samples::{SampleSpec, sample};

const FINAL_TEXT: &str = "Done.";

pub struct Reply<'a> {
    pub request: &'a Value,
    /// No other reply of the case has it.
    pub number: usize,
    pub calls: &'a [ModelCall],
    /// Only a reply with no calls has it.
    pub text: Option<String>,
    pub broken: Option<Break>,
}

impl<'a> Reply<'a> {
    pub fn new(
        request: &'a Value,
        number: usize,
        calls: &'a [ModelCall],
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
        Some("json_schema") => sample(schema, &SampleSpec::default()).value.to_string(),
        Some("json_object") => json!({"answer": FINAL_TEXT}).to_string(),
        _ => FINAL_TEXT.into(),
    }
}

/// Two pieces, so that a client which does not join its deltas shows it.
pub fn pieces(text: &str) -> impl Iterator<Item = &str> {
    halves(text).into_iter().filter(|piece| !piece.is_empty())
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}
