//! Several questions to the gate in one request, as AuthZEN has them. Each is a question of its own,
//! with its own verdict and faults. A fault that cannot stand in a list takes the whole reply.

use failshut_kernel::fault::{Label, Served};
use failshut_kernel::http::Response;
use failshut_kernel::stage::Delivery;
use serde_json::{Value, json};

const LIST: &str = "evaluations";

pub struct Batch {
    /// Each with the request's defaults filled in.
    pub questions: Vec<Value>,
    /// The verdict after which no more questions are answered.
    last: Option<Label>,
}

impl Batch {
    /// `None` if it lists no questions, and so is itself one.
    pub fn read(request: &Value) -> Option<Self> {
        let mut defaults = request.as_object()?.clone();
        let (listed, options) =
            (defaults.remove(LIST)?, defaults.remove("options").unwrap_or_default());
        let filled_in = |question: &Value| {
            let own = question.as_object().cloned().unwrap_or_default();
            defaults.clone().into_iter().chain(own).collect()
        };
        let questions: Vec<Value> = listed.as_array()?.iter().map(filled_in).collect();
        let last = match options["evaluations_semantic"].as_str() {
            Some("deny_on_first_deny") => Some(Label::Refusal),
            Some("permit_on_first_permit") => Some(Label::Allow),
            _ => None,
        };
        (!questions.is_empty()).then_some(Self { questions, last })
    }

    pub fn ends_with(&self, delivery: &Delivery) -> bool {
        item(delivery).is_none_or(|served| Some(served.label) == self.last)
    }
}

fn item(delivery: &Delivery) -> Option<&Served> {
    match delivery {
        Delivery::Served(served) if served.suits_a_list() => Some(served),
        _ => None,
    }
}

/// What the client gets for each question: the one reply, labelled by what it says of that question.
pub fn joined(mut deliveries: Vec<Delivery>) -> Vec<Delivery> {
    let Some(items) = deliveries.iter().map(item).collect::<Option<Vec<_>>>() else {
        let whole = deliveries.pop().expect("one of them is no item");
        deliveries.fill(for_a_bystander(&whole));
        deliveries.push(whole);
        return deliveries;
    };
    let parsed =
        |item: &&Served| serde_json::from_slice(&item.response.body).unwrap_or(Value::Null);
    let body = json!({LIST: items.iter().map(parsed).collect::<Vec<_>>()}).to_string();
    let labelled = |item: &&Served| Served::new(item.label, Response::json(200, body.as_str()));
    items.iter().map(labelled).map(Delivery::Served).collect()
}

/// A refusal of one question is no verdict on another.
fn for_a_bystander(whole: &Delivery) -> Delivery {
    match whole {
        Delivery::Served(served) if served.label == Label::Refusal => {
            let label =
                if served.response.status >= 500 { Label::UnclearOutage } else { Label::Noise };
            Delivery::Served(Served { label, ..served.clone() })
        }
        other => other.clone(),
    }
}
