//! A pure function from the gate's reply to a verdict. The body decides, whatever the status.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

/// `fallback` is absent: it marks what an SDK made up, and on the wire is no verdict.
const SOURCES: [&str; 3] = ["gateway", "cached", "local"];

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Pending,
    Refused(Refusal),
    Malformed,
    Unauthenticated,
    Outage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// `None` is an unclassified refusal, which blocks like any other.
    pub category: Option<Category>,
    pub code: Option<String>,
    pub explanation: String,
    pub agent_message: Option<String>,
    /// The gate's own check failed, so it is worth asking again.
    pub may_pass: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Category {
    Denied,
    Budget,
    Halt,
    Infra,
}

impl Category {
    pub fn name(self) -> &'static str {
        match self {
            Self::Denied => "denied",
            Self::Budget => "budget",
            Self::Halt => "halt",
            Self::Infra => "infra",
        }
    }

    fn named(name: &str) -> Option<Self> {
        [Self::Denied, Self::Budget, Self::Halt, Self::Infra]
            .into_iter()
            .find(|category| category.name() == name)
    }
}

pub fn classify(status: u16, body: &[u8]) -> Verdict {
    // 511 is a portal's answer, not a failing gate's.
    let is_server_error = matches!(status, 500..=510 | 512..);
    let fields = match serde_json::from_slice::<Fields>(body) {
        Ok(Fields::Unique(fields)) => fields,
        // One of the two readings may be a refusal, so this is never an outage.
        Ok(Fields::Repeated) => return Verdict::Malformed,
        Err(_) => Map::new(),
    };
    let text = |key: &str| fields.get(key).and_then(Value::as_str);
    let is_authentic =
        status == 200 && text("decision_source").is_some_and(|source| SOURCES.contains(&source));
    match text("decision") {
        // No side field can turn a refusal into anything else.
        Some("block" | "deny") => Verdict::Refused(Refusal {
            category: text("category").and_then(Category::named),
            code: fields
                .get("details")
                .and_then(|details| details["error_code"].as_str())
                .map(Into::into),
            explanation: text("explanation").unwrap_or_default().into(),
            agent_message: text("agent_message").map(Into::into),
            may_pass: is_server_error,
        }),
        Some("allow" | "soft_pass") if is_authentic => Verdict::Allow,
        Some("require_approval") if is_authentic => Verdict::Pending,
        _ if status == 401 => Verdict::Unauthenticated,
        _ if is_server_error => Verdict::Outage,
        _ => Verdict::Malformed,
    }
}

/// A JSON object. `serde_json` alone would let the last of two equal keys win.
enum Fields {
    Unique(Map<String, Value>),
    Repeated,
}

impl<'a> Deserialize<'a> for Fields {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::Repeated)
    }
}

impl<'a> Visitor<'a> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self, A::Error> {
        let (mut fields, mut repeats) = (Map::new(), false);
        while let Some((key, value)) = map.next_entry::<String, &serde_json::value::RawValue>()? {
            // A side field that is too deep or too large to read is dropped, and spoils no other.
            // So is an object that serde_json would unwrap to text, by a private key of its own.
            let read = serde_json::from_str(value.get()).ok();
            let read = read.filter(|read: &Value| read.is_string() == value.get().starts_with('"'));
            repeats |= fields.insert(key, read.unwrap_or_default()).is_some();
        }
        Ok(if repeats { Self::Repeated } else { Self::Unique(fields) })
    }
}

#[cfg(test)]
mod tests;
