//! Writes what is stored or sent.

/// JSON text of a value whose keys are all strings.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("only a map with other keys than strings has no JSON")
}
